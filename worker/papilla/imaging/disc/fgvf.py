"""Factorised gradient vector flow (FGVF): a level set driven by local spectral histograms.

Equation numbers are the edema paper's. The level set `phi` is positive inside the contour.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

DATA_WEIGHT = 50  # tau, equation 1
REGULARITY = 1.5  # upsilon, equation 1
EPSILON = 0.5  # the width of the smoothed Heaviside step
CONVERGED = 0.05  # pixels by which a contour that has settled may still move, along x and y
TIME_STEP = 0.1  # times REGULARITY, it must stay under 1/4 for diffusion to be stable
ROUNDS_PER_CHECK = 10  # the representative features are renewed as often
MOST_ROUNDS = 600

BINS = 11
WINDOW = 7  # pixels across the neighbourhood of a local histogram
LAPLACIAN_SIGMAS = (1, 2)
GABOR_SIGMAS = (1.5, 2.5)
GABOR_ANGLES = np.radians([0, 45, 90, 135])
# The inner product of histograms that are accumulated from both ends. It makes near bins alike;
# plain histograms fit every threshold about equally well, and the contour leaks.
LIKENESS = BINS - np.abs(np.subtract.outer(np.arange(BINS), np.arange(BINS)))


def evolve(
    image: NDArray[np.float32], inside: NDArray[np.bool_], radius: float
) -> NDArray[np.bool_]:
    """What the contour encloses when it settles, from a circle at the centre of a square image.

    Pixels that are not `inside` the field belong to neither region.
    """
    bins = spectral_bins(image, inside)
    offsets = np.indices(image.shape, np.float32) - (len(image) - 1) / 2
    phi = np.float32(radius) - np.hypot(*offsets)
    enclosed = phi > 0
    for _ in range(MOST_ROUNDS // ROUNDS_PER_CHECK):
        if not (enclosed & inside).any() or not (~enclosed & inside).any():
            break
        push = np.where(inside, force(bins, enclosed & inside, ~enclosed & inside), -1)
        push *= DATA_WEIGHT * EPSILON / np.pi
        for _ in range(ROUNDS_PER_CHECK):  # equation 8
            phi += TIME_STEP * (push / (EPSILON**2 + phi**2) + REGULARITY * _regularisation(phi))
        previous, enclosed = enclosed, phi > 0
        if converged(previous, enclosed):
            break
    return enclosed & inside


def spectral_bins(image: NDArray[np.float32], inside: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """(11, rows, columns): the histogram bin of each pixel in each band of the filter bank."""
    laplacians = [cv2.Laplacian(cv2.GaussianBlur(image, (0, 0), s), -1) for s in LAPLACIAN_SIGMAS]
    gabors = [cv2.filter2D(image, -1, _gabor(s, a)) for s in GABOR_SIGMAS for a in GABOR_ANGLES]
    bands = np.array([image, *laplacians, *gabors])
    ends = np.percentile(bands[:, inside][:, ::3], (1, 99), axis=1).astype(np.float32)
    low, high = ends[..., None, None]
    return np.clip((bands - low) * BINS / np.maximum(high - low, 1e-3), 0, BINS - 1).astype(
        np.uint8
    )


def force(
    bins: NDArray[np.uint8], disc: NDArray[np.bool_], background: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The disc's weight less the background's at each pixel (equation 5), from about -1 to 1.

    That is linear in the pixel's local histograms, so it is a window's mean of one table per
    band, and the feature matrix is never built.
    """
    shares = [_window_mean(region.astype(np.float32)).ravel() for region in (disc, background)]
    representative = np.array(
        [[np.bincount(band.ravel(), s, BINS) / s.sum() for band in bins] for s in shares]
    )
    dual = representative @ LIKENESS
    inverse = np.linalg.pinv(np.tensordot(dual, representative, ((1, 2), (1, 2))))
    tables = np.zeros((len(bins), 256), np.float32)
    tables[:, :BINS] = np.tensordot(inverse[0] - inverse[1], dual, 1)
    looked_up = [cv2.LUT(band, table) for band, table in zip(bins, tables, strict=True)]
    return _window_mean(np.sum(looked_up, axis=0))


def converged(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> bool:
    """Whether the contour's mean movement along both x and y is under the paper's threshold."""
    swept = np.count_nonzero(before != after)
    # The contour crosses each row and each column that it spans twice.
    return all(swept < CONVERGED * 2 * after.any(axis=axis).sum() for axis in (0, 1))


def _window_mean(image: NDArray) -> NDArray:
    return cv2.blur(image, (WINDOW, WINDOW))


def _gabor(sigma: float, angle: float) -> NDArray:
    size = 4 * round(sigma) + 1
    kernel = cv2.getGaborKernel((size, size), sigma, angle, 4 * sigma, 1, 0)
    return kernel - kernel.mean()


def _regularisation(phi: NDArray) -> NDArray:
    """The descent of equation 7, which keeps `phi` near a distance: Laplacian less curvature."""
    normal_x, normal_y = _slope(phi, 1, 0), _slope(phi, 0, 1)
    length = np.sqrt(normal_x**2 + normal_y**2) + 1e-6
    return (
        cv2.Laplacian(phi, -1) - _slope(normal_x / length, 1, 0) - _slope(normal_y / length, 0, 1)
    )


def _slope(image: NDArray, dx: int, dy: int) -> NDArray:
    return cv2.Sobel(image, -1, dx, dy, ksize=1, scale=0.5)
