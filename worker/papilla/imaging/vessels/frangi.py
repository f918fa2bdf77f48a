"""Frangi's vesselness of dark ridges, each scale on a grid half as fine as the last."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.compiled import kernel

SIGMA = 2.0  # pixels of a scale's own grid: 2, 4, 8 and 16 of the window's
# Frangi's c for each scale, in grey levels. Wide scales ask for more, or they would widen thin
# vessels. It is fixed: taken from each window, it would turn an empty one into noise.
CONTRASTS = (15.0, 17.0, 24.0, 34.0)
BETA = 0.5
REACH = 6  # of the blur, to either side
# Linear interpolation halves by block means, which leaves a variance of SIGMA² / 4 + 1 / 16.
_FIRST_BLUR, _FURTHER_BLUR = (
    cv2.getGaussianKernel(2 * REACH + 1, sigma, cv2.CV_32F).ravel()
    for sigma in (SIGMA, (0.75 * SIGMA**2 - 1 / 16) ** 0.5)
)


def vesselness(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """The greatest over the scales, 0..1. The image's sides are multiples of 8."""
    return _from_scale(image, _FIRST_BLUR, CONTRASTS)


def _from_scale(image: NDArray, blur: NDArray, contrasts: tuple[float, ...]) -> NDArray[np.float32]:
    rows, columns = image.shape
    padded = cv2.copyMakeBorder(image, *[REACH + 1] * 4, cv2.BORDER_REFLECT)
    spare = np.empty(padded.size - 2 * REACH * padded.shape[1], np.float32)
    _convolve(padded.ravel(), blur, padded.shape[1], spare)
    _convolve(spare, blur, 1, padded.ravel()[: -2 * REACH * (padded.shape[1] + 1)])
    # The smoothed image is now in the upper left corner, with a border of one pixel.
    response = np.empty(image.shape, np.float32)
    _ridges(padded, (SIGMA**2 / contrasts[0]) ** 2 / 2, response)
    if len(contrasts) > 1:
        halved = cv2.resize(padded[1 : rows + 1, 1 : columns + 1], None, fx=0.5, fy=0.5)
        wider = _from_scale(halved, _FURTHER_BLUR, contrasts[1:])
        cv2.max(response, cv2.resize(wider, None, fx=2, fy=2), response)
    return response


@kernel
def _convolve(pixels: NDArray, weights: NDArray, step: int, out: NDArray) -> None:
    for i in range(out.size):
        total = np.float32(0)
        for k in range(2 * REACH + 1):
            total += weights[k] * pixels[np.uintp(i + k * step)]  # a signed index could wrap
        out[i] = total


@kernel
def _ridges(padded: NDArray, sensitivity: float, out: NDArray) -> None:
    half, two, gain = np.float32(0.5), np.float32(2), np.float32(sensitivity)
    for row in range(out.shape[0]):
        up, middle, down, result = padded[row], padded[row + 1], padded[row + 2], out[row]
        for i in range(result.size):
            xx = middle[i] + middle[i + 2] - two * middle[i + 1]
            yy = up[i + 1] + down[i + 1] - two * middle[i + 1]
            xy = (up[i] + down[i + 2] - up[i + 2] - down[i]) * half * half
            mean, skew = (xx + yy) * half, (xx - yy) * half
            spread = np.sqrt(skew * skew + xy * xy)
            across, along = mean + spread, mean - spread
            ratio = along / across
            tubular = _decay(ratio * ratio * np.float32(0.5 / BETA**2))
            strong = np.float32(1) - _decay(gain * (across * across + along * along))
            result[i] = tubular * strong if mean > 0 else np.float32(0)


@kernel
def _decay(x: np.float32) -> np.float32:
    """exp(-x) to within 0.005, as (1 - x / 64) ** 64: a call to exp would not vectorise."""
    power = np.float32(1) - min(x, np.float32(16)) * np.float32(1 / 64)
    for _ in range(6):
        power *= power
    return power
