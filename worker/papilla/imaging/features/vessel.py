"""Vessels: swelling hides stretches of them, so that the network falls into pieces."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.ridges import log_level, ridge_depth

WIDTHS = (2.5, 5.0)  # pixels of the region
DEPTH = 0.025  # in log intensity
SMALLEST = 6  # pixels; a smaller piece is noise
NAMES = ("vdi", "vdip", "largest_area", "mean_area", "deviation", "kurtosis")
EXTRA_NAMES = ("density", "disc_density", "skewness")


def measure(
    green: NDArray[np.uint8], inside: NDArray[np.bool_], disc: NDArray[np.bool_]
) -> dict[str, float]:
    """Areas are shares of the pixels `inside`, so that a region cut by the rim is comparable."""
    depth = ridge_depth(log_level(green, inside), WIDTHS)
    vessels = (depth > DEPTH) & inside
    pieces, on_disc = _piece_areas(vessels), _piece_areas(vessels & disc)
    area = np.count_nonzero(inside)
    values = depth[inside].astype(float)
    deviation = values.std()
    scores = (values - values.mean()) / max(deviation, 1e-4)
    squares = scores * scores
    return {
        "vdi": len(pieces),
        "vdip": len(on_disc),
        "largest_area": pieces.max(initial=0) / area,
        "mean_area": pieces.sum() / max(len(pieces), 1) / area,
        "deviation": deviation,
        "kurtosis": (squares * squares).mean(),
        "density": pieces.sum() / area,
        "disc_density": on_disc.sum() / max(np.count_nonzero(disc & inside), 1),
        "skewness": (squares * scores).mean(),
    }


def _piece_areas(vessels: NDArray[np.bool_]) -> NDArray[np.int32]:
    areas = cv2.connectedComponentsWithStats(vessels.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return areas[areas >= SMALLEST]
