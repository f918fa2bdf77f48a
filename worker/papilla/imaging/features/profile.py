"""The intensity along a horizontal line through the disc: flatter where the disc is swollen."""

import numpy as np
from numpy.typing import NDArray

NAMES = ("mean", "minimum", "maximum", "deviation")
EXTRA_NAMES = ("median", "steepest")


def measure(line: NDArray) -> dict[str, float]:
    """`line` holds two or more grey levels from 0 to 255; the results are from 0 to 1."""
    line = line / 255
    return {
        "mean": line.mean(),
        "minimum": line.min(),
        "maximum": line.max(),
        "deviation": line.std(),
        "median": float(np.median(line)),
        "steepest": np.abs(np.diff(line)).max(),
    }
