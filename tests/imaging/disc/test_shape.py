import numpy as np
import pytest

from papilla.imaging.disc.shape import Disc


@pytest.mark.parametrize("diameter", [30, 86, 170])
def test_a_mask_has_the_area_and_centre_of_its_outline(diameter):
    mask = Disc.circle(100.3, 99.8, diameter, 1.0).mask(200, 200)
    assert mask.sum() == pytest.approx(np.pi * diameter**2 / 4, rel=0.01)
    assert np.argwhere(mask).mean(axis=0) == pytest.approx((99.8, 100.3), abs=0.2)
