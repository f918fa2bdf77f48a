"""Two models on the same photographs. Every test treats a group as one case."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import bdtr, chdtrc, ndtr  # scipy.stats is slow to import

from papilla.learning.evaluation import mean_auc
from papilla.learning.folds import count_cases
from papilla.learning.intervals import Z, bootstrap
from papilla.learning.ranking import share_below
from papilla.learning.table import Flags, Floats, Integers
from papilla.schema.errors import Refusal

FEWEST_CASES = 2
# How far one case that the two models rank differently may move its share of the AUC.
ONE_DISAGREEMENT = 0.5


def compare(
    labels: Flags,
    groups: Integers,
    first: tuple[Floats, Flags],
    second: tuple[Floats, Flags],
    seed: int,
    parts: Sequence[Integers] | None = None,
) -> dict[str, Any]:
    """Every test below, from each model's probabilities and decisions."""
    return {
        **auc_difference(labels, groups, first[0], second[0], seed, parts),
        "delong": delong(labels, groups, first[0], second[0]),
        "mcnemar": mcnemar(labels, groups, first[1], second[1]),
    }


def challenge(
    labels: Flags,
    groups: Integers,
    challenger: Floats,
    production: Floats,
    *,
    margin: float,
    fewest_cases: int,
    seed: int,
) -> dict[str, Any]:
    """Whether the challenger's AUC exceeds production's by over `margin`, with the `reason`.

    A margin of 0 asks for proof that it is better; -0.02, that it is no more than 0.02 worse.
    """
    labels, groups = np.asarray(labels, bool), np.asarray(groups)
    positives, negatives = count_cases(labels, groups)
    needed = max(fewest_cases, FEWEST_CASES)
    verdict = {"passed": False, "margin": margin, "positives": positives, "negatives": negatives}
    if min(positives, negatives) < needed:
        reason = (
            f"The holdout has {positives} positive and {negatives} negative independent cases, "
            f"and the test needs {needed} of each."
        )
        return verdict | {"reason": reason, "comparison": None}
    result = auc_difference(labels, groups, challenger, production, seed)
    lower = result["difference_ci"][0]
    reason = (
        f"On {len(labels)} held-out photographs the challenger's AUC is {result['first_auc']:.3f} "
        f"and production's {result['second_auc']:.3f}. The difference's lower bound, {lower:+.3f}, "
        f"{'clears' if lower > margin else 'does not clear'} the margin of {margin:+.3f}."
    )
    return verdict | {"passed": lower > margin, "reason": reason, "comparison": result}


def auc_difference(
    labels: Flags,
    groups: Integers,
    first: Floats,
    second: Floats,
    seed: int,
    parts: Sequence[Integers] | None = None,
) -> dict[str, Any]:
    """The first AUC less the second, with a 95% interval; given `parts`, their mean AUCs.

    The paired bootstrap is too narrow on few cases, so the interval covers DeLong's width too.
    Both shrink to nothing when the models agree on every case, as two good ones often do on a
    small holdout. So the standard error is at least what one disagreement would give.
    """
    labels, groups = np.asarray(labels, bool), np.asarray(groups)
    error = delong(labels, groups, first, second)["standard_error"]
    half_width = Z * max(error, ONE_DISAGREEMENT / min(count_cases(labels, groups)))
    parts = parts or [np.arange(len(labels))]
    one, other = (mean_auc(labels, np.asarray(scores), parts) for scores in (first, second))
    statistics = {"difference": lambda weights: one(weights) - other(weights)}
    difference, low, high = bootstrap(statistics, labels, groups, seed)["difference"].tolist()
    once = np.ones((1, len(labels)))
    return {
        "first_auc": float(one(once)[0]),
        "second_auc": float(other(once)[0]),
        "difference": difference,
        "difference_ci": [min(low, difference - half_width), max(high, difference + half_width)],
    }


def delong(labels: Flags, groups: Integers, first: Floats, second: Floats) -> dict[str, float]:
    """DeLong's test of equal AUCs (1988), in Obuchowski's form for clustered data (1997)."""
    labels, groups = np.asarray(labels, bool), np.unique(groups, return_inverse=True)[1]
    cases = count_cases(labels, groups)
    if min(cases) < FEWEST_CASES:
        raise Refusal(
            f"Comparing AUCs needs at least {FEWEST_CASES} independent cases of each class that "
            "both models scored. Choose a larger dataset."
        )
    gains = _placements(labels, np.asarray(first)) - _placements(labels, np.asarray(second))
    difference = gains[labels].mean()
    positive, negative = (
        np.bincount(groups, (gains - difference) * rows) / rows.sum() for rows in (labels, ~labels)
    )
    products = np.array([positive @ positive, negative @ negative, 2 * positive @ negative])
    counts = np.array([*cases, len(positive)])
    error = np.sqrt(max(0, products @ (counts / (counts - 1))))
    z = abs(difference) / max(error, 1e-12)
    return {
        "difference": float(difference),
        "standard_error": float(error),
        "p": float(2 * ndtr(-z)),
    }


def mcnemar(labels: Flags, groups: Integers, first: Flags, second: Flags) -> dict[str, float]:
    """McNemar's test of equal accuracy. A group counts for the model that got more of it right.

    `p` is exact; `p_chi_squared` is the continuity-corrected one, as in the NVD paper.
    """
    gains = np.equal(first, labels).astype(int) - np.equal(second, labels)
    votes = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    wins, losses = int((votes > 0).sum()), int((votes < 0).sum())
    chi_squared = max(0, abs(wins - losses) - 1) ** 2 / max(1, wins + losses)
    return {
        "first_better": wins,
        "second_better": losses,
        "p": min(1.0, float(2 * bdtr(min(wins, losses), wins + losses, 0.5))),
        "chi_squared": chi_squared,
        "p_chi_squared": float(chdtrc(1, chi_squared)),
    }


def _placements(labels: Flags, scores: Floats) -> Floats:
    """For each row, the share of the other class that it is in the right order with."""
    placements = np.empty(len(labels))
    placements[labels] = share_below(scores[labels], scores[~labels])
    placements[~labels] = 1 - share_below(scores[~labels], scores[labels])
    return placements
