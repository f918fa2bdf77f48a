"""How well scores rank positives above negatives, plainly and under resampling weights."""

import numpy as np

from papilla.learning.table import Flags, Floats, Integers


def auc(labels: Flags, scores: Floats) -> float:
    """The area under the ROC curve."""
    return float(share_below(scores[labels], scores[~labels]).mean())


def share_below(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others that are lower. A tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(scores) + others.searchsorted(scores, "right")) / (2 * len(others))


class Ranking:
    """Scores sorted once, so that each set of weights (resamples, n) costs a running sum."""

    def __init__(self, labels: Flags, scores: Floats, rows: Integers) -> None:
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        self.positives, self.negatives = rows[labels[rows]], rows[~labels[rows]]
        positive, negative = -scores[self.positives], -scores[self.negatives]
        self._negatives_above = np.searchsorted(negative, positive, "left")
        self._negatives_reaching = np.searchsorted(negative, positive, "right")
        self._positives_reaching = np.searchsorted(positive, positive, "right")

    def pairs(self, weights: Floats) -> tuple[Floats, Floats]:
        """The positive-negative pairs in the right order, ties counting half, and all pairs."""
        positive, false = weights.take(self.positives, 1), _running(weights, self.negatives)
        above = false.take(self._negatives_above, 1) + false.take(self._negatives_reaching, 1)
        pairs = positive.sum(axis=1) * false[:, -1]
        return pairs - (positive * above).sum(axis=1) / 2, pairs

    def average_precision(self, weights: Floats) -> Floats:
        positive = weights.take(self.positives, 1)
        true = _running(weights, self.positives).take(self._positives_reaching, 1)
        false = _running(weights, self.negatives).take(self._negatives_reaching, 1)
        return (positive * true / np.maximum(true + false, 1)).sum(axis=1) / positive.sum(axis=1)

    def sensitivity_at(self, weights: Floats, specificities: Floats) -> Floats:
        """The best sensitivity with at least each specificity: (resamples, specificities)."""
        true, false = _running(weights, self.positives), _running(weights, self.negatives)
        allowed = np.outer(false[:, -1], 1 - specificities) + 1e-9
        passed = (false[:, None, 1:] <= allowed[:, :, None]).sum(axis=2)
        found = np.searchsorted(self._negatives_reaching, passed, "right")
        return np.take_along_axis(true, found, axis=1) / true[:, -1:]


def _running(weights: Floats, rows: Integers) -> Floats:
    """The weight of the first 0, 1, 2 ... of the rows."""
    sums = np.zeros((len(weights), len(rows) + 1))
    np.cumsum(weights.take(rows, 1), axis=1, out=sums[:, 1:])
    return sums
