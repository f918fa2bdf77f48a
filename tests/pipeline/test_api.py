import numpy as np
import pytest

from papilla import api

PIXELS = np.random.default_rng(0).integers(60, 200, (128, 128, 3), np.uint8)


def test_a_manual_disc_may_be_an_array():
    disc = api.measure(PIXELS, ["disc"], disc=np.array([60, 70, 40])).disc
    assert (disc.x, disc.y, disc.diameter) == pytest.approx((60, 70, 40), abs=0.5)


def test_a_manual_disc_without_its_diameter_is_refused():
    with pytest.raises(api.Refusal, match="three numbers"):
        api.measure(PIXELS, ["disc"], disc=(60, 70))


def test_a_models_file_name_is_refused_in_place_of_the_model():
    with pytest.raises(api.Refusal, match="load_model"):
        api.score("edema.papilla", PIXELS)
