"""Shade correction: the region against an even background, at one contrast for every camera."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.region import REDUCTION, SIDE, coarse_mask, coarse_retina

WIDEST_VESSEL = 60  # pixels; also the side of the average filter
BUNDLE = 84  # pixels across vessels that run side by side
BACKGROUND, BRIGHTEST = 200, 215  # grey levels of the corrected region
VESSEL_DEPTH = 85  # grey levels from the background down to its darkest twentieth
LEAST_CONTRAST = 0.03  # of the background; a region with less is not stretched further
# Noise grows more slowly than the light does, and the finest vessels lie on the bright disc.
LIGHT_EXPONENT, DISC_GAIN = 0.7, 1.5
ARC, ARC_REACH = 80, 40  # pixels along, and to either side of, the disc's outline
ANGLES = 314  # about one for each coarse pixel of the outline
FLANK, FLANK_REACH = 0.7, 8  # of the greatest depth within that many pixels
_CENTRE = (SIDE / REDUCTION - 1) / 2


@dataclass(frozen=True)
class Shade:
    """Maps on the coarse grid. They depend on the whole region, never on a window."""

    gain: NDArray[np.float32]
    offset: NDArray[np.float32]
    depth: NDArray[np.float32]  # below the background, in vessel depths; less on a vessel's flanks

    def correct(
        self, green: NDArray[np.uint8], rows: slice
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """These rows of the corrected region, and of `depth`; outside the field both are even."""
        level, offset, depth = (_enlarge(m, rows) for m in (self.gain, self.offset, self.depth))
        level *= green[rows]
        level += offset
        return cv2.convertScaleAbs(np.clip(level, 0, BRIGHTEST, out=level)), depth


def estimate_shade(
    green: NDArray[np.uint8], valid: NDArray[np.bool_], disc_mask: NDArray[np.bool_]
) -> Shade:
    blocks, inside = coarse_retina(green, valid)
    sample = inside[::2, ::2] if inside[::2, ::2].any() else np.s_[:, :]
    smooth = cv2.GaussianBlur(blocks.astype(np.float32), (0, 0), 1)
    background = _background(smooth)
    disc = coarse_mask(disc_mask) / np.float32(255)

    light = np.float32(background[::2, ::2][sample].mean())
    gain = (1 + (DISC_GAIN - 1) * cv2.blur(disc, (9, 9))) / light
    gain *= cv2.pow(background / light, -LIGHT_EXPONENT)
    depth = (background - smooth) * gain
    usual, deep = np.percentile(depth[::2, ::2][sample], (50, 95)).astype(np.float32)
    scale = 1 / max(deep - usual, np.float32(LEAST_CONTRAST))
    depth = (depth - usual) * scale
    depth = (depth - _arcs(depth, disc)) * inside
    gain *= scale * VESSEL_DEPTH * inside
    deepest = cv2.dilate(depth, np.ones((2 * FLANK_REACH // REDUCTION + 1,) * 2))
    flank = np.maximum(FLANK * deepest - depth, 0)
    return Shade(gain, BACKGROUND - VESSEL_DEPTH * depth - gain * smooth, depth - flank)


def _background(smooth: NDArray[np.float32]) -> NDArray[np.float32]:
    """The average filter, on the region with its vessels closed.

    The plain average sinks into wide vessels, which hollows them, and spreads the bright disc
    outwards, which draws a dark ring around it. A closing does neither, so it is also the cap.
    """
    element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (BUNDLE // REDUCTION,) * 2)
    closed = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, element)
    average = cv2.blur(closed, (WIDEST_VESSEL // REDUCTION,) * 2)
    return np.maximum(np.minimum(average, closed), 1)


def _arcs(depth: NDArray[np.float32], disc: NDArray[np.float32]) -> NDArray[np.float32]:
    """The depth that follows the disc's outline: pigment and shadow, since vessels cross it."""
    reach, length = ARC_REACH // REDUCTION, ARC // REDUCTION | 1
    outline = _along_rays(disc, np.arange(_CENTRE)[None]).sum(axis=1) - 0.5
    band = _along_rays(depth, outline[:, None] + np.arange(-reach, reach + 1))
    band = cv2.blur(cv2.copyMakeBorder(band, length, length, 0, 0, cv2.BORDER_WRAP), (1, 5))
    arcs = cv2.morphologyEx(band, cv2.MORPH_OPEN, np.ones((length, 1), np.uint8))[length:]
    radius, ray = _polar_grid()
    across = radius - outline.take(ray.astype(np.intp), mode="wrap") + reach
    return cv2.remap(np.maximum(arcs, 0), across, ray, cv2.INTER_LINEAR)


def _along_rays(image: NDArray[np.float32], radii: NDArray) -> NDArray[np.float32]:
    """Samples at (ANGLES or 1, n) distances from the centre, a row for each ray."""
    angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)[:, None]
    x, y = ((_CENTRE + radii * turn(angles)).astype(np.float32) for turn in (np.cos, np.sin))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR)


@cache
def _polar_grid() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each coarse pixel's distance from the centre, and its ray."""
    y, x = np.indices((SIDE // REDUCTION,) * 2, np.float32) - _CENTRE
    return np.hypot(x, y), np.arctan2(y, x) / (2 * np.pi) % 1 * ANGLES


def _enlarge(blocks: NDArray[np.float32], rows: slice) -> NDArray[np.float32]:
    """Whole rows only, so that a pixel's value does not depend on which rows were asked for."""
    first = max(rows.start // REDUCTION - 1, 0)
    part = blocks[first : rows.stop // REDUCTION + 2]
    enlarged = cv2.resize(part, None, fx=REDUCTION, fy=REDUCTION)
    return enlarged[rows.start - first * REDUCTION : rows.stop - first * REDUCTION]
