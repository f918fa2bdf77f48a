"""`papilla run` and `papilla train`: from photographs to a stored model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from papilla.cli import console, datasets, models, options
from papilla.cli.console import Result, reports
from papilla.sources.options import Options

if TYPE_CHECKING:
    from papilla.operations.attending import Attendant
    from papilla.operations.site import Site
    from papilla.operations.training import Request


def train_model(site: "Site", own: "Attendant", request: "Request") -> Result:
    from papilla.operations import training
    from papilla.operations.models import describe_model
    from papilla.schema.models import ModelVersion

    model_id, job_id = training.train(site, request, console.author())
    if job_id:
        console.finish(own, job_id)
    with site.database.read() as session:
        version = session.get_one(ModelVersion, model_id)
        return describe_model(session, version) | {"reused": job_id is None}


def main_job(
    site: "Site",
    own: "Attendant",
    path: Path,
    name: str | None,
    source: Options,
    meaning: str | None,
    request: "Request",
) -> Result:
    from papilla.operations.registering import default_name, survey

    addition = survey(path, source)
    name = name or default_name(site, addition.path)
    datasets.register(site, own, name, addition, meaning)
    result = train_model(site, own, replace(request, datasets=[name]))
    listed = {problem["file"] for problem in result["problems"]}
    others = [p for p in datasets.describe(site, name)["problems"] if p["file"] not in listed]
    return result | {"dataset": name, "problems": result["problems"] + others}


@click.command()
@click.argument("path", type=options.PATH)
@click.option("--target", required=True, metavar="edema|nvd", help="The finding to detect.")
@click.option("--name", help="Of the dataset.  [default: the folder's]")
@options.source
@options.training
@options.workers
@reports(models.model_lines)
def run(
    path: Path,
    target: str,
    name: str | None,
    meaning: str | None,
    workers: int | None,
    **given: Any,
) -> Result:
    """Register labelled photographs, then train and evaluate a model on them.

    Run again, it resumes, computes only what is new, or reuses the model.
    """
    from papilla.operations.training import Request

    said = {option: given.pop(option) for option in ("source", "labels", "positive", "controls")}
    request = Request(target, [], **given)
    site = console.open_site()
    with console.attendant(site, workers) as own:
        return main_job(site, own, path, name, Options(target=target, **said), meaning, request)


@click.command()
@click.argument("target")
@click.option(
    "--dataset", "names", required=True, multiple=True, metavar="NAME...", help="To train on."
)
@click.argument("more_names", nargs=-1, metavar="")
@options.training
@options.workers
@reports(models.model_lines)
def train(
    target: str,
    names: tuple[str, ...],
    more_names: tuple[str, ...],
    workers: int | None,
    **given: Any,
) -> Result:
    """Train and evaluate a model of TARGET (edema or nvd) on registered datasets."""
    from papilla.operations.training import Request

    if more_names and given["test_datasets"]:  # it could belong to either option
        raise click.UsageError(f"Put --dataset or --test-dataset before {more_names[0]!r}.")
    request = Request(target, names + more_names, **given)
    site = console.open_site()
    with console.attendant(site, workers) as own:
        return train_model(site, own, request)
