"""The field: the part of a photograph that shows retina."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.outcomes import Declined
from papilla.imaging.photograph import Photograph
from papilla.imaging.view import View


@dataclass(frozen=True)
class Field:
    """Plain JSON values, in pixels of the upright photograph."""

    x: float
    y: float
    diameter: float  # of the camera's whole circle, along x; the longer side if no rim shows
    aspect: float  # pixels along y that cover as much retina as one along x; 1 unless squashed
    rimmed: bool  # whether the camera's whole field shows, with its rim; false for a crop
    outline: list[list[float]]  # a convex polygon of x, y around the usable pixels

    def view(self, x: float, y: float, width: float, side: int) -> View:
        """A view `width` photograph pixels wide that is square on the retina."""
        return View(x, y, width, width * self.aspect, side)

    def mask(self, view: View) -> NDArray[np.bool_]:
        """The view's pixels that show retina."""
        return view.fill(self.outline)


def find_field(photograph: Photograph) -> Field:
    """Raises `Declined` where there is no field."""
    pixels = photograph.pixels(256 / max(photograph.width, photograph.height))
    lit = cv2.medianBlur(pixels.max(axis=2), 5) > 20
    if not lit.any():
        raise Declined("the photograph is blank")
    contours, _ = cv2.findContours(lit.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0]
    outline = (hull + 0.5) * photograph.width / lit.shape[1] - 0.5
    x, y = (outline.min(0) + outline.max(0)) / 2
    diameter = float(np.ptp(outline, axis=0).max())
    return Field(float(x), float(y), diameter, 1.0, bool(lit.mean() < 0.88), outline.tolist())
