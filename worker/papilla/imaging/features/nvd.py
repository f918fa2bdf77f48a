"""The 1,248 features of new vessels on the disc."""

import numpy as np
from numpy.typing import NDArray

from papilla.imaging.features import amfm
from papilla.imaging.features.fractal import fractal_dimensions
from papilla.imaging.features.granulometry import granulometry
from papilla.imaging.features.morphology import RADII, grey_morphology
from papilla.imaging.outcomes import Declined
from papilla.imaging.vessels.region import MEASURED, without_rim

FEWEST_PIXELS = 2000  # about one thin vessel across the disc

NAMES = (
    *(
        f"amfm_{combination.replace('+', '_')}_{estimate}_{index:02}"
        for combination in amfm.COMBINATIONS
        for estimate in amfm.ESTIMATES
        for index in range(1, amfm.BINS + 1)
    ),
    *(f"{family}_r{r:02}" for family in ("granulometry", "morphology", "fractal") for r in RADII),
)


def measure(
    green: NDArray[np.uint8], valid: NDArray[np.bool_], vessels: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The features of a region, in the order of `NAMES`. Raises `Declined` without vessels."""
    measured = np.zeros_like(vessels)
    measured[MEASURED] = vessels[MEASURED] & valid[MEASURED]
    if np.count_nonzero(measured) < FEWEST_PIXELS:
        raise Declined("too few vessels can be seen around the disc to measure them")
    green = without_rim(green, valid)
    widths, layers = granulometry(measured[MEASURED])
    families = (
        # Roots steady the variance of nearly empty bins, which standardising would magnify.
        np.sqrt(amfm.histograms(green, measured)).ravel(),
        widths,
        grey_morphology(green, measured),
        fractal_dimensions(layers, len(measured[MEASURED])),
    )
    return np.concatenate(families, dtype=np.float32)
