"""Optic disc edema: 27 features of the disc's region, and a linear SVM in 5 folds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from papilla.learning.protocol import Protocol
from papilla.pipeline.deep import deep_stage, with_deep
from papilla.pipeline.disc import DISC, field_and_disc
from papilla.pipeline.finding import FeatureGroup, Finding
from papilla.pipeline.stage import Case, Output, Stage

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _measure(case: Case) -> Output:
    from papilla.imaging.features.edema import measure

    return {"vector": measure(case.photograph, *field_and_disc(case))}


def _names(_: int) -> Sequence[str]:
    from papilla.imaging.features.edema import NAMES

    return NAMES


def _spare_names() -> Sequence[str]:
    from papilla.imaging.features.edema import EXTRA_NAMES

    return EXTRA_NAMES


def _portrait(case: Case) -> "NDArray":
    from papilla.imaging.features.portraits import colour_portrait

    return colour_portrait(case.photograph, *field_and_disc(case))


EDEMA = Stage("edema", 1, _measure, needs=(DISC,))
DEEP = deep_stage("edema", version=1, portrait=_portrait)

FINDING = Finding(
    name="edema",
    meaning="optic disc edema",
    aliases=(
        "edema",
        "oedema",
        "edematous",
        "disc edema",
        "disk edema",
        "disc oedema",
        "optic disc edema",
        "optic disk edema",
        "optic disc oedema",
        "papilledema",
        "papilloedema",
        "ODE",
    ),
    features=with_deep(FeatureGroup(EDEMA, _names, _spare_names), DEEP),
    protocol=Protocol(outer_folds=5, inner_folds=5),
)
