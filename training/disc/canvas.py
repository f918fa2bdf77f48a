"""A training picture while it is being altered, and the random textures that alter it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.shape import enclosed

Plane = NDArray[Any]  # float32, though NumPy's stubs widen it at every Python float
TEXTURE_SIDE = 640


@dataclass
class Canvas:
    planes: Plane  # (3, side, side) RGB levels of 0..255
    retina: NDArray[np.bool_]
    rng: np.random.Generator

    @property
    def side(self) -> int:
        return len(self.retina)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def colour(self, red: float, green: float, blue: float, spread: float = 0.08) -> Plane:
        """A colour near this one, shaped to multiply planes."""
        varied = np.array([red, green, blue]) * np.exp(self.rng.normal(0, spread, 3))
        return varied.astype(np.float32)[:, None, None]

    def mean(self, where: NDArray[np.bool_]) -> Plane:
        """The mean colour; black of nothing."""
        levels = [cv2.mean(plane, where.view(np.uint8))[0] for plane in self.planes]
        return np.array(levels, np.float32)[:, None, None]

    def texture(self, grain: float) -> Plane:
        """Smooth noise of unit variance, whose features are about `grain` pixels in radius."""
        noise = _noise(round(2 * np.log2(min(max(grain, 0.35), 45))))
        top, left = self.rng.integers(TEXTURE_SIDE - self.side, size=2)
        return noise[top : top + self.side, left : left + self.side]

    def strands(self, grain: float) -> Plane:
        """Winding bands of 0..1, as the choroid's vessels are."""
        return np.exp(-5 * np.minimum(self.texture(grain) ** 2, 4))

    def offsets(self, centre: NDArray) -> tuple[Plane, Plane]:
        """Each pixel's x and y from a point; they broadcast to a plane."""
        ramp = np.arange(self.side, dtype=np.float32)
        return ramp[None] - float(centre[0]), ramp[:, None] - float(centre[1])

    def blob(self, centre: NDArray, radius: float) -> Plane:
        """Distance from a point: 1 on a random ellipse of about this radius."""
        x, y = self.offsets(centre)
        stretch, shear = self.between(0.75, 1.33), self.between(-0.4, 0.4)
        return np.sqrt((x * stretch + shear * y) ** 2 + (y / stretch) ** 2) / radius

    def anywhere(self) -> NDArray[np.float64]:
        return self.rng.uniform(0, self.side, 2)

    def paint(self, colour: Plane, opacity: Plane) -> None:
        self.planes += (colour - self.planes) * opacity

    def fill(self, outline: NDArray) -> Plane:
        """The share of each pixel that lies inside a polygon."""
        fine = enclosed(outline * 4 + 1.5, 4 * self.side, 4 * self.side).view(np.uint8) * 255
        for _ in range(2):
            fine = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return fine.astype(np.float32) / 255


def step(values: Plane, width: float) -> Plane:
    """Rises smoothly from 0 to 1 as `values` pass zero."""
    return 0.5 + 0.5 * np.tanh(values / width)


def blur(planes: Plane, sigma: float) -> Plane:
    return np.array(
        [cv2.GaussianBlur(plane, (int(2.5 * sigma) * 2 + 3,) * 2, sigma) for plane in planes]
    )


@cache
def _noise(half_octave: int) -> Plane:
    white = np.random.default_rng(half_octave + 10).standard_normal((TEXTURE_SIDE,) * 2, np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), 2 ** (half_octave / 2))
    return (smooth - smooth.mean()) / smooth.std()
