"""Looking after a site."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from papilla.cli import console, options
from papilla.cli.console import Result, reports

if TYPE_CHECKING:
    from tqdm import tqdm

folder_argument = click.argument("folder", type=options.PATH)


@click.command()
@click.option("--originals", is_flag=True, help="Also read every original, and check its hash.")
@console.json_option
@click.pass_context
def doctor(context: click.Context, originals: bool) -> None:
    """Check the database, broker, store, workers and models. The status is 1 if any is at fault."""
    from papilla.operations.upkeep.doctor import FAULT, examine
    from papilla.schema.settings import Settings

    with console.refusals():
        settings = Settings.load()
    checks = []
    for check in examine(settings, originals):
        checks.append(check)
        if not context.meta[console.JSON]:
            click.echo(console.printable("{status:8} {check:10} {detail}".format(**check)))
    healthy = all(check["status"] != FAULT for check in checks)
    if context.meta[console.JSON]:
        click.echo(json.dumps({"healthy": healthy, "checks": checks}))
    if not healthy:
        context.exit(1)


@click.command()
@reports("The database is at schema version {version}, and its store is {store}")
def migrate() -> Result:
    """Create the database's tables and the store, or bring them up to date."""
    from papilla.migrations.state import known_versions

    return {"version": known_versions()[-1], "store": console.open_site().store.url}


def _copy_lines(result: Result) -> Iterator[str]:
    megabytes = result["bytes"] / 1e6
    yield f"Copied {result['rows']} rows and {result['files']} files ({megabytes:.1f} MB)."
    if missing := result["missing"]:
        yield (
            f"Originals that were lost or damaged, and could not be copied: {len(missing)}. "
            "`papilla doctor --originals` says what to do."
        )


def _counter() -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc="copied", unit=" files", delay=2, disable=None)


@click.command()
@folder_argument
@click.option("--update", is_flag=True, help="Bring the backup that is in FOLDER up to date.")
@reports(_copy_lines)
def backup(folder: Path, update: bool) -> Result:
    """Copy the database and the store to a new FOLDER. Jobs may run meanwhile."""
    from papilla.operations.upkeep.backup import back_up

    with _counter() as counter:
        return back_up(console.open_site(), folder, update, counter.update)


@click.command()
@folder_argument
@reports(_copy_lines)
def restore(folder: Path) -> Result:
    """Fill a new site from the backup in FOLDER, whichever database and store either has."""
    from papilla.operations.upkeep.backup import restore

    with _counter() as counter:
        return restore(console.open_site(), folder, counter.update)


def _collected_lines(result: Result) -> Iterator[str]:
    yield f"Units of finished jobs: {result['units']}"
    yield f"Abandoned drafts of models: {result['drafts']}"
    yield f"Originals that nothing refers to: {result['originals']}"
    yield f"Results of older stages or moved discs: {result['results']}"
    yield f"Other files that nothing refers to: {result['files']} ({result['bytes'] / 1e6:.1f} MB)"


@click.command()
@click.option(
    "--keep-days",
    type=click.IntRange(0, 36500),
    default=30,
    show_default=True,
    help="For how long an ended job keeps its units, and can be retried.",
)
@reports(_collected_lines)
def collect(keep_days: int) -> Result:
    """Delete what no job, photograph or model can use any more. Jobs may run meanwhile."""
    from papilla.operations.upkeep.collecting import collect

    return collect(console.open_site(), keep_days)


COMMANDS: list[click.Command] = [doctor, migrate, backup, restore, collect]
