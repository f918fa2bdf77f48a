"""ROC, precision-recall and calibration curves, small enough to store and draw."""

from typing import Any

import numpy as np

from papilla.learning.table import Flags, Floats

MOST_POINTS = 200
MOST_BINS = 10
ROWS_PER_BIN = 40


def roc(labels: Flags, probabilities: Floats) -> dict[str, list[float]]:
    true, false = _counts(labels, probabilities)
    return _thin(false_positive_rate=false / false[-1], sensitivity=true / true[-1])


def precision_recall(labels: Flags, probabilities: Floats) -> dict[str, list[float]]:
    true, false = _counts(labels, probabilities)
    return _thin(recall=true / true[-1], precision=np.append(1, true[1:] / (true + false)[1:]))


def calibration(labels: Flags, probabilities: Floats) -> dict[str, Any]:
    """Predicted against observed frequency in equally wide bins, with two summaries."""
    count = int(np.clip(len(labels) // ROWS_PER_BIN, 3, MOST_BINS))
    cells = np.minimum((probabilities * count).astype(int), count - 1)
    _, bins, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    predicted = np.bincount(bins, probabilities) / sizes
    observed = np.bincount(bins, labels) / sizes
    return {
        "predicted": predicted.round(4).tolist(),
        "observed": observed.round(4).tolist(),
        "photographs": sizes.tolist(),
        "brier": float(np.mean((probabilities - labels) ** 2)),
        "expected_error": float(np.average(np.abs(predicted - observed), weights=sizes)),
    }


def _counts(labels: Flags, probabilities: Floats) -> tuple[Floats, Floats]:
    """The true and false positives as the threshold falls, starting from none."""
    _, steps = np.unique(-probabilities, return_inverse=True)
    return np.bincount(steps + 1, labels).cumsum(), np.bincount(steps + 1, ~labels).cumsum()


def _thin(**axes: Floats) -> dict[str, list[float]]:
    """Keep points evenly spaced along the curve, and both ends."""
    points = np.array(list(axes.values()))
    if points.shape[1] > MOST_POINTS:
        travelled = np.append(0, np.abs(np.diff(points)).sum(axis=0).cumsum())
        marks = np.linspace(0, travelled[-1], MOST_POINTS)
        points = points[:, np.unique(np.searchsorted(travelled, marks))]
    return dict(zip(axes, points.round(4).tolist(), strict=True))
