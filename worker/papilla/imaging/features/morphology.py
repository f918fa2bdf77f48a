"""Openings by discs of growing radius, and the grey-level morphology measured from them."""

from collections.abc import Iterator
from math import isqrt, prod

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.compiled import kernel

RADII = range(1, 33)
REACH = RADII[-1]
LINE = 64  # bytes in a cache line; loads that straddle two take twice as long
STRIP = 8  # rows eroded at a time, so that the work stays in the first-level cache


def grey_morphology(green: NDArray[np.uint8], vessels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """By radius, how much an opening takes from the negative of `green`, on the vessels.

    The mean difference is a share of the vessels' own brightness, so exposure does not matter.
    """
    negative, mask = ~green, vessels.view(np.uint8)
    whole = cv2.mean(negative, mask)[0]
    kept = np.array([cv2.mean(opened, mask)[0] for opened in openings(negative)])
    return (whole - kept) / max(255 - whole, 1)


def openings(image: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """The exact opening by a disc of each radius. The next one overwrites the last."""
    rows, columns = image.shape
    stride = -(-(columns + REACH) // LINE) * LINE  # one gutter serves the rows on both sides of it
    inside = np.s_[REACH + 1 : REACH + 1 + rows, :columns]
    source, eroded, opened = _white(3, rows + 2 * REACH + STRIP + 2, stride)
    source[inside] = image
    scratch = _white(2, STRIP * stride + 2 * LINE)
    for radius in RADII:
        heights = np.array([isqrt(radius**2 - x**2) for x in range(radius + 1)])
        # A dilation is the negative of the negative's erosion.
        for before, after in ((source, eroded), (eroded, opened)):
            _negated_erosion(before.ravel(), after.ravel(), rows, stride, heights, *scratch)
            after[:, columns:] = after[REACH + 1 + rows :] = 255
        yield opened[inside]


def _white(*shape: int) -> NDArray[np.uint8]:
    """An array of 255 that starts on a cache line."""
    spare = np.full(prod(shape) + LINE, 255, np.uint8)
    return spare[-spare.ctypes.data % LINE :][: prod(shape)].reshape(shape)


@kernel
def _negated_erosion(
    image: NDArray,
    out: NDArray,
    rows: int,
    stride: int,
    heights: NDArray,
    column: NDArray,
    least: NDArray,
) -> None:
    """A disc is a row of vertical chords, `heights` high from its centre outwards.

    Going inwards the chords only grow, so `column` holds each pixel's minimum over the current
    chord, and costs two rows more for each step in height.
    """
    size = STRIP * stride
    for start in range((REACH + 1) * stride, (REACH + 1 + rows) * stride, size):
        wide, result = image[start - LINE :], out[start : start + size]
        for i in range(column.size):
            column[i], least[i] = wide[i], 255
        height = 0
        for x in range(heights.size - 1, -1, -1):
            while height < heights[x]:
                height += 1
                above = image[start - LINE - height * stride :]
                _lower(column, above, wide[height * stride :])
            _lower(least[:size], column[LINE - x :], column[LINE + x :])
        for i in range(size):
            result[i] = ~least[i]


@kernel
def _lower(least: NDArray, first: NDArray, second: NDArray) -> None:
    for i in range(least.size):
        least[i] = min(least[i], min(first[i], second[i]))
