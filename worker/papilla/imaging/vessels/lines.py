"""Faint thin vessels, which stand out from the grain only when averaged along their length."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.compiled import kernel

# Lengths are pixels of a grid half as fine as the region's.
BLUR = 0.7
ANGLES = np.arange(12, dtype=np.float32) * np.float32(np.pi / 12)
REACH, SIDESTEP = 9, 4  # along a line either way, and from it to the lines beside it
DARKER_SIDE = 0.75  # its weight; at 0.5 a step would pass for a line half as deep
STEPS = 6  # to a grey level; a line's sum must fit in 16 bits
STRIP = 4096  # sums made at a time, so that they stay in the first-level cache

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
    margin = REACH + SIDESTEP
    levels = (image.clip(0, 255) * STEPS).astype(np.int16)
    padded = cv2.copyMakeBorder(levels, *[margin] * 4, cv2.BORDER_REPLICATE)
    stride = padded.shape[1]
    sums, best, chosen = np.zeros((3, padded.size), np.int16)
    steps = np.arange(-REACH, REACH + 1, dtype=np.float32)
    for index, (down, right) in enumerate(zip(np.sin(ANGLES), np.cos(ANGLES), strict=True)):
        along = (np.rint(steps * down) * stride + np.rint(steps * right)).astype(np.intp)
        aside = abs(round(SIDESTEP * right) * stride - round(SIDESTEP * down))
        _sum_along(padded.ravel(), along - along.min(), sums[along.max() : along.min()])
        _keep_best(sums, aside, index, best[aside:], chosen[aside:])
    best, chosen = (a.reshape(padded.shape)[margin:-margin, margin:-margin] for a in (best, chosen))
    return best * np.float32(1 / (STEPS * len(steps))), chosen * ANGLES[1]


@kernel
def _sum_along(pixels: NDArray, offsets: NDArray, sums: NDArray) -> None:
    for start in range(0, sums.size, STRIP):
        strip = sums[start : start + STRIP]
        for k in range(offsets.size):
            shifted = pixels[start + offsets[k] :]
            for i in range(strip.size):
                strip[i] = shifted[i] + (strip[i] if k else 0)


@kernel
def _keep_best(sums: NDArray, aside: int, index: int, best: NDArray, chosen: NDArray) -> None:
    """In a flat image, the lines to either side of a line are `aside` pixels from it."""
    line, other, weight = sums[aside:], sums[2 * aside :], np.float32(DARKER_SIDE)
    for i in range(other.size):
        darker, lighter = np.float32(min(sums[i], other[i])), np.float32(max(sums[i], other[i]))
        contrast = np.int16(np.rint(lighter + weight * (darker - lighter))) - line[i]
        chosen[i] = max(chosen[i], (contrast > best[i]) * index)
        best[i] = max(best[i], contrast)


def _grain(contrast: NDArray, gain: NDArray, inside: NDArray[np.bool_]) -> NDArray:
    """The contrast that lines have by chance: its median around each sample."""
    overall = float(np.median(contrast[inside])) if inside.any() else 0.0
    samples = cv2.convertScaleAbs(np.where(inside, contrast, overall), alpha=STEPS)
    local = cv2.medianBlur(samples, NEIGHBOURHOOD) / STEPS
    return np.hypot(LOCAL * local + (1 - LOCAL) * overall, LEAST_GRAIN * gain + 1 / STEPS)
