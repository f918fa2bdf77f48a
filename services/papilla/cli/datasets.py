"""`papilla dataset`: registering photographs and looking after them."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from papilla.cli import console, options, outputs
from papilla.cli.console import Result, reports
from papilla.sources.options import Options

if TYPE_CHECKING:
    from papilla.operations.attending import Attendant
    from papilla.operations.ingestion.registering import Addition
    from papilla.operations.site import Site


@click.group()
def dataset() -> None:
    """Register, show, correct, export and remove cohorts of photographs."""


def _counts(labels: Result) -> str:
    counts = (
        f"{name} {n['positive']} positive, {n['negative']} negative" for name, n in labels.items()
    )
    return "; ".join(counts) or "none"


def _dataset_lines(result: Result) -> Iterator[str]:
    prefix = "Nothing was stored. " if result.get("dry_run") else ""
    yield f"{prefix}{result['dataset']}: {result['photographs']} photographs"
    yield f"Labels: {_counts(result['labels'])}"
    for finding, meaning in result.get("meanings", {}).items():
        yield f"A positive label ({finding}) means: {meaning}"
    if groups := result.get("duplicates"):
        yield f"Groups of copies: {len(groups)}, such as {', '.join(groups[0][:3])}"
    yield from console.problem_lines(result["problems"])


def register(
    site: "Site", own: "Attendant", name: str, addition: "Addition", meaning: str | None
) -> None:
    from papilla.operations.ingestion.registering import add_dataset

    if job_id := add_dataset(site, name, addition, console.author(), meaning):
        console.finish(own, job_id)


def describe(site: "Site", name: str) -> Result:
    from papilla.operations.curation.datasets import describe_dataset
    from papilla.schema.datasets import get_dataset

    with site.database.read() as session:
        return describe_dataset(session, get_dataset(session, name))


@dataset.command()
@click.argument("name")
@click.argument("path", type=options.PATH)
@click.option("--target", metavar="FINDING", help="The finding that the labels are for.")
@options.source
@click.option("--dry-run", is_flag=True, help="Show labels and problems, and store nothing.")
@options.workers
@reports(_dataset_lines)
def add(
    name: str, path: Path, meaning: str | None, dry_run: bool, workers: int | None, **source: Any
) -> Result:
    """Register a folder, ZIP archive, label sheet or list of URLs.

    Adding it again picks up new files and changed labels.
    """
    from papilla.operations.ingestion.registering import survey

    addition = survey(path, Options(follow_links=True, **source))
    if dry_run:
        return {"dataset": name, "dry_run": True} | addition.preview()
    site = console.open_site()
    with console.attendant(site, workers) as own:
        register(site, own, name, addition, meaning)
    return {"source": addition.listing.source} | describe(site, name)


def _list_lines(result: Result) -> Iterator[str]:
    rows = [
        {
            "name": one["dataset"],
            "photographs": one["photographs"],
            "labels": _counts(one["labels"]),
        }
        for one in result["datasets"]
    ]
    return console.table_lines(rows, "There are no datasets. `papilla dataset add` registers one.")


@dataset.command("list")
@reports(_list_lines)
def list_() -> Result:
    """List the datasets."""
    from papilla.operations.curation.datasets import list_datasets

    with console.open_site().database.read() as session:
        return {"datasets": list_datasets(session)}


@dataset.command()
@click.argument("name")
@reports(_dataset_lines)
def show(name: str) -> Result:
    """Show a dataset's labels, duplicates and problems."""
    return describe(console.open_site(), name)


def _history_lines(result: Result) -> Iterator[str]:
    labels = (
        f"{name} {'positive' if own else 'negative'}" for name, own in result["labels"].items()
    )
    yield f"{result['file']}: {', '.join(labels) or 'no label'}"
    if result["disc"]:
        yield "Manual disc: x {:g}, y {:g}, diameter {:g}".format(*result["disc"])
    yield from console.table_lines(result["history"], "Nothing has changed since it was added.")


@dataset.command()
@click.argument("name")
@click.argument("file")
@click.option(
    "--label",
    type=(str, click.Choice(["positive", "negative", "none"])),
    metavar="FINDING positive|negative|none",
    help="Correct its label.",
)
@click.option("--disc", type=(float, float, float), metavar="X Y DIAMETER", help="Place its disc.")
@click.option("--find-disc", is_flag=True, help="Forget its manual disc.")
@reports(_history_lines)
def photograph(
    name: str,
    file: str,
    label: tuple[str, str] | None,
    disc: tuple[float, float, float] | None,
    find_disc: bool,
) -> Result:
    """Show or correct one photograph's labels and disc, with their history."""
    from papilla.operations.curation import corrections

    with console.open_site().database.write() as session:
        row = corrections.find_photograph(session, name, file)
        if label:
            positive = {"positive": True, "negative": False}.get(label[1])
            corrections.correct_label(session, row, label[0], positive, console.author())
        if disc or find_disc:
            corrections.correct_disc(session, row, disc, console.author())
        labels = {finding: own.positive for finding, own in row.labels.items()}
        history = corrections.history(session, row)
        return {"file": row.file, "labels": labels, "disc": row.disc, "history": history}


def _export_lines(result: Result) -> Iterator[str]:
    yield f"Exported {result['photographs']} photographs to {result['out']}"
    yield from console.problem_lines(result["problems"])


@dataset.command()
@click.argument("name")
@click.argument("out", type=options.PATH)
@reports(_export_lines)
def export(name: str, out: Path) -> Result:
    """Write the photographs and their sheet to the folder OUT, or just the sheet to OUT.csv."""
    from papilla.operations.curation.exporting import export_dataset, readable_photographs

    site = console.open_site()
    outputs.check_dataset_table(out, site, name)
    photographs = readable_photographs(site, name)
    with console.progress_bar("Photographs", len(photographs)) as bar:
        return export_dataset(site, photographs, out, bar.update)


def _removal_lines(result: Result) -> Iterator[str]:
    yield f"Removed {result['dataset']} and freed {result['freed']} stored files."
    if result["kept"]:
        yield f"{result['kept']} are kept for other datasets or for models' lineage."


@dataset.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask, even on a terminal.")
@reports(_removal_lines)
def remove(name: str, yes: bool) -> Result:
    """Remove a dataset with its corrections, and free what nothing else uses.

    The files that it was added from are not touched.
    """
    from papilla.operations.curation.datasets import remove_dataset

    if not yes and sys.stdin.isatty():
        click.confirm(f"Remove {name} with its corrections?", abort=True, err=True)
    return remove_dataset(console.open_site(), name)
