"""Filling holes in an image smoothly from their edges."""

import cv2
import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4


def fill(
    image: NDArray[np.float32], holes: NDArray[np.bool_], sweeps: int = 4
) -> NDArray[np.float32]:
    """Solves Laplace's equation within `holes`, the other pixels being its boundary values.

    The solution at half the size is the first guess, so that a few of Jacobi's `sweeps` at each
    size do for holes of any width. Some pixel must be known.
    """
    if not holes.any():
        return image
    rows, columns = holes.shape
    known = (~holes).astype(np.float32)
    half = ((columns + 1) // 2, (rows + 1) // 2)
    weight = cv2.resize(known, half, interpolation=cv2.INTER_AREA)
    total = cv2.resize(image * known, half, interpolation=cv2.INTER_AREA)
    coarse = fill(total / np.maximum(weight, 1e-6), weight < 1e-3, sweeps)
    guess, filled = cv2.resize(coarse, (columns, rows)), image.copy()
    for _ in range(sweeps):
        cv2.copyTo(guess, holes.view(np.uint8), filled)
        guess = cv2.filter2D(filled, -1, NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)
    return cv2.copyTo(guess, holes.view(np.uint8), filled)
