"""Photographs that are read straight from files, without being registered."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from papilla.pipeline.finding import finding_aliases
from papilla.pipeline.stage import Case, Choices
from papilla.schema.errors import Refusal
from papilla.sources.options import Options
from papilla.sources.reading import read
from papilla.sources.records import Location
from papilla.sources.scan import find_photographs, scan


def file_case(file: Path, choices: Choices) -> Case:
    return Case(partial(read, Location(str(file.absolute()))), choices)


def photographs_in(paths: Sequence[Path]) -> list[Path]:
    if files := find_photographs(paths):
        return files
    raise Refusal(f"There are no photographs in {', '.join(map(str, paths))}.")


def manual_discs(
    sheet: Path, paths: Sequence[Path], files: Sequence[Path]
) -> dict[Path, tuple[float, ...]]:
    """The discs that a sheet places, for those of the files under the paths that it names."""
    options = Options(
        source="sheet", labels=str(sheet), follow_links=True, aliases=finding_aliases()
    )
    discs: dict[Path, tuple[float, ...]] = {}
    for folder in dict.fromkeys(path if path.is_dir() else path.parent for path in paths):
        listing = scan(folder, options)
        for problem in listing.problems:  # a wrong disc must not quietly become an automatic one
            if problem.kind in ("bad_row", "conflict", "ambiguous_name"):
                raise Refusal(f"{problem.file}: {problem.reason}. Correct {sheet}.")
        discs |= {Path(r.location.path or "").resolve(): r.disc for r in listing.records if r.disc}
    placed = {file: discs[file.resolve()] for file in files if file.resolve() in discs}
    if not placed:
        raise Refusal(
            f"{sheet} gives disc_x, disc_y and disc_diameter for none of the photographs."
        )
    return placed
