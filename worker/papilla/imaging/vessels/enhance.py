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
    return diffuse(equalise(window))


def equalise(window: NDArray[np.uint8]) -> NDArray[np.float32]:
    """CLAHE with the window as its one tile: overlapping windows adapt it to each place."""
    counts = cv2.calcHist([window], [0], None, [256], [0, 256]).ravel()
    below = np.minimum(counts, CLIP_LIMIT * window.size).cumsum()
    below += (window.size - below[-1]) * _EVEN  # what was clipped is shared by all bins
    return cv2.LUT(window, below * np.float32(255 / window.size))


def diffuse(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """With conductance 1 / (1 + (step / EDGE)²), and no flow across the border."""
    pixels = cv2.copyMakeBorder(image, 0, 1, 0, 0, cv2.BORDER_REPLICATE)
    _diffuse(pixels.ravel(), image.shape[1], *np.zeros((2, pixels.size), np.float32))
    return pixels[:-1]


@kernel
def _diffuse(pixels: NDArray, columns: int, left: NDArray, above: NDArray) -> None:
    """`left` and `above` are room for the flow through that side of each pixel."""
    size = pixels.size - columns
    right, below = left[1:], above[columns:]
    for _ in range(ITERATIONS):
        for i in range(size, pixels.size):
            pixels[i] = pixels[i - columns]
        _flows(pixels, pixels[1:], pixels[columns:], right, below)
        for start in range(0, size + 1, columns):
            left[start] = 0
        for i in range(size):
            pixels[i] += (right[i] - left[i]) + (below[i] - above[i])


@kernel
def _flows(here: NDArray, east: NDArray, south: NDArray, right: NDArray, below: NDArray) -> None:
    edge = np.float32(EDGE**2)
    for i in range(south.size):
        x, y = east[i] - here[i], south[i] - here[i]
        across, down = edge + x * x, edge + y * y
        shared = np.float32(RATE) * edge / (across * down)  # division is slow: one serves both
        right[i], below[i] = x * down * shared, y * across * shared
