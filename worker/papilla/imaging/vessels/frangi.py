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
# Halving by block means leaves a variance of SIGMA² / 4 + 1 / 16 on the new grid.
_FIRST_BLUR = cv2.getGaussianKernel(13, SIGMA, cv2.CV_32F)
_FURTHER_BLUR = cv2.getGaussianKernel(13, (0.75 * SIGMA**2 - 1 / 16) ** 0.5, cv2.CV_32F)


def vesselness(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """The greatest over the scales, 0..1. The image's sides are multiples of 8."""
    return _from_scale(image, _FIRST_BLUR, CONTRASTS)


def _from_scale(image: NDArray, blur: NDArray, contrasts: tuple[float, ...]) -> NDArray[np.float32]:
    smooth = cv2.sepFilter2D(image, -1, blur, blur, borderType=cv2.BORDER_REFLECT)
    response = np.empty_like(smooth)
    padded = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REFLECT)
    _ridges(padded, np.float32((SIGMA**2 / contrasts[0]) ** 2 / 2), response)
    if len(contrasts) > 1:
        halved = cv2.resize(smooth, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        wider = _from_scale(halved, _FURTHER_BLUR, contrasts[1:])
        cv2.max(response, cv2.resize(wider, None, fx=2, fy=2), response)
    return response


@kernel
def _ridges(padded: NDArray, sensitivity: np.float32, out: NDArray) -> None:
    half, two = np.float32(0.5), np.float32(2)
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
            strong = np.float32(1) - _decay(sensitivity * (across * across + along * along))
            result[i] = tubular * strong if mean > 0 else np.float32(0)


@kernel
def _decay(x: np.float32) -> np.float32:
    """exp(-x) to within 0.005, as (1 - x / 64) ** 64: a call to exp would not vectorise."""
    power = np.float32(1) - min(x, np.float32(16)) * np.float32(1 / 64)
    for _ in range(6):
        power *= power
    return power
