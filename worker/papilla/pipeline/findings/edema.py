"""Optic disc edema: 27 features of the disc's region, and a linear SVM in 5 folds."""

from collections.abc import Sequence

from papilla.learning.protocol import Protocol
from papilla.pipeline.disc import DISC, field_and_disc
from papilla.pipeline.finding import FeatureGroup, Finding
from papilla.pipeline.stage import Case, Output, Stage


def _measure(case: Case) -> Output:
    from papilla.imaging.features.edema import measure

    return {"vector": measure(case.photograph, *field_and_disc(case))}


def _names(_: int) -> Sequence[str]:
    from papilla.imaging.features.edema import NAMES

    return NAMES


EDEMA = Stage("edema", 1, _measure, needs=(DISC,))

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
    features={"paper": (FeatureGroup(EDEMA, _names),)},
    protocol=Protocol(outer_folds=5, inner_folds=5),
)
