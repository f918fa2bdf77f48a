"""Texture: statistics of the grey-level co-occurrence matrix (the edema paper's 10 to 19)."""

import numpy as np
from numpy.typing import NDArray

LEVELS = 32
OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))  # rows and columns: 0, 90, 45 and 135 degrees
NAMES = (
    "autocorrelation",
    "contrast",
    "correlation",
    "cluster_prominence",
    "cluster_shade",
    "dissimilarity",
    "energy",
    "entropy",
    "homogeneity",
    "max_probability",
)
EXTRA_NAMES = ("variance", "sum_average", "sum_entropy", "difference_entropy", "information")


def cooccurrence(grey: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The symmetric matrix of neighbours that are both `inside`, over all four directions."""
    # Pixels outside, and a border, take a level of their own, which is then dropped.
    levels = np.where(inside, grey // (256 // LEVELS), LEVELS).astype(np.intp)
    levels = np.pad(levels, 1, constant_values=LEVELS)
    flat, size = levels.ravel(), LEVELS + 1
    counts = np.zeros(size * size)
    for rows, columns in OFFSETS:
        shift = rows * levels.shape[1] + columns
        counts += np.bincount(flat[:-shift] * size + flat[shift:], minlength=size * size)
    matrix = counts.reshape(size, size)[:LEVELS, :LEVELS]
    return (matrix + matrix.T) / (2 * matrix.sum())


def measure(grey: NDArray[np.uint8], inside: NDArray[np.bool_]) -> dict[str, float]:
    p = cooccurrence(grey, inside)
    i, j = np.indices(p.shape) + 1  # levels count from 1, as in the paper's MATLAB
    mean = (i * p).sum()
    variance = ((i - mean) ** 2 * p).sum()
    autocorrelation = (i * j * p).sum()
    return {
        "autocorrelation": autocorrelation,
        "contrast": ((i - j) ** 2 * p).sum(),
        "correlation": (autocorrelation - mean**2) / variance if variance > 1e-9 else 1.0,
        "cluster_prominence": ((i + j - 2 * mean) ** 4 * p).sum(),
        "cluster_shade": ((i + j - 2 * mean) ** 3 * p).sum(),
        "dissimilarity": (np.abs(i - j) * p).sum(),
        "energy": (p**2).sum(),
        "entropy": _entropy(p),
        "homogeneity": (p / (1 + (i - j) ** 2)).sum(),
        "max_probability": p.max(),
        "variance": variance,
        "sum_average": 2 * mean,
        "sum_entropy": _entropy(np.bincount((i + j).ravel(), p.ravel())),
        "difference_entropy": _entropy(np.bincount(np.abs(i - j).ravel(), p.ravel())),
        "information": 2 * _entropy(p.sum(axis=0)) - _entropy(p),
    }


def _entropy(shares: NDArray) -> float:
    shares = shares[shares > 0]
    return float(-(shares * np.log(shares)).sum())
