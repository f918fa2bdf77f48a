import cv2
import numpy as np
import pytest
from scipy import ndimage

from papilla.imaging.view import View
from tests.imaging.variants import saved


def centroid(weights):
    moments = cv2.moments(weights.astype(np.float32))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@pytest.mark.parametrize("suffix", [".bmp", ".jpg"])
@pytest.mark.parametrize("side", [24, 70, 300])
def test_a_spot_is_sampled_where_the_coordinates_say(suffix, side):
    rows, columns = np.mgrid[:601, :803]
    spot = 250 * np.exp(-((columns - 690.3) ** 2 + (rows - 480.6) ** 2) / 800)
    view = View(680, 470, 200, 230, side)
    sampled = view.sample(saved(spot.astype(np.uint8), suffix), channel=1)
    assert view.to_photograph(centroid(sampled)) == pytest.approx((690.3, 480.6), abs=0.4)


def test_fine_stripes_are_averaged_and_not_aliased():
    stripes = np.tile(np.uint8([0, 0, 240]), (900, 300))
    assert np.abs(View(450, 450, 700, 700, 33).sample(saved(stripes)) - 80.0).max() < 12


def test_a_view_beyond_the_photograph_repeats_its_edge():
    assert (View(-500, 900, 50, 50, 8).sample(saved(np.full((40, 40), 77, np.uint8))) == 77).all()


def test_a_polygon_comes_back_from_a_view_in_its_place():
    view = View(100, 80, 120, 150, 240)
    mask = view.project(view.fill([[70, 40], [140, 40], [140, 120], [70, 120]]), 200, 160)
    assert centroid(mask) == pytest.approx((105, 80), abs=0.5)
    assert mask.sum() == pytest.approx(70 * 80, rel=0.03)


@pytest.mark.parametrize(("x", "y"), [(100, 80), (3, 150), (199, -20), (-500, 80), (100, 900)])
def test_a_projected_mask_is_the_librarys_wherever_the_view_lies(x, y):
    view, mask = View(x, y, 121, 153, 50), np.random.default_rng(0).random((50, 50)) < 0.7
    columns, rows = view.from_photograph(np.indices((200, 160)).T).transpose(2, 0, 1)
    levels = ndimage.map_coordinates(mask * 1.0, [rows, columns], order=1, mode="grid-constant")
    clear = np.abs(levels - 0.5) > 0.04
    np.testing.assert_array_equal(view.project(mask, 200, 160)[clear], levels[clear] > 0.5)
