import cv2
import numpy as np
import pytest

from papilla.imaging.disc.margin import Strip
from papilla.imaging.disc.shape import Disc

ROWS, COLUMNS = np.indices((128, 128))
EVERYWHERE = np.ones((128, 128), bool)


def outline(x, y, across, down):
    return np.array(Disc.circle(x, y, 2 * across, down / across).outline)


def distance(x, y):
    """1 on the true margin."""
    return np.hypot((x - 65.3) / 27, (y - 61.6) / 33)


PICTURE = (127.5 + 127.5 * np.tanh(30 * (1 - distance(COLUMNS, ROWS)))).round().astype(np.uint8)
MISTAKEN = Strip.along(outline(63, 64, 31, 30), np.array([63, 64]))


def test_an_edge_seen_in_a_mistaken_strip_is_traced_to_a_fraction_of_a_pixel():
    unrolled, _ = MISTAKEN.unroll(PICTURE, EVERYWHERE)
    inside = cv2.resize(unrolled / 255, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert distance(*MISTAKEN.trace(inside).T) == pytest.approx(1, abs=0.004)


def test_a_filled_outline_is_traced_back():
    inside = MISTAKEN.fill(outline(65.3, 61.6, 27, 33))
    assert distance(*MISTAKEN.trace(inside).T) == pytest.approx(1, abs=0.004)


def test_a_mirrored_crop_gives_the_mirrored_strip():
    mirrored = Strip.along(outline(64, 64, 31, 30), np.array([64, 64]))
    retina = COLUMNS > 40
    pixels, seen = MISTAKEN.unroll(PICTURE, retina)
    other_pixels, other_seen = mirrored.unroll(PICTURE[:, ::-1].copy(), retina[:, ::-1].copy())
    np.testing.assert_allclose(other_pixels[:, ::-1].astype(int), pixels, atol=4)
    assert 0.6 < seen.mean() < 0.95
    assert (other_seen[:, ::-1] == seen).mean() > 0.999
