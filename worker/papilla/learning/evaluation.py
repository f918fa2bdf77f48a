"""Metrics with intervals, as plain JSON, from cross-validation or an external test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from papilla.learning import curves
from papilla.learning.folds import CASES_PER_FOLD, count_cases
from papilla.learning.intervals import Statistic, auc_interval, bootstrap, proportion_interval
from papilla.learning.ranking import Ranking, auc
from papilla.learning.table import Flags, Floats, Integers
from papilla.schema.errors import Refusal

METRICS = ("auc", "average_precision", "accuracy", "sensitivity", "specificity")
FIXED_RATES = np.array([0.8, 0.9, 0.95, 0.99])
FEW_CASES = 30
# A sheet can name a different camera on every row.
MOST_STRATA = 30

Strata = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True, eq=False)
class Scores:
    """For each row: the fold that held it out, and that fold's verdict."""

    fold: Integers
    probability: Floats
    decision: Flags


def gather(folds: list[dict[str, Any]], rows: int) -> Scores:
    """Put the results of `nested.fit_fold` back in the table's order."""
    if sorted(row for fold in folds for row in fold["rows"]) != list(range(rows)):
        raise ValueError("the folds do not hold out every row exactly once")
    scores = Scores(np.empty(rows, int), np.empty(rows), np.empty(rows, bool))
    for fold in folds:
        scores.fold[fold["rows"]] = fold["fold"]
        scores.probability[fold["rows"]] = fold["probabilities"]
        scores.decision[fold["rows"]] = fold["decisions"]
    return scores


def summarise(
    labels: Flags, groups: Integers, folds: list[dict[str, Any]], seed: int, strata: Strata
) -> tuple[dict[str, Any], Scores]:
    """The metrics of a cross-validation, and its out-of-fold scores.

    `strata` maps a kind, such as "camera", to a name or None for each row.
    """
    labels, groups = np.asarray(labels, bool), np.asarray(groups)
    folds = sorted(folds, key=lambda fold: fold["fold"])
    scores = gather(folds, len(labels))
    parts = auc_parts(labels, scores.fold)
    metrics = _describe(labels, groups, scores.probability, scores.decision, parts, seed, strata)
    metrics["folds"] = [_describe_fold(labels, scores, fold) for fold in folds]
    metrics["warnings"][:0] = folds[0]["warnings"]
    if len(parts) == 1:
        metrics["warnings"].append(
            "The folds are too small for an AUC each, so the AUC is of their pooled scores."
        )
    return metrics, scores


def assess(
    labels: Flags,
    groups: Integers,
    probabilities: Floats,
    decisions: Flags,
    seed: int,
    strata: Strata,
) -> dict[str, Any]:
    """The metrics of one model on other photographs. What needs an absent class is None."""
    labels, decisions = np.asarray(labels, bool), np.asarray(decisions, bool)
    if not len(labels):
        raise Refusal("No labelled photograph is left to test on. Choose another test dataset.")
    groups, probabilities = np.asarray(groups), np.asarray(probabilities, float)
    everything = [np.arange(len(labels))]
    return _describe(labels, groups, probabilities, decisions, everything, seed, strata)


def auc_parts(labels: Flags, folds: Integers) -> Sequence[Integers]:
    """The sets of rows whose AUCs are averaged: the folds or, if they are too small, all rows."""
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    fewest = min(np.bincount(labels[rows], minlength=2).min() for rows in parts)
    return parts if fewest >= CASES_PER_FOLD else [np.arange(len(labels))]


def mean_auc(labels: Flags, scores: Floats, parts: Sequence[Integers]) -> Statistic:
    """The mean of the parts' AUCs; in a resample, each counts by the share of pairs it keeps."""
    rankings = [Ranking(labels, scores, rows) for rows in parts]
    sizes = [len(ranking.positives) * len(ranking.negatives) for ranking in rankings]

    def statistic(weights: Floats) -> Floats:
        shares = [np.divide(r.pairs(weights), n) for r, n in zip(rankings, sizes, strict=True)]
        ordered, pairs = np.sum(shares, axis=0)
        return ordered / pairs

    return statistic


def _describe(
    labels: Flags,
    groups: Integers,
    probabilities: Floats,
    decisions: Flags,
    parts: Sequence[Integers],
    seed: int,
    strata: Strata,
) -> dict[str, Any]:
    both = labels.any() and not labels.all()
    metrics = _headline(labels, groups, probabilities, decisions, parts, seed)
    metrics |= {
        "auc_method": "mean of folds" if len(parts) > 1 else "pooled",
        "folds": [],
        "roc": curves.roc(labels, probabilities) if both else None,
        "precision_recall": curves.precision_recall(labels, probabilities) if both else None,
        "calibration": curves.calibration(labels, probabilities),
        "sensitivity_at_specificity": _at_fixed_rates(labels, groups, probabilities, seed),
        "specificity_at_sensitivity": _at_fixed_rates(~labels, groups, -probabilities, seed),
        "strata": {kind: {} for kind in strata},
        "warnings": _warnings(labels, groups, metrics),
    }
    for kind, names in strata.items():
        for name, rows in _members(names).items():
            # A stratum of every row repeats the headline, whose AUC is by fold.
            within = parts if len(rows) == len(labels) else [np.arange(len(rows))]
            metrics["strata"][kind][name] = _headline(
                labels[rows], groups[rows], probabilities[rows], decisions[rows], within, seed
            )
        if len(set(names) - {None}) > MOST_STRATA:
            metrics["warnings"].append(f"Results by {kind} show only the {MOST_STRATA} largest.")
    return metrics


def _headline(
    labels: Flags,
    groups: Integers,
    probabilities: Floats,
    decisions: Flags,
    parts: Sequence[Integers],
    seed: int,
) -> dict[str, Any]:
    positives, negatives = count_cases(labels, groups)
    cases = {"accuracy": len(np.unique(groups)), "specificity": negatives}
    correct = labels == decisions
    among = {"accuracy": np.ones_like(labels), "sensitivity": labels, "specificity": ~labels}
    statistics = {name: _share(correct, rows) for name, rows in among.items() if rows.any()}
    if positives and negatives:
        statistics["auc"] = mean_auc(labels, probabilities, parts)
        ranking = Ranking(labels, probabilities, np.arange(len(labels)))
        statistics["average_precision"] = ranking.average_precision
    metrics: dict[str, Any] = {
        "photographs": len(labels),
        "positives": int(labels.sum()),
        "groups": cases["accuracy"],
        **{name + suffix: None for name in METRICS for suffix in ("", "_ci")},
        "confusion": {
            "true_positive": int((labels & decisions).sum()),
            "false_negative": int((labels & ~decisions).sum()),
            "false_positive": int((~labels & decisions).sum()),
            "true_negative": int((~labels & ~decisions).sum()),
        },
    }
    for name, resampled in bootstrap(statistics, labels, groups, seed).items():
        metrics[name] = float(resampled[0])
        metrics[f"{name}_ci"] = (
            auc_interval(resampled, positives, negatives)
            if name == "auc"
            else proportion_interval(resampled, cases.get(name, positives))
        )
    return metrics


def _share(correct: Flags, among: Flags) -> Statistic:
    hits, rows = (correct & among).astype(float), among.astype(float)
    return lambda weights: (weights @ hits) / (weights @ rows)


def _at_fixed_rates(
    labels: Flags, groups: Integers, scores: Floats, seed: int
) -> list[dict[str, Any]]:
    """A rate has no value if the cases are so few that a single error would fall short of it."""
    positives, negatives = count_cases(labels, groups)
    if not (positives and negatives):
        return []
    ranking = Ranking(labels, scores, np.arange(len(labels)))
    statistics = {"rates": lambda weights: ranking.sensitivity_at(weights, FIXED_RATES)}
    rates = bootstrap(statistics, labels, groups, seed)["rates"]
    return [
        {"at": at, "value": float(resampled[0]), "ci": proportion_interval(resampled, positives)}
        if negatives >= round(1 / (1 - at))
        else {"at": at, "value": None, "ci": None}
        for at, resampled in zip(FIXED_RATES.tolist(), rates.T, strict=True)
    ]


def _describe_fold(labels: Flags, scores: Scores, fold: dict[str, Any]) -> dict[str, Any]:
    rows = fold["rows"]
    return {
        "fold": fold["fold"],
        "photographs": len(rows),
        "positives": int(labels[rows].sum()),
        "auc": auc(labels[rows], scores.probability[rows]),
        "accuracy": float(np.mean(labels[rows] == scores.decision[rows])),
        "threshold": fold["threshold"],
        "chosen": fold["chosen"],
    }


def _members(names: Sequence[str | None]) -> dict[str, Integers]:
    """The rows of the largest strata, largest first."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        if name is not None:
            members.setdefault(name, []).append(row)
    largest = sorted(members, key=lambda name: (-len(members[name]), name))[:MOST_STRATA]
    return {name: np.array(members[name]) for name in largest}


def _warnings(labels: Flags, groups: Integers, metrics: dict[str, Any]) -> list[str]:
    warnings = []
    for cases, kind in zip(count_cases(labels, groups), ("positive", "negative"), strict=True):
        if cases == 0:
            warnings.append(f"There are no {kind} photographs, so there is no AUC.")
        elif cases < FEW_CASES:
            warnings.append(
                f"The figures rest on few independent {kind} cases ({cases}): read the intervals."
            )
    if metrics["auc"] is not None and metrics["auc_ci"][0] <= 0.5:
        warnings.append("The AUC's interval reaches 0.5: the model may be no better than chance.")
    return warnings
