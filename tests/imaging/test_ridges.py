import cv2
import numpy as np
import pytest

from papilla.imaging.ridges import log_level, ridge_depth


def depth(image):
    return ridge_depth(log_level(image, np.ones(image.shape, bool)), (2.5, 5))


def drawn(end, level=100, width=3):
    return cv2.line(np.full((64, 64), 160, np.uint8), (32, 32), end, level, width, cv2.LINE_AA)


@pytest.mark.parametrize("end", [(62, 32), (32, 62), (62, 62)])
def test_a_dark_line_responds_in_any_direction_and_exposure(end):
    on_line = (32 + end[1]) // 2, (32 + end[0]) // 2
    assert depth(drawn(end))[on_line] == pytest.approx(0.35, abs=0.1)
    assert depth(drawn(end) // 2)[on_line] == pytest.approx(depth(drawn(end))[on_line], rel=0.03)


def test_the_edge_of_a_bright_disc_is_no_vessel():
    assert depth(drawn((32, 32), level=240, width=30)).max() < 0.01
