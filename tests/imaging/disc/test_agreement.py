from dataclasses import astuple

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from papilla.imaging.disc.agreement import agreement
from papilla.imaging.disc.shape import Disc

ROWS, COLUMNS = np.indices((100, 140))
EXPERT = np.hypot(COLUMNS - 100, ROWS - 40) < 20


@pytest.mark.parametrize(("x", "located"), [(108, True), (125, False)])
def test_the_measures_are_scikit_learns(x, located):
    disc = Disc.circle(x, 42, 30, 1)
    expected = precision_recall_fscore_support(
        EXPERT.ravel(), disc.mask(140, 100).ravel(), average="binary"
    )
    assert astuple(agreement(disc, EXPERT)) == pytest.approx((located, *expected[:3]))


@pytest.mark.parametrize("disc", [None, Disc.circle(-40, 40, 30, 1), Disc.circle(900, 40, 30, 1)])
def test_no_disc_or_one_off_the_photograph_is_a_miss(disc):
    assert astuple(agreement(disc, EXPERT)) == (False, 0, 0, 0)
