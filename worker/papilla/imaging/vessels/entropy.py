"""Pal and Pal's threshold of greatest second-order local entropy."""

import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.compiled import kernel

BIN = 4  # grey levels to a row of the co-occurrence matrix, which a window must be able to fill
BINS = 256 // BIN


def entropy_threshold(image: NDArray[np.uint8]) -> int:
    """The greatest grey level of the background.

    It maximises the sum of the entropies within the co-occurrence matrix's two diagonal
    quadrants, each pixel being paired with its right and its lower neighbour.
    """
    pairs = np.zeros((BINS, BINS), np.uint32)
    _count_pairs(image, pairs)
    return _best_cut(pairs, np.zeros((4, BINS))) * BIN + BIN - 1


@kernel
def _count_pairs(image: NDArray, pairs: NDArray) -> None:
    size, empty = np.uint8(BIN), 0
    for row in range(image.shape[0] - 1):
        here, right, below = image[row], image[row, 1:], image[row + 1]
        for i in range(right.size):
            # Most of a window is in the first bin, and adding to one cell in memory is slow.
            if here[i] | right[i] | below[i] < size:
                empty += 2
            else:
                pairs[here[i] // size, right[i] // size] += 1
                pairs[here[i] // size, below[i] // size] += 1
    pairs[0, 0] += empty


@kernel
def _best_cut(pairs: NDArray, sums: NDArray) -> int:
    """`sums` is room for n and n log n, by the cut at which a pair joins either quadrant."""
    for i in range(BINS):
        for j in range(BINS):
            count = np.float64(pairs[i, j])
            if count > 0:
                weighted = count * np.log(count)
                sums[0, max(i, j)] += count
                sums[1, max(i, j)] += weighted
                sums[2, min(i, j)] += count
                sums[3, min(i, j)] += weighted
    for i in range(1, BINS):
        for part in range(2):
            sums[part, i] += sums[part, i - 1]
            sums[2 + part, BINS - 1 - i] += sums[2 + part, BINS - i]
    best, greatest = 0, -1.0
    for cut in range(BINS - 1):
        low, high = max(sums[0, cut], 1.0), max(sums[2, cut + 1], 1.0)
        entropy = np.log(low * high) - sums[1, cut] / low - sums[3, cut + 1] / high
        if entropy > greatest:
            best, greatest = cut, entropy
    return best
