"""What is known about a disc, whichever method found it."""

from dataclasses import dataclass
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.outcomes import Declined

SMALLEST = 16  # pixels across the disc, at which its widest vessels are about one


@dataclass(frozen=True)
class Disc:
    """Plain JSON values, in pixels of the upright photograph."""

    x: float
    y: float
    diameter: float  # of the circle with the outline's area on the retina, measured along x
    outline: list[list[float]]  # a polygon of x, y
    confidence: float | None = None  # 0..1, that this is the disc
    gradability: float | None = None  # 0..1, that the photograph is good enough around it
    eye: Literal["left", "right"] | None = None

    @classmethod
    def from_outline(cls, outline: NDArray, aspect: float) -> Self:
        """`outline` is (n, 2); `aspect` is the field's."""
        moments = cv2.moments(outline.astype(np.float32))
        area = moments["m00"]
        diameter = 2 * float(np.sqrt(area / aspect / np.pi))
        points = outline.astype(float).round(2).tolist()
        return cls(moments["m10"] / area, moments["m01"] / area, diameter, points)

    @classmethod
    def circle(cls, x: float, y: float, diameter: float, aspect: float) -> Self:
        """A disc placed by a person."""
        angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        outline = (x, y) + diameter / 2 * np.column_stack([np.cos(angles), aspect * np.sin(angles)])
        return cls(x, y, diameter, outline.round(2).tolist())

    def require_size(self) -> None:
        if self.diameter < SMALLEST:
            raise Declined(f"too small to grade: the disc is under {SMALLEST} pixels across")

    def mask(self, width: int, height: int) -> NDArray[np.bool_]:
        """The disc within a whole photograph of this size."""
        return enclosed(np.array(self.outline), width, height)


def enclosed(outline: NDArray, width: int, height: int) -> NDArray[np.bool_]:
    """The pixels whose centres lie inside a roughly round (n, 2) polygon."""
    # fillPoly also paints the pixels that the boundary crosses: nearly half a pixel all round.
    outward = outline - outline.mean(axis=0)
    inset = outline - 0.45 * outward / np.linalg.norm(outward, axis=1, keepdims=True).clip(min=1)
    points = np.round(inset * 16).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 1, shift=4).view(bool)
