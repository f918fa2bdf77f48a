"""Choosing, of the tables that lie among the photographs, those that describe them."""

import posixpath
from collections import defaultdict
from pathlib import Path

from papilla.imaging.outcomes import Unreadable
from papilla.schema.errors import Refusal
from papilla.sources import cells
from papilla.sources.limits import MAX_SHEET_BYTES
from papilla.sources.names import key, listed, split_of
from papilla.sources.reading import read_local
from papilla.sources.records import Location
from papilla.sources.sheet import NotALabelSheet, Sheet, read_sheets
from papilla.sources.tree import SHEET_SUFFIX, Tree
from papilla.sources.vocabulary import Vocabulary
from papilla.sources.web import bare_list

_CONVENTIONAL = ("labels", "label", "truth", "groundtruth", "annotations", "metadata", "urls")
_RESULTS = ["file", "status", "reason"]  # how Papilla's own outputs begin


def given_sheets(path: Path, root: Path, tree: Tree, vocabulary: Vocabulary) -> list[Sheet]:
    """The tables of a file that the user named."""
    inside = path.resolve().is_relative_to(root.resolve()) and root.is_dir()
    name = path.resolve().relative_to(root.resolve()).as_posix() if inside else path.name
    return _load(name, Location(str(path)), tree, vocabulary)


def found_sheets(tree: Tree, vocabulary: Vocabulary) -> tuple[list[Sheet], list[Refusal]]:
    """One sheet for each folder or split that has any, and why other tables are not sheets."""
    rivals: dict[tuple[str, str | None], dict[str, list[Sheet]]] = defaultdict(dict)
    rejections: list[Refusal] = []
    for name, location in tree.sheets.items():
        conventional = _rank(name) < len(_CONVENTIONAL)
        if name.lower().endswith(".txt") and tree.photographs and not conventional:
            continue
        try:
            sheets = _load(name, location, tree, vocabulary)
        except Refusal as refusal:
            if _rank(name) < _CONVENTIONAL.index("metadata"):
                raise
            rejections.append(refusal)
            tree.skip(name, str(refusal))
            continue
        if sheets[0].headings[: len(_RESULTS)] != _RESULTS:
            rivals[posixpath.dirname(name), split_of(name)][name] = sheets
    return [sheet for files in rivals.values() for sheet in _choose(files)], rejections


def _choose(files: dict[str, list[Sheet]]) -> list[Sheet]:
    ranks = {name: (not sheets[0].has_labels, _rank(name)) for name, sheets in files.items()}
    first = min(ranks.values())
    best = [name for name, rank in ranks.items() if rank == first]
    if len(best) > 1:
        raise Refusal(f"There are several sheets: {listed(best)}. Choose one with --labels.")
    return files[best[0]]


def _rank(name: str) -> int:
    stem = key(SHEET_SUFFIX.sub("", posixpath.basename(name)))
    return (*_CONVENTIONAL, stem).index(stem)


def _load(name: str, location: Location, tree: Tree, vocabulary: Vocabulary) -> list[Sheet]:
    try:
        contents = cells.contents(name, read_local(location, MAX_SHEET_BYTES), tree.letters)
        return read_sheets(name, posixpath.dirname(name), contents, vocabulary)
    except Unreadable as error:
        raise Refusal(f"{name}: {error}.") from error
    except NotALabelSheet:
        if urls := bare_list(name, contents):
            return [urls]
        raise
