import numpy as np
import pytest

from papilla.imaging.disc.maps import places, trace
from papilla.imaging.disc.networks import FINDER_STRIDE

ROWS, COLUMNS = np.indices((64, 64))


def ellipse(x, y, across, down):
    distance = np.hypot((COLUMNS - x) / across, (ROWS - y) / down)
    return (0.5 + 0.5 * np.tanh((1 - distance) * across)).astype(np.float32)


def test_an_ellipse_is_traced_to_a_fraction_of_a_pixel():
    x, y = trace(ellipse(30.3, 33.6, 11, 16)).T
    assert np.hypot((x - 30.3) / 11, (y - 33.6) / 16) == pytest.approx(1, abs=0.015)


def test_a_speck_elsewhere_does_not_move_the_outline():
    alone = ellipse(24, 24, 12, 12)
    assert trace(alone + ellipse(56, 56, 3, 3)) == pytest.approx(trace(alone), abs=0.01)


def test_an_empty_map_has_no_outline():
    assert trace(np.full((64, 64), 0.2, np.float32)) is None


def test_places_come_in_order_of_belief_with_their_own_sizes():
    maps = np.zeros((3, 20, 20), np.float32)
    maps[0] = -30
    maps[0, 4, 5:7], maps[0, 15, 15] = np.log(3), np.log(2)
    maps[1, :10], maps[1, 10:] = np.log(9), np.log(14)
    first, second, *_ = places(maps)
    assert first.centre == pytest.approx(np.array([6, 4.5]) * FINDER_STRIDE - 0.5)
    assert (first.share, first.radius) == pytest.approx((0.75, 9))
    assert (second.share, second.radius) == pytest.approx((0.25, 14))
