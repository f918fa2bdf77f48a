"""Whether there is light and detail enough around the disc to grade it.

Detail is judged by the vessels, never by the disc's margin, which swelling blurs in a perfectly
good photograph.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

# Both limits lie just under the worst training photograph whose disc could be outlined.
DIMMEST = 25  # level of the brightest channel, of 255
FAINTEST = 0.0015  # contrast of the clearest vessels
VESSEL_SCALE = 1.2  # pixels, where the disc is about 60 across


@dataclass(frozen=True)
class Quality:
    """Each measure is a multiple of the least that can be graded."""

    light: float
    detail: float

    @property
    def gradability(self) -> float:
        """0..1; one half at the limit."""
        worst = min(self.light, self.detail)
        return worst / (1 + worst)


def assess(pixels: NDArray[np.uint8], retina: NDArray[np.bool_]) -> Quality:
    """`pixels` is an RGB view about two discs wide, and `retina` marks what lies in the field."""
    # The filters below see false lines along the field's rim and the view's own edge.
    inner = cv2.erode(retina.view(np.uint8), np.ones((15, 15), np.uint8), borderValue=0).view(bool)
    if not inner.any():
        return Quality(0.0, 0.0)
    light = max(cv2.mean(pixels, retina.view(np.uint8)))
    green = pixels[..., 1].astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), n * VESSEL_SCALE) for n in (1, 2))
    # The difference holds what a blur takes away; its Hessian's larger eigenvalue marks dark lines.
    xx, xy, yy = (cv2.Sobel(fine - coarse, -1, n, 2 - n, scale=0.25) for n in (2, 1, 0))
    valleys = ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))[inner]
    valleys /= np.maximum(coarse[inner], np.median(coarse[inner])) + 10
    # Noise raises every pixel's response, and vessels only that of a few.
    usual, clearest = np.quantile(valleys, [0.6, 0.98])
    return Quality(light / DIMMEST, max(float(clearest - 2 * usual), 0) / FAINTEST)
