"""The region in which new vessels are sought: the disc at one size, with its surroundings."""

import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.shape import Disc
from papilla.imaging.field import Field
from papilla.imaging.photograph import Photograph
from papilla.imaging.view import View

DISC_DIAMETER = 400
MARGIN = 60  # feeds the filters, and is not measured
SIDE = 2 * DISC_DIAMETER + 2 * MARGIN
GREEN = 1


def region_view(field: Field, disc: Disc) -> View:
    """Where the region lies in the photograph."""
    return field.view(disc.x, disc.y, disc.diameter * SIDE / DISC_DIAMETER, SIDE)


def cut_region(photograph: Photograph, field: Field, disc: Disc) -> NDArray[np.uint8]:
    """The region's green channel, (920, 920)."""
    return region_view(field, disc).sample(photograph, GREEN)


def region_mask(field: Field, disc: Disc) -> NDArray[np.bool_]:
    """The region's pixels that show retina."""
    return field.mask(region_view(field, disc))
