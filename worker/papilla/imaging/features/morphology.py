"""Grey-level morphology: how much darker the vessels are than their openings, by radius."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

RADII = range(1, 33)


def openings(image: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    for radius in RADII:
        yield cv2.morphologyEx(image, cv2.MORPH_OPEN, np.ones((2 * radius + 1,) * 2, np.uint8))
