"""The disc's margin, unrolled into a strip, in which the refiner corrects an outline.

Each column is a ray from the centre, scaled so that the outline runs straight along the strip.
Every part of the margin then looks alike, and a few experts' masks teach much more.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.maps import directions, smooth_outline

RAYS = 128
OVERLAP = 16  # rays repeated at each end, so that the strip has no seam
ROWS = 64
INNER, OUTER = 0.4, 1.5  # the strip's extent, as multiples of the outline's radius
SHAPE = ROWS, RAYS + 2 * OVERLAP
# Starting from the vertical makes a mirrored disc's strip the mirrored strip.
ANGLES = np.pi / 2 + (np.arange(-OVERLAP, RAYS + OVERLAP) + 0.5) * 2 * np.pi / RAYS


@dataclass(frozen=True)
class Strip:
    """The refiner's map of a strip has half its rows and columns."""

    centre: NDArray[np.float64]
    radii: NDArray[np.float64]  # of the outline, at `ANGLES`

    @classmethod
    def along(cls, outline: NDArray, centre: NDArray) -> Self:
        """`outline` is (n, 2), and goes once round `centre`."""
        x, y = (outline - centre).T
        return cls(centre, np.interp(ANGLES, np.arctan2(y, x), np.hypot(x, y), period=2 * np.pi))

    def unroll(
        self, pixels: NDArray[np.uint8], retina: NDArray[np.bool_]
    ) -> tuple[NDArray, NDArray[np.bool_]]:
        """The strip's pixels and its part of the field, from those of a crop."""
        multiples = INNER + (np.arange(ROWS) + 0.5) * (OUTER - INNER) / ROWS
        rays = directions(ANGLES) * self.radii[:, None]
        points = (self.centre + multiples[:, None, None] * rays).astype(np.float32)
        unrolled, seen = (
            cv2.remap(image, points, None, order, None, cv2.BORDER_REPLICATE)
            for image, order in ((pixels, cv2.INTER_LINEAR), (retina.view("u1"), cv2.INTER_NEAREST))
        )
        return unrolled, seen.view(bool)

    def fill(self, outline: NDArray) -> NDArray[np.float64]:
        """The map of another outline: the share of each cell that lies inside it."""
        multiples = _paired(self.along(outline, self.centre).radii / self.radii)
        depth = (multiples - INNER) / (OUTER - INNER) * (ROWS // 2)
        return np.clip(depth - np.arange(ROWS // 2)[:, None], 0, 1)

    def trace(self, inside: NDArray) -> NDArray[np.float64]:
        """The outline in a map of probabilities: the inverse of `fill`."""
        radii = _paired(self.radii) * (INNER + (OUTER - INNER) * inside.mean(axis=0))
        once = slice(OVERLAP // 2, -OVERLAP // 2)
        return smooth_outline(self.centre, radii[once], first=_paired(ANGLES)[once][0])


def _paired(values: NDArray) -> NDArray:
    return (values[::2] + values[1::2]) / 2
