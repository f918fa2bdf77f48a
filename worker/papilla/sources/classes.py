"""Labels from class folders."""

import posixpath
from collections.abc import Collection

from papilla.schema.errors import Refusal
from papilla.sources.names import is_split, is_ungraded, key, listed
from papilla.sources.records import Problem, Record
from papilla.sources.vocabulary import Labels, Vocabulary

_CONTAINERS = {"images", "image", "imgs", "img", "photos", "photographs"}


def label_by_folder(records: Collection[Record], vocabulary: Vocabulary) -> list[Problem] | None:
    """Label `records` by the folders that they are in; None if those are not class folders."""
    options = vocabulary.options
    asked = bool(options.positive or options.controls or options.source == "classes")
    paths = _distinguishing(
        {posixpath.dirname(record.file) for record in records}, asked or bool(options.target)
    )
    classes = {folder: _class_of(parts, vocabulary) for folder, parts in paths.items()}
    names = sorted(set(classes.values()) - {""})
    known = {name for name in names if _is_class(name, vocabulary)}
    if names == ["0", "1"]:
        known = set(names)
    if not (known or asked or (options.target and len(names) > 1)):
        return None
    if not names:
        raise Refusal(
            "There are no class folders and no label column here. Put the photographs in a folder "
            "for each class, or give a sheet with --labels."
        )
    labels = (
        _chosen(names, vocabulary) if options.positive else _recognised(names, known, vocabulary)
    )
    problems = []
    for record in records:
        if name := classes[posixpath.dirname(record.file)]:
            record.labels = dict(labels[name])
            record.attributes.setdefault("class", name)
        else:
            reason = "it is in no class folder, so it has no label"
            problems.append(Problem(record.file, reason, "file_without_class"))
    return problems


def _distinguishing(folders: set[str], labels_expected: bool) -> dict[str, list[str]]:
    """Each folder's path without the outer folders that all share, whose names say nothing."""
    paths = {folder: folder.split("/") if folder else [] for folder in folders}
    shared = len(posixpath.commonprefix(list(paths.values())))
    if len(paths) == 1 and labels_expected:
        shared -= 1
    return {folder: parts[shared:] for folder, parts in paths.items()}


def _is_class(name: str, vocabulary: Vocabulary) -> bool:
    """Folders named "1" or "F" are as likely to be patients."""
    return any(len(key(part)) > 1 and vocabulary.meaning(part) for part in name.split("/"))


def _class_of(parts: list[str], vocabulary: Vocabulary) -> str:
    for choice in (*vocabulary.options.positive, *vocabulary.options.controls):
        wanted = [key(part) for part in choice.strip("/").split("/")]
        for start in range(len(parts)):
            if list(map(key, run := parts[start : start + len(wanted)])) == wanted:
                return "/".join(run)
    if known := {vocabulary.meaning(part): part for part in parts if _is_class(part, vocabulary)}:
        return "/".join(known.values())  # "edema/negative" is left for the user to explain
    if any(map(is_ungraded, parts)):  # these must not become controls
        return ""
    return next((part for part in parts if not (is_split(part) or key(part) in _CONTAINERS)), "")


def _chosen(names: list[str], vocabulary: Vocabulary) -> dict[str, Labels]:
    positive, finding = _select(vocabulary.options.positive, names), vocabulary.chosen_finding
    controls = _select(vocabulary.options.controls, names)
    if not controls:
        controls = set(names) - positive
        if alike := [c for c in controls if any(vocabulary.synonyms(c, p) for p in positive)]:
            raise Refusal(
                f"{listed(sorted(alike))} may be the same class as {listed(sorted(positive))}. "
                "Name it with --positive too, or name the negative folders with --controls."
            )
    return {
        name: {finding: name in positive} if name in positive | controls else {} for name in names
    }


def _recognised(names: list[str], known: set[str], vocabulary: Vocabulary) -> dict[str, Labels]:
    controls = _select(vocabulary.options.controls, names)
    labels = vocabulary.classify([name for name in known if "/" not in name])
    findings = {f for by_finding in labels.values() for f, present in by_finding.items() if present}
    if controls and findings:
        positive = {name: labels[name] for name in labels if any(labels[name].values())}
        negative = {name: dict.fromkeys(sorted(findings), False) for name in controls}
        return {name: {} for name in names} | positive | negative
    if unclear := [name for name in names if name not in labels]:
        raise Refusal(
            f"It is not clear whether {listed(unclear)} count as positive or negative; the folders "
            f"are {listed(names)}. Name the positive ones with --positive (the others are then "
            "controls, unless --controls names some), or use --source unlabelled."
        )
    return labels


def _select(choices: tuple[str, ...], names: list[str]) -> set[str]:
    if absent := [choice for choice in choices if key(choice) not in set(map(key, names))]:
        raise Refusal(
            f"There is no class folder {listed(absent)}. The folders are {listed(names)}."
        )
    return {name for name in names if key(name) in set(map(key, choices))}
