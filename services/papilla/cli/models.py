"""`papilla model`: the stored versions."""

from collections.abc import Iterator
from pathlib import Path

import click

from papilla.cli import console, options
from papilla.cli.console import Result, reports


@click.group()
def model() -> None:
    """Show and manage model versions."""


def _figure_lines(figures: Result) -> Iterator[str]:
    left_out = ", ".join(f"{figures[kind]} {kind}" for kind in ("declined", "failed", "excluded"))
    yield f"  {figures['used']} photographs used, {figures['positives']} positive; {left_out}"
    for name in ("auc", "accuracy", "sensitivity", "specificity"):
        if figures[name] is not None:
            low, high = figures[f"{name}_ci"]
            title = name.upper() if name == "auc" else name.capitalize()
            yield f"  {title:<12} {figures[name]:.3f}  (95% interval {low:.3f} to {high:.3f})"


def model_lines(result: Result) -> Iterator[str]:
    reused = " (reused: nothing has changed)" if result.get("reused") else ""
    yield f"Model {result['model']}{reused}, from {', '.join(result['datasets'])}"
    yield f"A positive means: {result['meaning']}"
    yield f"Cross-validation in {result['folds']} folds:"
    yield from _figure_lines(result)
    if "test" in result:
        yield "External test:"
        yield from _figure_lines(result["test"])
    yield from (f"Warning: {warning}" for warning in result["warnings"])
    yield from console.problem_lines(result["problems"])


def _list_lines(result: Result) -> Iterator[str]:
    rows = [
        {
            "model": one["model"],
            "auc": f"{one['auc']:.3f}",
            "features": one["features"],
            "datasets": ", ".join(one["datasets"]),
            "created": one["created_at"],
        }
        for one in result["models"]
    ]
    return console.table_lines(rows, "There are no models. `papilla run` trains one.")


@model.command("list")
@click.argument("target", required=False)
@reports(_list_lines)
def list_(target: str | None) -> Result:
    """List the versions, newest first."""
    from papilla.operations.models import list_models

    with console.open_site().database.read() as session:
        return {"models": list_models(session, target)}


@model.command()
@click.argument("name", metavar="MODEL")
@reports(model_lines)
def show(name: str) -> Result:
    """Show a version's metrics; with --json, its lineage too."""
    from papilla.operations.models import describe_model, lineage_of
    from papilla.schema.models import get_model

    with console.open_site().database.read() as session:
        version = get_model(session, name)
        return describe_model(session, version) | {"lineage": lineage_of(version)}


@model.command()
@click.argument("name", metavar="MODEL")
@click.argument("file", type=options.PATH)
@reports(lambda result: iter([f"The report of {result['model']} is {result['out']}"]))
def report(name: str, file: Path) -> Result:
    """Write a version's self-contained HTML report."""
    from papilla.operations.reports import model_report
    from papilla.schema.models import get_model

    with console.open_site().database.read() as session:
        version = get_model(session, name)
        file.write_text(model_report(session, version), encoding="utf-8")
    return {"model": version.name, "out": str(file)}
