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
    padded = np.zeros((2, image.shape[0] + 2, image.shape[1] + 2), np.float32)
    padded[0, 1:-1, 1:-1] = image
    _diffuse(*padded.reshape(2, -1), padded.shape[2])
    return padded[ITERATIONS % 2, 1:-1, 1:-1]


@kernel
def _diffuse(pixels: NDArray, out: NDArray, stride: int) -> None:
    """Each iteration writes to the other of two flat images, which have a border of one pixel."""
    edge, rate = np.float32(EDGE**2), np.float32(RATE * EDGE**2)
    for _ in range(ITERATIONS):
        here, south, result = pixels[stride:], pixels[2 * stride :], out[stride:]
        for i in range(stride):
            pixels[i], south[south.size - stride + i] = here[i], here[south.size - stride + i]
        for i in range(0, south.size, stride):
            here[i], here[i + stride - 1] = here[i + 1], here[i + stride - 2]
        west, east = pixels[stride - 1 :], here[1:]
        for i in range(south.size):
            n, s = pixels[i] - here[i], south[i] - here[i]
            w, e = west[i] - here[i], east[i] - here[i]
            # Division is slow, so the four flows are brought over one denominator.
            dn, ds, dw, de = edge + n * n, edge + s * s, edge + w * w, edge + e * e
            flow = (n * ds + s * dn) * (dw * de) + (w * de + e * dw) * (dn * ds)
            result[i] = here[i] + rate * flow / ((dn * ds) * (dw * de))
        pixels, out = out, pixels
