"""The hybrid localisation method (HLM): the disc is where the vessels come from."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.laplace import fill
from papilla.imaging.outcomes import Declined
from papilla.imaging.ridges import log_level, ridge_depth

DISC = 48  # pixels across an ordinary disc, in the image that HLM is given
VESSEL_WIDTHS = (2.5, 4.5)
FAINTEST = 0.012  # ridge depth below which nothing counts as a vessel
VESSEL_SHARE = 0.12  # of the field, at most
PIECE = 12  # vessels are cut into pieces this long at most, and a line is fitted to each
COMPLETE = 0.5  # the share of the vessels that a complete network holds in one piece
GRID = 4  # pixels between the places that are voted on
TOL = 0.25
REACH = 1.5
BRIGHT = 1.0
POW = 1.0
NEAR = 0.25
FLOOR = 0.1


@dataclass(frozen=True)
class Location:
    x: float
    y: float
    complete: bool  # whether the network was complete, so that this is the parabolas' vertex


def locate(green, inside):
    depth = ridge_depth(log_level(green, inside), VESSEL_WIDTHS) * inside
    vessels = depth > max(FAINTEST, np.quantile(depth[inside], 1 - VESSEL_SHARE))
    centres, directions, weights = _fit_lines(vessels, depth)
    if len(weights) < 4:
        raise Declined("no vessels can be seen, so the disc cannot be found")
    _, labels = cv2.connectedComponents(vessels.view(np.uint8))
    mass = np.bincount(labels[vessels], depth[vessels])
    complete = bool(mass.max() >= COMPLETE * mass.sum())
    rows, columns = np.nonzero(inside[::GRID, ::GRID])
    places = GRID * np.column_stack([columns, rows]).astype(np.float32)
    votes = _votes(places, centres, directions, weights, 2 if complete else 1)
    votes *= _brightness(green, inside)[rows, columns]
    x, y = places[votes.argmax()]
    return Location(float(x), float(y), complete)


def _fit_lines(vessels, depth):
    cut = vessels.astype(np.uint8)
    cut[::PIECE] = cut[:, ::PIECE] = 0
    count, labels = cv2.connectedComponents(cut)
    y, x = np.nonzero(cut)
    piece, weight = labels[y, x] - 1, depth[y, x]
    mass = np.bincount(piece, weight, count - 1)
    mx, my, xx, yy, xy = (
        np.bincount(piece, weight * v, count - 1) / mass for v in (x, y, x * x, y * y, x * y)
    )
    xx, yy, xy = xx - mx * mx, yy - my * my, xy - mx * my
    angle = np.arctan2(2 * xy, xx - yy) / 2
    elongation = np.hypot(xx - yy, 2 * xy)
    keep = (elongation > 2) & (elongation > 0.4 * (xx + yy))
    return (
        np.column_stack([mx, my])[keep].astype(np.float32),
        np.column_stack([np.cos(angle), np.sin(angle)])[keep].astype(np.float32),
        (mass[keep] ** POW).astype(np.float32),
    )


def _votes(places, centres, directions, weights, power):
    dx, dy = centres[:, 0] - places[:, :1], centres[:, 1] - places[:, 1:]
    across = power * dx * directions[:, 1] - dy * directions[:, 0]
    slack = np.float32((NEAR * DISC) ** 2)
    miss = across**2 / (TOL**2 * ((power * dx) ** 2 + dy**2) + slack)
    support = 1 / ((1 + miss) ** 2 * (1 + (dx**2 + dy**2) / (REACH * DISC) ** 2))
    total = support @ weights
    above = (support * (dy < 0)) @ weights
    return np.sqrt((above + FLOOR * total) * (total - above + FLOOR * total))


def _brightness(green, inside):
    level = fill(np.log(green[::2, ::2].astype(np.float32) + 10), ~inside[::2, ::2])
    level = cv2.dilate(cv2.blur(level, (2, 2)), np.ones((3, 3)))[::2, ::2]
    spot = cv2.GaussianBlur(level, (0, 0), DISC / GRID / 5) - cv2.GaussianBlur(
        level, (0, 0), DISC / GRID * 0.8
    )
    return 1 + BRIGHT * np.maximum(spot / max(spot.max(), 1e-3), -0.3)
