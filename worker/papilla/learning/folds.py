"""Stratified folds that keep each group of photographs together."""

import math
from dataclasses import dataclass

import numpy as np

from papilla.learning.protocol import FEWEST_INNER_FOLDS, FEWEST_OUTER_FOLDS, Protocol
from papilla.learning.table import Flags, Integers
from papilla.schema.errors import Refusal

# A fold's AUC means little with a single case of a class.
CASES_PER_FOLD = 2
# Held-out rows, in all and of each class, past which more inner folds would only cost time.
ENOUGH_ROWS = 2000
ENOUGH_OF_A_CLASS = 500


@dataclass(frozen=True, eq=False)
class Plan:
    """`folds` gives, for each row, the fold that holds it out."""

    count: int
    folds: Integers
    warnings: list[str]


def count_folds(labels: Flags, groups: Integers, protocol: Protocol) -> int:
    """The outer folds: as many as the protocol asks, or fewer if the cases cannot fill them."""
    cases, _ = _scarcer_class(labels, groups, FEWEST_OUTER_FOLDS)
    return int(np.clip(cases // CASES_PER_FOLD, FEWEST_OUTER_FOLDS, protocol.outer_folds))


def plan_folds(labels: Flags, groups: Integers, protocol: Protocol, seed: int) -> Plan:
    labels, groups = np.asarray(labels, bool), np.asarray(groups)
    count, warnings = count_folds(labels, groups, protocol), []
    if count < protocol.outer_folds:
        cases, kind = _scarcer_class(labels, groups, FEWEST_OUTER_FOLDS)
        warnings.append(
            f"There are only {cases} independent {kind} cases, so cross-validation used "
            f"{count} folds instead of {protocol.outer_folds}."
        )
    return Plan(count, _assign(labels, groups, count, seed), warnings)


def inner_folds(labels: Flags, groups: Integers, protocol: Protocol, seed: int) -> list[Integers]:
    """The rows that each inner fold holds out. A large training set needs only the first few."""
    cases, _ = _scarcer_class(labels, groups, FEWEST_INNER_FOLDS)
    count = min(cases, protocol.inner_folds)
    folds = _assign(labels, groups, count, seed)
    share = max(ENOUGH_ROWS / len(labels), ENOUGH_OF_A_CLASS / np.bincount(labels).min())
    needed = min(count, math.ceil(share * count))
    return [np.flatnonzero(folds == fold) for fold in range(needed)]


def count_cases(labels: Flags, groups: Integers) -> tuple[int, int]:
    """How many groups hold a positive, and how many a negative."""
    return len(np.unique(groups[labels])), len(np.unique(groups[~labels]))


def _scarcer_class(labels: Flags, groups: Integers, needed: int) -> tuple[int, str]:
    if not len(labels):
        raise Refusal("There are no usable labelled photographs. Add some of both classes.")
    cases, kind = min(zip(count_cases(labels, groups), ("positive", "negative"), strict=True))
    if cases == 0:
        raise Refusal(
            f"All {len(labels)} usable photographs belong to one class, and a model needs both. "
            f"Add {kind} photographs, or check the labels."
        )
    if cases < needed:
        raise Refusal(
            f"Cross-validation needs at least {needed} independent {kind} cases, and has {cases} "
            f"(a patient's photographs, or copies of one, count once). Add {kind} photographs."
        )
    return cases, kind


def _assign(labels: Flags, groups: Integers, count: int, seed: int) -> Integers:
    _, groups = np.unique(groups, return_inverse=True)
    if groups.max() + 1 < len(groups):
        return _deal_groups(labels, groups, count, seed)
    # The folds of scikit-learn's shuffled StratifiedKFold, so that results can be set beside its.
    folds, generator = np.empty(len(labels), int), np.random.RandomState(seed)
    first = labels == labels[0]
    shares = np.split(np.arange(len(labels)) % count, [first.sum()])
    for rows, share in zip((first, ~first), shares, strict=True):
        folds[rows] = generator.permutation(np.sort(share))
    return folds


def _deal_groups(labels: Flags, groups: Integers, count: int, seed: int) -> Integers:
    """Give each group, largest first, to the fold with the least of its class.

    Groups with both classes go first, which leaves both classes in every fold. scikit-learn's
    StratifiedGroupKFold does not promise that, and takes longer than the fits.
    """
    scarce = labels if labels.mean() <= 0.5 else ~labels
    sizes = np.stack([np.bincount(groups, scarce), np.bincount(groups, ~scarce)], axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    order = np.lexsort((shuffled, -sizes.sum(axis=1), ~sizes.all(axis=1)))
    loads = [[0.0, 0.0] for _ in range(count)]
    folds = np.empty(len(sizes), int)
    for group, (few, many) in zip(order.tolist(), sizes[order].tolist(), strict=True):
        keys = loads if few else [load[::-1] for load in loads]
        folds[group] = fold = keys.index(min(keys))
        loads[fold] = [loads[fold][0] + few, loads[fold][1] + many]
    return folds[groups]
