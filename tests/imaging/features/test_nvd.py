import re
from collections import Counter

import numpy as np
import pytest

from papilla.imaging.features.nvd import NAMES, measure
from papilla.imaging.outcomes import Declined
from tests.imaging.phantoms import DISC, EVERYWHERE, RADIUS, X, Y, photographed, segmented, spokes

TREE = spokes([24, 10, 16, 12, 30, 20])


def test_names_are_unique_plain_and_by_family():
    assert len(set(NAMES)) == 1248
    assert all(re.fullmatch(r"\w+", name) for name in NAMES)
    families = Counter(name.split("_")[0] for name in NAMES)
    assert families == {"amfm": 1152, "granulometry": 32, "morphology": 32, "fractal": 32}


def test_fine_tortuous_vessels_raise_the_thin_share_and_its_dimension():
    tangle = (RADIUS < 150) & (np.abs((X + 9 * np.sin(Y / 7)) % 40 - 20) < 2.5)
    healthy, diseased = (
        dict(zip(NAMES, measure(green, EVERYWHERE, segmented(green)), strict=True))
        for green in (photographed(TREE), photographed(TREE | tangle))
    )
    assert diseased["granulometry_r04"] > healthy["granulometry_r04"] + 0.1
    assert diseased["morphology_r04"] > 1.3 * healthy["morphology_r04"]
    assert diseased["fractal_r03"] > healthy["fractal_r03"] + 0.2


def test_exposure_hardly_changes_the_features():
    light = np.where(DISC, 120.0, 80.0)
    dim, bright = (
        measure(photographed(TREE, light * gain, noise=gain), EVERYWHERE, TREE) for gain in (1, 2)
    )
    assert np.abs(dim - bright).mean() < 0.005


def test_nothing_outside_the_field_reaches_a_feature():
    valid, green = X + Y < 300, photographed(TREE)
    clutter = np.random.default_rng(0).integers(0, 256, green.shape, np.uint8)
    np.testing.assert_array_equal(
        measure(np.where(valid, green, clutter), valid, TREE | ~valid), measure(green, valid, TREE)
    )


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("vessels", [EVERYWHERE, TREE, np.indices(X.shape)[0] % 2 == 1])
def test_features_are_finite_whatever_the_region(level, vessels):
    features = measure(np.full(X.shape, level, np.uint8), EVERYWHERE, vessels)
    assert (features.shape, features.dtype) == ((1248,), np.float32)
    assert np.isfinite(features).all()


@pytest.mark.parametrize("vessels", [~EVERYWHERE, RADIUS < 10, X > 410])
def test_a_region_with_too_few_vessels_is_declined(vessels):
    with pytest.raises(Declined, match="too few vessels"):
        measure(photographed(vessels), EVERYWHERE, vessels)
