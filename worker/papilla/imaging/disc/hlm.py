"""The hybrid localisation method (HLM): the disc is where the vessels come from.

Straight lines are fitted to short pieces of vessel. In a complete network they vote for the
vertex of the horizontal parabolas that they lie on; in a broken one, for the point where they
converge.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.outcomes import Declined
from papilla.imaging.ridges import log_level, ridge_depth

DISC = 48  # pixels across an ordinary disc, in the image that HLM is given
RIM = 3  # pixels left out, where the stop's shadow can look like a vessel
VESSEL_WIDTHS = (2.5, 4.5)
FAINTEST = 0.004  # the ridge depth below which nothing is a vessel
VESSEL_SHARE = 0.14  # of the field, at most
SHORTEST = 0.7 * DISC  # without one vessel this long, or a quarter of a tight crop, all is noise
COMPLETE = 0.3  # the share of all vessel that a complete network holds in one connected part
PIECE = 12  # pixels between the cuts that part vessels into nearly straight pieces

GRID = 4  # pixels between the places that are voted on
# A line supports a place in so far as it misses it by less than an angle plus a distance.
ANGLE, DISTANCE = 0.35, 0.2 * DISC
REACH = 2.5 * DISC  # the distance at which a line's vote is halved
ONE_SIDED = 0.02  # what vessels on one side count towards the other, for a disc at the edge
DULL = 0.03  # a spot that outshines its surround by less, in log intensity, gains less too


@dataclass(frozen=True)
class Location:
    x: float
    y: float
    complete: bool  # whether the network was complete, so that this is the parabolas' vertex


@dataclass(frozen=True)
class Lines:
    centres: NDArray[np.float32]  # (n, 2) as x, y
    angles: NDArray[np.float32]
    weights: NDArray[np.float32]


def locate(pixels: NDArray[np.uint8], inside: NDArray[np.bool_]) -> Location:
    """The disc in an RGB image whose retina is `inside`. Raises `Declined` without vessels."""
    inside = cv2.erode(inside.view(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8)).view(bool)
    if not inside.any():
        raise Declined("too little retina shows for the disc to be found")
    green = log_level(pixels[..., 1], inside)
    depth = ridge_depth(green, VESSEL_WIDTHS) * inside
    vessels = depth > max(FAINTEST, float(np.quantile(depth[inside], 1 - VESSEL_SHARE)))
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(vessels.view(np.uint8))
    lines = fit_lines(depth * vessels)
    rows, columns = np.nonzero(inside[::GRID, ::GRID])
    longest = np.hypot(boxes[1:, cv2.CC_STAT_WIDTH], boxes[1:, cv2.CC_STAT_HEIGHT]).max(initial=0)
    if longest < min(SHORTEST, len(inside) / 4) or len(lines.weights) < 2:
        raise Declined("no vessels can be seen, so the disc cannot be found")
    mass = np.bincount(parts[vessels], depth[vessels])
    complete = bool(mass.max() >= COMPLETE * mass.sum())
    places = GRID * np.column_stack([columns, rows]).astype(np.float32)
    # In batches that stay in the processor's cache.
    batches = np.array_split(places, 1 + len(places) * len(lines.weights) // 16384)
    tally = np.concatenate([votes(batch, lines, parabolic=complete) for batch in batches])
    brightness = _bright_spots((green + log_level(pixels[..., 0], inside)) / 2)[rows, columns]
    x, y = places[
        np.argmax(tally * np.exp(np.maximum(brightness, 0) / max(brightness.max(), DULL)))
    ]
    return Location(float(x), float(y), complete)


def fit_lines(depth: NDArray[np.float32]) -> Lines:
    """The principal axis of each elongated piece of vessel; `depth` is zero off the vessels."""
    cut = (depth > 0).view(np.uint8)
    cut[::PIECE] = cut[:, ::PIECE] = 0
    y, x = np.nonzero(cut)
    piece, weight = cv2.connectedComponents(cut)[1][y, x].astype(int) - 1, depth[y, x]
    mass = np.bincount(piece, weight)

    def mean(values: NDArray) -> NDArray:
        return np.bincount(piece, weight * values) / mass

    centres = np.column_stack([mean(x), mean(y)])
    dx, dy = x - centres[piece, 0], y - centres[piece, 1]
    xx, yy, xy = mean(dx * dx), mean(dy * dy), mean(dx * dy)
    elongated = np.hypot(xx - yy, 2 * xy) > np.maximum(2, 0.4 * (xx + yy))
    # The root keeps one dark vein from outvoting all the others.
    fitted = centres, np.arctan2(2 * xy, xx - yy) / 2, np.sqrt(mass)
    return Lines(*(values[elongated].astype(np.float32) for values in fitted))


def votes(places: NDArray[np.float32], lines: Lines, parabolic: bool) -> NDArray[np.float32]:
    """How well the lines agree that each of the (n, 2) places is their vertex or meeting point."""
    dx, dy = lines.centres[:, 0] - places[:, :1], lines.centres[:, 1] - places[:, 1:]
    # At (dx, dy) from its vertex, a horizontal parabola of any width runs along (2 dx, dy).
    run = 2 * dx if parabolic else dx
    miss = (run * np.sin(lines.angles) - dy * np.cos(lines.angles)) ** 2
    miss /= ANGLE**2 * (run**2 + dy**2) + DISTANCE**2
    support = lines.weights / ((1 + miss) ** 2 * (1 + (dx**2 + dy**2) / REACH**2))
    total, above = support.sum(axis=1), (support * (dy < 0)).sum(axis=1)
    # One straight vessel supports every place along it. The disc has vessels above and below
    # it, which come from several directions.
    both_sides = (above + ONE_SIDED * total) * (total - above + ONE_SIDED * total)
    aligned = np.hypot(support @ np.cos(2 * lines.angles), support @ np.sin(2 * lines.angles))
    return np.sqrt(both_sides * np.maximum(1 - (aligned / total) ** 2, 0))


def _bright_spots(level: NDArray[np.float32]) -> NDArray[np.float32]:
    """On the grid: by how much a disc-sized spot, without its vessels, outshines its surround."""
    closed = cv2.morphologyEx(level, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    coarse = cv2.blur(closed, (GRID + 1, GRID + 1))[::GRID, ::GRID]
    spot, surround = (cv2.GaussianBlur(coarse, (0, 0), s * DISC / GRID) for s in (0.2, 0.6))
    return spot - surround
