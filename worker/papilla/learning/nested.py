"""Nested cross-validation. Whatever is fitted sees only the rows that `_train` is given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from papilla.learning.calibration import calibrate, choose_threshold
from papilla.learning.classifiers import Classifier, candidates
from papilla.learning.familiarity import fit_familiarity
from papilla.learning.folds import inner_folds, plan_folds
from papilla.learning.model import Model
from papilla.learning.protocol import Protocol
from papilla.learning.ranking import auc
from papilla.learning.scorers import Scaling, Scorer, logistic
from papilla.learning.table import Flags, Floats, Integers, Table


@dataclass(frozen=True, eq=False)
class _Trained:
    scaling: Scaling
    scorers: tuple[Scorer, ...]
    threshold: float
    chosen: dict[str, float]
    folds: list[Integers]


def cross_validate(table: Table, protocol: Protocol, seed: int) -> list[dict[str, Any]]:
    """Every outer fold, in this process."""
    plan = plan_folds(table.labels, table.groups, protocol, seed)
    return [fit_fold(table, protocol, seed, fold) for fold in range(plan.count)]


def fit_fold(table: Table, protocol: Protocol, seed: int, fold: int) -> dict[str, Any]:
    """One outer fold's held-out results, as plain JSON for `evaluation.summarise`."""
    plan = plan_folds(table.labels, table.groups, protocol, seed)
    if not 0 <= fold < plan.count:
        raise ValueError(f"there is no fold {fold} in a plan of {plan.count}")
    held_out = plan.folds == fold
    results = fit_and_test(table, ~held_out, held_out, protocol, seed)
    return {"fold": fold, "warnings": plan.warnings, **results}


def fit_and_test(
    table: Table, training: Flags, held_out: Flags, protocol: Protocol, seed: int
) -> dict[str, Any]:
    """Fit everything to the training rows, and score the held-out ones."""
    trained = _train(table.rows(training), protocol, seed)
    scaled = trained.scaling.apply(table.values[held_out])
    probabilities = logistic(np.sum([scorer.score(scaled) for scorer in trained.scorers], axis=0))
    results = {
        "rows": np.flatnonzero(held_out).tolist(),
        "probabilities": probabilities.tolist(),
        "decisions": (probabilities >= trained.threshold).tolist(),
        "threshold": trained.threshold,
        "chosen": trained.chosen,
    }
    if protocol.select is not None and protocol.features != "deep":
        results["selected"] = [table.names[column] for column in trained.scorers[0].columns]
    return results


def fit_model(table: Table, protocol: Protocol, seed: int) -> Model:
    """The final model: what each outer fold did, on every row."""
    trained = _train(table, protocol, seed)
    return Model(
        names=tuple(table.names),
        prevalence=float(table.labels.mean()),
        threshold=trained.threshold,
        scaling=trained.scaling,
        scorers=trained.scorers,
        familiarity=fit_familiarity(table.values, trained.folds, seed),
        chosen=trained.chosen,
    )


def _train(table: Table, protocol: Protocol, seed: int) -> _Trained:
    folds = inner_folds(table.labels, table.groups, protocol, seed)
    scaling, scaled = Scaling.fit(table.values, protocol.clip)
    scorers, held_out, chosen = [], [], {}
    for name, classifiers in candidates(table, protocol).items():
        best, scores = _search(classifiers, table, folds, protocol.clip)
        scorers.append(best.path(scaled, table.labels)[-1])
        held_out.append(scores)
        chosen[f"{name}_c"] = float(best.costs[-1])
        if best.kind == "gaussian":
            chosen[f"{name}_sigma"] = scorers[-1].sigma
        if best.positive_weight != 1:
            chosen[f"{name}_positive_weight"] = best.positive_weight
    scores, labels = np.column_stack(held_out), table.labels[np.concatenate(folds)]
    slopes, intercept = calibrate(scores, labels)
    if len(slopes) > 1:
        influence = slopes * scores.std(axis=0) + np.finfo(float).tiny
        chosen["deep_share"] = float(influence[-1] / influence.sum())
    offset = intercept / len(slopes)
    calibrated = tuple(
        replace(scorer, weights=slope * scorer.weights, bias=float(slope * scorer.bias + offset))
        for scorer, slope in zip(scorers, slopes, strict=True)
    )
    threshold = choose_threshold(logistic(scores @ slopes + intercept), labels, protocol)
    return _Trained(scaling, calibrated, threshold, chosen, folds)


def _search(
    classifiers: list[Classifier], table: Table, folds: list[Integers], clip: float | None
) -> tuple[Classifier, Floats]:
    """The classifier with the best mean AUC, ending at its best C, and its held-out scores."""
    scores, merits = [], []
    for held_out in folds:
        scaling, scaled = Scaling.fit(np.delete(table.values, held_out, axis=0), clip)
        labels, unseen = np.delete(table.labels, held_out), scaling.apply(table.values[held_out])
        grid = [scorer for classifier in classifiers for scorer in classifier.path(scaled, labels)]
        distinct = {scorer: scorer.score(unseen) for scorer in set(grid)}
        aucs = {scorer: auc(table.labels[held_out], own) for scorer, own in distinct.items()}
        scores.append(np.array([distinct[scorer] for scorer in grid]))
        merits.append([aucs[scorer] for scorer in grid])
    # Rounding lets the smallest C win a tie whatever the order of the sum.
    winner = int(np.mean(merits, axis=0).round(10).argmax())
    which, step = divmod(winner, len(classifiers[0].costs))
    best = classifiers[which]
    return replace(best, costs=best.costs[: step + 1]), np.hstack(scores)[winner]
