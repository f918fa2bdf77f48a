import cv2
import numpy as np
import pytest

from papilla.imaging.vessels.region import SIDE
from papilla.imaging.vessels.windows import BOXES, WINDOWS, merge_windows, segment_windows
from papilla.pipeline import vessels
from tests.imaging.phantoms import (
    DISC,
    EVERYWHERE,
    RADIUS,
    X,
    Y,
    dice,
    near,
    photographed,
    segmented,
    spokes,
)

TREE = spokes([24, 6, 16, 4, 30, 8, 20, 5, 12, 6])
BRIGHT_DISC = 140 - 50 * np.tanh((RADIUS - 200) / 4)


def test_windows_cover_the_region_on_a_grid_of_sixteen_by_sixteen():
    covered = np.zeros((SIDE, SIDE), bool)
    for box in BOXES:
        assert covered[box].shape == (200, 200)
        covered[box] = True
    assert WINDOWS == vessels.WINDOWS.parts == 256
    assert covered.all()


def test_bars_from_two_to_sixty_pixels_are_found_whole_and_near_their_width():
    widths = {40: 2, 140: 3, 240: 5, 340: 8, 450: 14, 560: 24, 670: 40, 800: 60}
    bars = np.zeros((SIDE, SIDE), bool)
    for left, width in widths.items():
        bars[:, left : left + width] = True
    found, bars = segmented(photographed(bars))[:200], bars[:200]  # clear of the disc's outline
    for left, width in widths.items():
        assert found[:, left : left + width].mean() > 0.9, width
        assert found[:, left - 20 : left + width + 20].sum(axis=1).mean() < width + 3, width
    assert not found[~near(bars, 8)].any()


@pytest.mark.parametrize("light", [0.0, 120.0, 255.0, 120 + X / 10])
def test_an_empty_region_has_no_vessels(light):
    noise = 1.0 if np.any(light) else 0.0
    assert segmented(photographed(~EVERYWHERE, light, noise=noise)).mean() < 0.001


def test_the_discs_edge_and_a_pigmented_ring_are_not_vessels_but_what_crosses_them_is():
    ring = np.abs(RADIUS - 206) < 6
    found = segmented(photographed(TREE, BRIGHT_DISC * (1 - 0.15 * ring)))
    edge = np.abs(RADIUS - 200) < 30
    assert found[edge & ~near(TREE, 6)].mean() < 0.01
    assert found[edge & TREE].mean() > 0.85


def test_exposure_contrast_and_uneven_light_hardly_change_the_mask():
    usual = segmented(photographed(TREE, BRIGHT_DISC))
    assert dice(usual, TREE) > 0.85
    dim = photographed(TREE, BRIGHT_DISC * (0.6 + X / 2500), depth=0.15, noise=0.5)
    assert dice(segmented(dim), usual) > 0.9


def test_the_fields_rim_is_no_vessel_and_nothing_beyond_it_matters():
    inside = 1100 - np.hypot(X + 870, Y)
    valid = inside > 0
    green = photographed(TREE, BRIGHT_DISC * np.clip((inside + 3) / 8, 0, 1))
    found = segmented(green, valid)
    assert not found[~valid].any()
    assert not found[(inside < 40) & ~near(TREE, 8)].any()
    assert found[(inside > 15) & TREE].mean() > 0.85
    clutter = np.random.default_rng(0).integers(0, 256, green.shape, np.uint8)
    np.testing.assert_array_equal(segmented(np.where(valid, green, clutter), valid), found)


@pytest.mark.parametrize("valid", [~EVERYWHERE, RADIUS < 5])
@pytest.mark.parametrize("disc", [~EVERYWHERE, EVERYWHERE])
def test_a_region_without_retina_has_no_vessels(valid, disc):
    assert not segmented(photographed(TREE), valid, disc).any()


def test_a_windows_result_does_not_depend_on_its_batch():
    clouds = np.random.default_rng(1).normal(0, 6, (60, 60))
    green = photographed(TREE, BRIGHT_DISC + cv2.resize(clouds, (SIDE, SIDE)), noise=3)
    valid = X + Y < 500
    masks, levels = segment_windows(green, valid, DISC, range(WINDOWS))
    assert levels.max() > levels.min() == 1
    singles = [range(i, i + 1) for i in range(0, WINDOWS, 17)]
    for batch in (*singles, range(5, 42), range(200, 256), range(250, 0, -31), range(0)):
        batch_masks, batch_levels = segment_windows(green, valid, DISC, batch)
        np.testing.assert_array_equal(batch_masks, masks[list(batch)])
        np.testing.assert_array_equal(batch_levels, levels[list(batch)])


def test_merging_keeps_what_windows_agree_on_and_drops_one_windows_mistake():
    masks = np.array([TREE[box] for box in BOXES])
    masks[100] = True
    masks[150] = False
    np.testing.assert_array_equal(merge_windows(masks, EVERYWHERE, DISC), TREE)


def test_short_pieces_are_kept_only_on_the_disc():
    pieces = np.zeros((SIDE, SIDE), bool)
    pieces[460:464, 440:480] = pieces[100:104, 440:480] = True
    merged = merge_windows(np.array([pieces[box] for box in BOXES]), EVERYWHERE, DISC)
    np.testing.assert_array_equal(merged, pieces & DISC)
