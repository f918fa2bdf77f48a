import cv2
import numpy as np
import pytest

from papilla.imaging.disc import hlm
from papilla.imaging.outcomes import Declined

EVERYWHERE = np.ones((288, 288), bool)
SOURCE = np.array([92, 152])


def retina(curves):
    """Vessels on an even ground: no bright disc gives the answer away."""
    pixels = np.full((288, 288, 3), (180, 100, 50), np.uint8)
    points = [np.round(curve).astype(np.int32) for curve in curves]
    return cv2.polylines(pixels, points, False, (140, 60, 35), 2, cv2.LINE_AA)


def test_a_complete_network_gives_its_parabolas_vertex():
    y = np.linspace(-125, 125, 100)
    parabolas = [SOURCE + np.column_stack([a * y**2, y]) for a in (0.03, 0.012, -0.006)]
    found = hlm.locate(retina(parabolas), EVERYWHERE)
    assert found.complete
    assert np.hypot(*(SOURCE - (found.x, found.y))) < hlm.DISC / 4


def test_a_broken_network_gives_the_point_where_its_lines_converge():
    directions = [np.array([np.cos(a), np.sin(a)]) for a in np.radians(range(10, 360, 40))]
    found = hlm.locate(retina([SOURCE + np.outer((30, 80), d) for d in directions]), EVERYWHERE)
    assert not found.complete
    assert np.hypot(*(SOURCE - (found.x, found.y))) < hlm.DISC / 4


def test_a_bright_lesion_away_from_the_vessels_is_not_the_disc():
    y = np.linspace(-125, 125, 100)
    pixels = retina([SOURCE + np.column_stack([a * y**2, y]) for a in (0.03, 0.012, -0.006)])
    found = hlm.locate(cv2.circle(pixels, (245, 150), 20, (255, 230, 120), -1), EVERYWHERE)
    assert np.hypot(*(SOURCE - (found.x, found.y))) < hlm.DISC / 2


def test_fitted_lines_run_along_the_vessel():
    depth = cv2.line(np.zeros((100, 100), np.float32), (5, 20), (95, 65), 0.1, 2)
    lines = hlm.fit_lines(depth)
    assert np.median(lines.angles) == pytest.approx(np.arctan(0.5), abs=0.08)
    assert lines.centres[:, 1] == pytest.approx(17.5 + lines.centres[:, 0] / 2, abs=1)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_retina_without_vessels_is_declined(noise):
    pixels = np.random.default_rng(0).normal(retina([]), noise).astype(np.uint8)
    with pytest.raises(Declined, match="no vessels"):
        hlm.locate(pixels, EVERYWHERE)
