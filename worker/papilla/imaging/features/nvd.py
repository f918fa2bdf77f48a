"""The 1,248 features of new vessels on the disc."""

import numpy as np
from numpy.typing import NDArray

from papilla.imaging.features import amfm
from papilla.imaging.features.morphology import RADII, openings
from papilla.imaging.outcomes import Declined

NAMES = (
    *(
        f"amfm_{c.replace('+', '')}_{e}_{b:02}"
        for c in amfm.COMBINATIONS
        for e in ("amplitude", "frequency", "angle")
        for b in range(32)
    ),
    *(f"{family}_r{r:02}" for family in ("granulometry", "morphology", "fractal") for r in RADII),
)


def measure(
    green: NDArray[np.uint8], valid: NDArray[np.bool_], vessels: NDArray[np.bool_]
) -> NDArray[np.float32]:
    if vessels.sum() < 1000:
        raise Declined("no vessels can be seen around the disc")
    parts = []
    for combination in amfm.COMBINATIONS:
        for values, top in zip(
            amfm.maps(green, valid, combination), (0.05, np.pi, np.pi), strict=True
        ):
            parts.append(np.histogram(values[vessels], 32, (0, top))[0] / vessels.sum())
    sizes = np.array([1 - kept.sum() / vessels.sum() for kept in openings(vessels.view(np.uint8))])
    grey = [(~green - kept)[vessels].mean() for kept in openings(~green)]
    return np.concatenate([*parts, sizes, grey, np.diff(sizes, prepend=0)]).astype(np.float32)
