"""The stages that segment the vessels around the disc: region, windows, merge."""

from typing import TYPE_CHECKING

from papilla.pipeline.disc import DISC, field_and_disc
from papilla.pipeline.stage import Case, Output, Stage

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from papilla.imaging.view import View


def region_masks(case: Case) -> tuple["NDArray", "NDArray"]:
    """The region's pixels that show retina, and those that show the disc."""
    from papilla.imaging.vessels.region import region_mask, region_view

    field, disc = field_and_disc(case)
    return region_mask(field, disc), region_view(field, disc).fill(disc.outline)


def region_vessels(case: Case) -> tuple["View", "NDArray"]:
    """The region's place in the photograph, and its vessel mask."""
    from papilla.imaging.vessels.region import region_view

    return region_view(*field_and_disc(case)), case[VESSELS]["mask"]


def _cut(case: Case) -> Output:
    from papilla.imaging.vessels.region import cut_region

    return {"green": cut_region(case.photograph, *field_and_disc(case))}


def _segment(case: Case, windows: range) -> Output:
    import numpy as np

    from papilla.imaging.vessels.windows import segment_windows

    masks, levels = segment_windows(case[REGION]["green"], *region_masks(case), windows)
    return {"packed_masks": np.packbits(masks, axis=-1), "levels": levels.tolist()}


def _merge(case: Case) -> Output:
    import numpy as np

    from papilla.imaging.vessels.windows import merge_windows

    windows = case[WINDOWS]
    masks = np.unpackbits(windows["packed_masks"], axis=-1).view(bool)
    return {
        "mask": merge_windows(masks, *region_masks(case)),
        "levels": windows["levels"],
    }


REGION = Stage("region", 1, _cut, needs=(DISC,))
WINDOWS = Stage("windows", 1, _segment, needs=(REGION,), parts=256)
VESSELS = Stage("vessels", 1, _merge, needs=(WINDOWS,))
