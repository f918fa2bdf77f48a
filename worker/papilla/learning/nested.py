"""Nested cross-validation. Whatever is fitted sees only the rows that `_train` is given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from papilla.learning.calibration import calibrate, choose_threshold
from papilla.learning.classifiers import Classifier, classifiers_for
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
    folds: Integers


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
    scaling = Scaling.fit(table.values)
    scorers, held_out, chosen = [], [], {}
    for name, classifier in classifiers_for(table, protocol).items():
        width, step, scores = _search(classifier, table, folds)
        scorer = classifier.path(scaling.apply(table.values), table.labels, width, step + 1)[-1]
        scorers.append(scorer)
        held_out.append(scores)
        chosen[f"{name}_c"] = float(classifier.costs[step])
        if scorer.support is not None:
            chosen[f"{name}_sigma"] = scorer.sigma
    scores = np.column_stack(held_out)
    slopes, intercept = calibrate(scores, table.labels)
    if len(slopes) > 1:
        influence = slopes * scores.std(axis=0) + np.finfo(float).tiny
        chosen["deep_share"] = float(influence[-1] / influence.sum())
    calibrated = tuple(
        replace(
            part, weights=slope * part.weights, bias=slope * part.bias + intercept / len(slopes)
        )
        for part, slope in zip(scorers, slopes, strict=True)
    )
    threshold = choose_threshold(logistic(scores @ slopes + intercept), table.labels, protocol)
    return _Trained(scaling, calibrated, threshold, chosen, folds)


def _search(classifier: Classifier, table: Table, folds: Integers) -> tuple[float, int, Floats]:
    """The width and step of C with the best mean AUC, and their held-out scores."""
    steps = len(classifier.costs)
    scores = np.empty((len(classifier.widths) * steps, len(folds)))
    merits = np.zeros(len(scores))
    for fold in np.unique(folds):
        held_out = folds == fold
        training = table.values[~held_out]
        scaling = Scaling.fit(training)
        scaled, unseen = scaling.apply(training), scaling.apply(table.values[held_out])
        grid = [
            scorer
            for width in classifier.widths
            for scorer in classifier.path(scaled, table.labels[~held_out], width, steps)
        ]
        distinct = {scorer: scorer.score(unseen) for scorer in set(grid)}
        scores[:, held_out] = [distinct[scorer] for scorer in grid]
        merits += auc(table.labels[held_out], scores[:, held_out])
    # Rounding lets the smallest C win a tie whatever the order of the sum.
    best = int(merits.round(9).argmax())
    return classifier.widths[best // steps], best % steps, scores[best]
