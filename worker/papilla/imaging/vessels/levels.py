"""One window's segmentation at each level of enhancement, and the feedback that picks a level."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap, takewhile

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.enhance import enhance
from papilla.imaging.vessels.entropy import entropy_threshold
from papilla.imaging.vessels.frangi import vesselness

MOST_LEVELS = 4
# Frangi's measure fades where wide vessels cross, merge or shine along their middle. A pixel's
# depth below the background, beyond NEUTRAL_DEPTH, is added to it with this weight.
DEPTH_WEIGHT, NEUTRAL_DEPTH = 0.57, 0.3
# Of 255. Entropy would split even a window of noise, or the inside of a vessel that fills one.
LEAST_THRESHOLD, MOST_THRESHOLD = 70, 135


def segmentations(
    window: NDArray[np.uint8], depth: NDArray[np.float32]
) -> Iterator[NDArray[np.bool_]]:
    """The masks of a shade-corrected window at levels 1, 2 and so on, each made when asked for."""
    offset = -255 * DEPTH_WEIGHT * NEUTRAL_DEPTH
    for _ in range(MOST_LEVELS):
        enhanced = enhance(window)
        ridges = cv2.addWeighted(
            vesselness(enhanced), 255, depth, 255 * DEPTH_WEIGHT, offset, dtype=cv2.CV_8U
        )
        yield ridges > min(max(entropy_threshold(ridges), LEAST_THRESHOLD), MOST_THRESHOLD)
        window = cv2.convertScaleAbs(enhanced)


class Growth:
    """The pixels that one more level adds to a mask: the paper's equation 1."""

    def __init__(self, mask: NDArray[np.bool_], deeper: NDArray[np.bool_]) -> None:
        self._added = deeper > mask
        self.share = int(np.count_nonzero(self._added)) / mask.size

    @cached_property
    def largest_share(self) -> float:
        """Of the window, in the largest connected part."""
        _, parts = cv2.connectedComponents(self._added.view(np.uint8))
        return np.bincount(parts.compress(self._added.ravel())).max(initial=0) / parts.size


@dataclass(frozen=True)
class Feedback:
    """When a further level is kept, in shares of the window. The defaults are the paper's."""

    frac_lo: float = 0.05  # it adds enough to be worth having
    frac_up: float = 0.10  # and not so much that it is noise,
    frac_min: float = 0.01  # with this much in one piece

    def keeps(self, growth: Growth) -> bool:
        return (
            self.frac_lo <= growth.share <= self.frac_up and growth.largest_share >= self.frac_min
        )

    def level(self, growths: Iterable[Growth]) -> int:
        """The last level that is kept. No growth is asked for after the first that is not."""
        return 1 + sum(1 for _ in takewhile(self.keeps, growths))


def growths(masks: Iterable[NDArray[np.bool_]]) -> Iterator[Growth]:
    """From each level's mask to the next."""
    return starmap(Growth, pairwise(masks))
