"""New vessels on the disc: 1,248 features of its vessels, and a linear SVM in 10 x 10 folds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from papilla.learning.protocol import Protocol
from papilla.pipeline.deep import deep_stage, with_deep
from papilla.pipeline.disc import field_and_disc
from papilla.pipeline.finding import FeatureGroup, Finding
from papilla.pipeline.stage import Case, Output, Stage
from papilla.pipeline.vessels import REGION, VESSELS, region_masks

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _measure(case: Case) -> Output:
    from papilla.imaging.features.nvd import measure

    vessels = case[VESSELS]["mask"]
    return {"vector": measure(case[REGION]["green"], region_masks(case)[0], vessels)}


def _names(_: int) -> Sequence[str]:
    from papilla.imaging.features.nvd import NAMES

    return NAMES


def _portrait(case: Case) -> "NDArray":
    from papilla.imaging.features.portraits import vessel_portrait

    return vessel_portrait(case.photograph, *field_and_disc(case))


NVD = Stage("nvd", 1, _measure, needs=(VESSELS,))
DEEP = deep_stage("nvd", version=1, portrait=_portrait)

FINDING = Finding(
    name="nvd",
    meaning="new vessels on the disc",
    aliases=(
        "nvd",
        "new vessels",
        "new vessels on the disc",
        "neovascularization",
        "neovascularisation",
        "disc neovascularization",
        "disc neovascularisation",
    ),
    features=with_deep(FeatureGroup(NVD, _names), DEEP),
    protocol=Protocol(outer_folds=10, inner_folds=10),
)
