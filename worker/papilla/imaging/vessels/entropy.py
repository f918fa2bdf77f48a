"""Pal and Pal's threshold of greatest second-order local entropy."""

from functools import cache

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
    _count_pairs(image, np.empty(image.shape[1], np.uint32), pairs.ravel())
    return _best_cut(pairs, _n_log_n(2 * image.size), np.zeros((4, BINS))) * BIN + BIN - 1


@cache
def _n_log_n(most: int) -> NDArray[np.float64]:
    counts = np.arange(most + 1, dtype=np.float64)
    return counts * np.log(np.maximum(counts, 1))


@kernel
def _count_pairs(image: NDArray, cells: NDArray, pairs: NDArray) -> None:
    """`cells` is room for a row: each pixel's two cells of the matrix, in 16 bits each."""
    for row in range(image.shape[0] - 1):
        here, right, below = image[row], image[row, 1:], image[row + 1]
        for i in range(right.size):
            first = here[i] // BIN * BINS
            cells[i] = (first + right[i] // BIN) << 16 | first + below[i] // BIN
        # Most pairs are in the first cell. Adding to it each time is slow, and so is a branch.
        count = 0
        for i in range(right.size):
            cells[np.uintp(count)] = cells[i]
            count += cells[i] != 0
        for i in range(count):
            pairs[cells[i] >> 16] += 1
            pairs[cells[i] & 0xFFFF] += 1
        pairs[0] += 2 * (right.size - count)


@kernel
def _best_cut(pairs: NDArray, n_log_n: NDArray, sums: NDArray) -> int:
    """`sums` is room for n and n log n, by the cut at which a pair joins either quadrant."""
    for i in range(BINS):
        for j in range(BINS):
            count = pairs[i, j]
            if count > 0:
                sums[0, max(i, j)] += count
                sums[1, max(i, j)] += n_log_n[count]
                sums[2, min(i, j)] += count
                sums[3, min(i, j)] += n_log_n[count]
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
