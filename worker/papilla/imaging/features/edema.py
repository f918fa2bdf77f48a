"""The edema paper's 27 features, and 13 usual others for its selection step to choose among."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.paper import REGION_SHARE
from papilla.imaging.disc.shape import Disc
from papilla.imaging.features import colour, glcm, profile, vessel
from papilla.imaging.field import Field
from papilla.imaging.laplace import fill
from papilla.imaging.outcomes import Declined
from papilla.imaging.photograph import Photograph

SIDE = 128  # pixels across the region, whatever the photograph's size
LINE_SHARE = 1 / 2  # of the retina's diameter
MARGIN = round(SIDE * (LINE_SHARE / REGION_SHARE - 1) / 2)  # by which the line passes the region
# Without a rim, a disc under the first share of the photograph is in a whole field, and one over
# the second is in a crop.
WHOLE, CROP = 0.24, 0.32
LEAST_DISCS = 1.4  # across the region, which matters for a camera with a narrow field

_FAMILIES = {"glcm": glcm, "vessel": vessel, "colour": colour, "profile": profile}
NAMES = tuple(f"{f}_{name}" for f, module in _FAMILIES.items() for name in module.NAMES)
EXTRA_NAMES = tuple(f"{f}_{name}" for f, module in _FAMILIES.items() for name in module.EXTRA_NAMES)


def measure(photograph: Photograph, field: Field, disc: Disc) -> NDArray[np.float32]:
    """The values of `NAMES + EXTRA_NAMES`, all finite. Raises `Declined`."""
    if not photograph.in_colour:
        raise Declined("the photograph is greyscale, and the edema features need colour")
    side = SIDE + 2 * MARGIN
    view = field.view(disc.x, disc.y, _region_width(field, disc) * side / SIDE, side)
    pixels, inside, on_disc = view.sample(photograph), field.mask(view), view.fill(disc.outline)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    middle = side // 2
    line = grey[middle - 1 : middle + 1].mean(axis=0)[inside[middle - 1 : middle + 1].all(axis=0)]
    region = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    pixels, grey, inside, on_disc = (a[region].copy() for a in (pixels, grey, inside, on_disc))
    on_disc &= inside
    if len(line) < 2 or not on_disc.any():
        raise Declined("the disc lies outside the part of the photograph that shows retina")
    grey = fill(grey.astype(np.float32), ~inside).round().astype(np.uint8)
    families = {
        "glcm": glcm.measure(grey, inside),
        "vessel": vessel.measure(pixels[..., 1], inside, on_disc),
        "colour": colour.measure(pixels, grey, inside),
        "profile": profile.measure(line),
    }
    values = {
        f"{f}_{name}": value for f, named in families.items() for name, value in named.items()
    }
    return np.array([values[name] for name in NAMES + EXTRA_NAMES], np.float32)


def _region_width(field: Field, disc: Disc) -> float:
    """A third of the retina, or the whole of a crop; in between, with no jump."""
    if field.rimmed:
        return max(REGION_SHARE * field.diameter, LEAST_DISCS * disc.diameter)
    diagonal = np.hypot(*np.ptp(field.outline, axis=0))
    widths = (REGION_SHARE * diagonal, field.diameter)
    return float(np.interp(disc.diameter / field.diameter, (WHOLE, CROP), widths))
