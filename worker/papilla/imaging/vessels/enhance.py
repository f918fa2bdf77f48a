"""One level of enhancement: CLAHE, then Perona and Malik's anisotropic diffusion."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.compiled import kernel

CLIP_LIMIT = 0.01  # of a tile's pixels, in each of 256 bins
ITERATIONS = 12
EDGE = 5.0  # grey levels; larger steps are kept and smaller ones smoothed
RATE = 0.2  # stable below 0.25
_EVEN = np.arange(1, 257, dtype=np.float32) / 256


def enhance(window: NDArray[np.uint8]) -> NDArray[np.float32]:
    image = equalise(window)
    diffuse(image)
    return image


def equalise(window: NDArray[np.uint8]) -> NDArray[np.float32]:
    """CLAHE with the window as its one tile: overlapping windows adapt it to each place."""
    counts = cv2.calcHist([window], [0], None, [256], [0, 256]).ravel()
    below = np.minimum(counts, CLIP_LIMIT * window.size).cumsum()
    below += (window.size - below[-1]) * _EVEN  # what was clipped is shared by all bins
    return cv2.LUT(window, below * np.float32(255 / window.size))


def diffuse(image: NDArray[np.float32]) -> None:
    """In place, with conductance 1 / (1 + (step / EDGE)²) and no flow across the border."""
    rows, columns = image.shape
    rightwards = np.zeros(image.size + 1, np.float32)
    downwards = np.zeros(image.size + columns, np.float32)
    _diffuse(image.reshape(rows * columns), columns, rightwards, downwards)


@kernel
def _diffuse(pixels: NDArray, columns: int, left: NDArray, above: NDArray) -> None:
    """`left` and `above` hold the flow through that side of each pixel."""
    right, below = left[1:], above[columns:]
    for _ in range(ITERATIONS):
        _flow(pixels, pixels[1:], right)
        _flow(pixels, pixels[columns:], below)
        for start in range(0, pixels.size, columns):
            left[start] = 0
        for i in range(pixels.size):
            pixels[i] += (right[i] - left[i]) + (below[i] - above[i])


@kernel
def _flow(pixels: NDArray, neighbours: NDArray, out: NDArray) -> None:
    for i in range(neighbours.size):
        step = neighbours[i] - pixels[i]
        out[i] = np.float32(RATE * EDGE**2) * step / (np.float32(EDGE**2) + step * step)
