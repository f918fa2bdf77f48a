"""Faint thin vessels, which stand out from the grain only when averaged along their length."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Lengths are pixels of a grid half as fine as the region's.
BLUR = 0.7
ANGLES = np.arange(12, dtype=np.float32) * np.float32(np.pi / 12)
REACH, SIDESTEP = 9, 4  # along a line either way, and from it to the lines beside it
DARKER_SIDE = 0.75  # its weight; at 0.5 a step would pass for a line half as deep
STEPS = 6  # to a grey level; a line's sum must fit in 16 bits

NEIGHBOURHOOD = 19  # samples across the square that gives the grain, one every 4 pixels
LOCAL = 0.75  # the rest is the region's grain, so that a dense net of vessels cannot hide itself
LEAST_GRAIN = 0.15  # of the photograph's grey levels, or a smooth one's contours would be lines

DISC_FAVOUR = 0.35  # the grain counts for less on the disc, where the finest vessels lie
GRAIN_WEIGHT = 0.05  # the depth that is lost to each grey level of grain

# A line's strength is its contrast in multiples of the grain.
PLAIN_LINE, LINE_WEIGHT = 1.4, 0.55  # the depth that it gains for each multiple beyond PLAIN_LINE
STRONGEST, CREST = 7, 5  # the most, less beside a crest in a square this wide, or lines would swell
EDGE_BAND = 21  # coarse pixels across the disc's outline,
EDGE_DOUBT = 0.8  # where a line that follows the outline loses this much of its strength


def line_depth(
    image: NDArray[np.float32], gain: NDArray, inside: NDArray[np.bool_], disc: NDArray
) -> NDArray[np.float32]:
    """The depth that a pixel gains for lying on a line, less what the grain could give it.

    The other maps are on the coarse grid: the image's grey levels to one of the photograph's,
    the retina, and the disc, 0..1.
    """
    contrast, angle = strongest_lines(cv2.GaussianBlur(image, (0, 0), BLUR))
    band = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (EDGE_BAND, EDGE_BAND))
    edge = cv2.blur(cv2.morphologyEx(disc, cv2.MORPH_GRADIENT, band), (5, 5))
    favour = 1 + DISC_FAVOUR * cv2.blur(disc, (9, 9))
    samples = _grain(contrast[::4, ::4], gain[::2, ::2], inside[::2, ::2]) / favour[::2, ::2]
    grain, doubt, retina = (
        cv2.resize(blocks.astype(np.float32), image.shape)
        for blocks in (samples, EDGE_DOUBT * edge, inside)
    )
    x = np.arange(len(image), dtype=np.float32) - (len(image) - 1) / 2
    circling = np.square(np.sin(np.arctan2(x[:, None], x) - angle))
    crest = cv2.dilate(contrast, np.ones((CREST, CREST)))
    most = STRONGEST * np.square(contrast / (crest + 1e-3))
    strength = np.minimum(contrast / grain, most) * (1 - doubt * circling)
    return retina * (LINE_WEIGHT * (strength - PLAIN_LINE).clip(0) - GRAIN_WEIGHT * grain)


def strongest_lines(image: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The best line through each pixel: how much darker it is than those beside it, and its angle.

    Both are 0 where no line is darker.
    """
    padded = np.pad((image.clip(0, 255) * STEPS).astype(np.int16), REACH + SIDESTEP, "edge")
    best, chosen = np.zeros(image.shape, np.int16), np.zeros(image.shape, np.uint8)
    for index, (down, right) in enumerate(zip(np.sin(ANGLES), np.cos(ANGLES), strict=True)):
        sums = np.zeros(np.add(image.shape, 2 * SIDESTEP), np.int16)
        for step in range(-REACH, REACH + 1):
            sums += _shifted(padded, REACH, step * down, step * right)
        one, line, other = (
            _shifted(sums, SIDESTEP, step * right, -step * down)
            for step in (-SIDESTEP, 0, SIDESTEP)
        )
        darker, lighter = cv2.min(one, other), cv2.max(one, other)
        contrast = cv2.addWeighted(darker, DARKER_SIDE, lighter, 1 - DARKER_SIDE, 0) - line
        cv2.max(chosen, (contrast > best) * np.uint8(index), chosen)
        cv2.max(best, contrast, best)
    return best * np.float32(1 / (STEPS * (2 * REACH + 1))), chosen * ANGLES[1]


def _grain(contrast: NDArray, gain: NDArray, inside: NDArray[np.bool_]) -> NDArray:
    """The contrast that lines have by chance: its median around each sample."""
    overall = float(np.median(contrast[inside])) if inside.any() else 0.0
    samples = cv2.convertScaleAbs(np.where(inside, contrast, overall), alpha=STEPS)
    local = cv2.medianBlur(samples, NEIGHBOURHOOD) / STEPS
    return np.hypot(LOCAL * local + (1 - LOCAL) * overall, LEAST_GRAIN * gain + 1 / STEPS)


def _shifted(padded: NDArray, margin: int, down: float, right: float) -> NDArray:
    """What lies inside the margin, moved by the nearest whole numbers of pixels."""
    top, left = margin + round(down), margin + round(right)
    rows, columns = (side - 2 * margin for side in padded.shape)
    return padded[top : top + rows, left : left + columns]
