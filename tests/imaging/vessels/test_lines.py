import numpy as np
import pytest
from scipy import ndimage

from papilla.imaging.vessels import lines
from tests.imaging.phantoms import RADIUS, X, near, photographed, segmented, spokes

WIDE = spokes([30, 0] * 5)


def plain_contrast(image, angle):
    sin, cos = np.sin(angle), np.cos(angle)
    taps = np.zeros((2 * lines.REACH + 1,) * 2)
    for step in range(-lines.REACH, lines.REACH + 1):
        taps[lines.REACH + round(step * sin), lines.REACH + round(step * cos)] += 1 / len(taps)
    mean = ndimage.correlate(image, taps)
    aside = np.round([lines.SIDESTEP * cos, -lines.SIDESTEP * sin]).astype(int)
    darker, lighter = np.sort([np.roll(mean, s * aside, (0, 1)) for s in (1, -1)], axis=0)
    return lines.DARKER_SIDE * darker + (1 - lines.DARKER_SIDE) * lighter - mean


def test_the_strongest_line_is_the_best_of_the_plain_averages():
    image = np.random.default_rng(0).integers(0, 256, (70, 90)).astype(np.float32)
    image[:, 60:] = 255  # the greatest sum that there can be
    expected = np.max([plain_contrast(image, angle) for angle in lines.ANGLES], axis=0).clip(0)
    clear = np.s_[15:-15, 15:-15]
    np.testing.assert_allclose(lines.strongest_lines(image)[0][clear], expected[clear], atol=0.01)


@pytest.mark.parametrize("degrees", [0, 30, 90, 135])
def test_a_lines_angle_and_contrast_are_measured(degrees):
    angle = np.radians(degrees)
    y, x = np.indices((61, 61)) - 30
    image = np.where(np.abs(y * np.cos(angle) - x * np.sin(angle)) < 0.8, 180, 200)
    contrast, found = lines.strongest_lines(image.astype(np.float32))
    assert contrast[30, 30] == pytest.approx(20)
    assert found[30, 30] == pytest.approx(angle)


def test_long_vessels_a_few_percent_deep_are_found_in_noise():
    faint = spokes([0, 6] * 5)
    found = segmented(photographed(WIDE + 0.12 * faint))
    assert found[faint].mean() > 0.8
    assert not found[~near(WIDE | faint, 24)].any()


def test_the_contours_of_a_photograph_without_noise_are_not_lines():
    found = segmented(photographed(WIDE, 150 - RADIUS / 20 + X / 40, noise=0))
    assert not found[~near(WIDE, 24)].any()
