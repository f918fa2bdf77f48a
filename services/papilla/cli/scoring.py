"""`papilla score` and `papilla features`: registered datasets, on the workers, as tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from papilla.cli import console, options, outputs
from papilla.cli.console import Result, reports

out_option = click.option("--out", required=True, type=options.PATH, metavar="FILE.csv")
SUMMARY = "{dataset}: {ok} ok, {declined} declined, {failed} failed. The table is {out}"


def _write(out: Path, columns: Sequence[str], rows: Iterable[Result]) -> Result:
    from papilla.pipeline.tables import table_file

    statuses = Counter(dict.fromkeys(("ok", "declined", "failed"), 0))
    with table_file(out, columns) as write:
        for row in rows:
            write(row)
            statuses[row["status"]] += 1
    return {**statuses, "out": str(out)}


@click.command()
@options.model
@click.argument("dataset")
@out_option
@click.option("--by-patient", is_flag=True, help="One row for each patient: their highest risk.")
@options.prevalence
@options.workers
@reports(SUMMARY + ". A positive of {model} means: {meaning}")
def score(
    name: str,
    dataset: str,
    out: Path,
    by_patient: bool,
    prevalence: float | None,
    workers: int | None,
) -> Result:
    """Score a registered dataset, keep the scores, and list them with the highest risk first."""
    from papilla.operations.modelling.scoring import score_dataset
    from papilla.operations.modelling.worklists import WORKLIST_COLUMNS, worklist_rows
    from papilla.schema.datasets import get_dataset
    from papilla.schema.models import get_model

    site = console.open_site()
    outputs.check_dataset_table(out, site, dataset)
    with console.attendant(site, workers) as own:
        done = console.finish(own, score_dataset(site, name, dataset, console.author()))
    with site.database.read() as session:
        version = get_model(session, done["model"])
        rows = worklist_rows(
            session, version, get_dataset(session, dataset), by_patient, prevalence
        )
        return done | {"meaning": version.meaning} | _write(out, WORKLIST_COLUMNS, rows)


@click.command()
@click.argument("target")
@click.argument("dataset")
@out_option
@options.recipe
@options.workers
@reports(SUMMARY)
def features(target: str, dataset: str, out: Path, workers: int | None, **given: Any) -> Result:
    """Export a registered dataset's features for TARGET, computing any that are missing."""
    from papilla.operations.modelling.scoring import measure_dataset
    from papilla.operations.modelling.training import Request
    from papilla.operations.modelling.worklists import feature_rows

    recipe = Request(target, [dataset], **given).recipe
    site = console.open_site()
    outputs.check_dataset_table(out, site, dataset)
    if job_id := measure_dataset(site, recipe, dataset, console.author()):
        with console.attendant(site, workers) as own:
            console.finish(own, job_id)
    with site.database.read() as session:
        return {"dataset": dataset} | _write(out, *feature_rows(session, recipe, dataset))
