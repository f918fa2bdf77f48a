"""The commands that run until they are stopped."""

import logging

import click

from papilla.cli import console, options


@click.command()
@click.option(
    "--pool",
    "pools",
    type=click.Choice(["photographs", "training"]),
    multiple=True,
    help="Take only this kind of work.  [default: both]",
)
@options.workers
def worker(pools: tuple[str, ...], workers: int | None) -> None:
    """Run units of work until SIGTERM, which lets those in hand finish."""
    from papilla.jobs.work import POOLS
    from papilla.pipeline.processes import cores
    from papilla.schema.settings import Settings
    from papilla.tasks.worker import run_worker

    logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s")
    raise SystemExit(run_worker(Settings.load(), pools or POOLS, workers or cores()))


@click.command()
def scheduler() -> None:
    """Start scheduled retrainings when they are due. Workers run them."""
    from papilla.tasks.scheduler import run_scheduler

    logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s")
    run_scheduler(console.open_site())
