from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from papilla.imaging import synthetic
from papilla.imaging.disc import paper
from papilla.imaging.disc.shape import Disc
from papilla.imaging.features import colour, edema, glcm, vessel
from papilla.imaging.field import find_field
from papilla.imaging.outcomes import Declined
from tests.imaging.variants import on_background, saved

EVERYWHERE = np.ones((128, 128), bool)


def features(pixels, x, y, diameter, field=None):
    photograph = saved(pixels)
    field = field or find_field(photograph)
    values = edema.measure(photograph, field, Disc.circle(x, y, diameter, field.aspect))
    return dict(zip(edema.NAMES + edema.EXTRA_NAMES, values.tolist(), strict=True))


def of(eye):
    return features(eye.pixels, eye.disc_x, eye.disc_y, eye.disc_diameter)


@pytest.fixture(scope="module")
def eye():
    return synthetic.draw(3)


def test_the_families_have_the_papers_sizes():
    families = Counter(name.split("_")[0] for name in edema.NAMES)
    assert families == {"glcm": 10, "vessel": 6, "colour": 7, "profile": 4}
    assert len(set(edema.NAMES + edema.EXTRA_NAMES)) == 40


def test_texture_is_scikit_images(eye):
    grey = eye.pixels[260:388, 100:228, 1]
    counts = graycomatrix(grey // 8, [1], np.radians([0, 45, 90, 135]), 32, symmetric=True)
    matrix = counts.sum(axis=3, keepdims=True)
    values = glcm.measure(grey, EVERYWHERE)
    for name in ("contrast", "correlation", "dissimilarity", "homogeneity", "entropy", "variance"):
        assert values[name] == pytest.approx(graycoprops(matrix, name).item())
    assert values["energy"] == pytest.approx(graycoprops(matrix, "ASM").item())


def test_texture_of_two_even_patches_is_as_worked_out_on_paper():
    # Levels 1 and 5, in shares of 3/4 and 1/4, never side by side: the mean level is 2.
    grey = np.uint8([[0, 0, 0, 0, 99, 32, 32]])
    values = glcm.measure(grey, grey != 99)
    assert values["autocorrelation"] == pytest.approx(0.75 * 1 + 0.25 * 25)
    assert values["cluster_shade"] == pytest.approx(0.75 * (-2) ** 3 + 0.25 * 6**3)
    assert values["cluster_prominence"] == pytest.approx(0.75 * 2**4 + 0.25 * 6**4)
    assert values["max_probability"] == 0.75


def test_gaps_in_the_vessels_are_counted_in_the_region_and_on_the_disc():
    green = np.full((128, 128), 120, np.uint8)
    green[30:33] = green[90:93] = 80
    disc = np.indices(green.shape)[0] < 64
    whole = vessel.measure(green, EVERYWHERE, disc)
    green[:, 40:52] = green[:, 80:92] = 120
    broken = vessel.measure(green, EVERYWHERE, disc)
    assert (whole["vdi"], whole["vdip"], broken["vdi"], broken["vdip"]) == (2, 1, 6, 3)
    assert broken["largest_area"] / whole["largest_area"] == pytest.approx(40 / 128, abs=0.03)
    assert whole["mean_area"] == pytest.approx(whole["density"] / 2)


def test_hues_on_both_sides_of_red_average_to_red():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[:64], pixels[64:] = (204, 61, 51), (204, 51, 61)
    ramp = np.indices((128, 128), np.uint8)[1] * 2
    values = colour.measure(pixels, ramp, EVERYWHERE)
    assert values["hue"] == pytest.approx(0, abs=0.01)
    assert (values["saturation"], values["brightness"]) == pytest.approx((0.75, 0.8))
    assert values["sharpness"] == pytest.approx(2 / 255, rel=1e-4)


def test_the_line_is_half_the_retina_long():
    ramp = np.indices((600, 600))[1][..., None] / 3 + (40, 0, 0)
    pixels = ramp * (np.hypot(*(np.indices((600, 600)) - 300)) < 288)[..., None]
    values = features(pixels.astype(np.uint8), 300, 300, 90)
    assert values["profile_maximum"] - values["profile_minimum"] == pytest.approx(96 / 255, 0.03)


def test_swelling_moves_the_features_as_the_paper_says(eye):
    healthy, swollen = of(eye), of(synthetic.draw(3, edema=True))
    for name in ("glcm_contrast", "glcm_cluster_prominence", "colour_sharpness", "profile_maximum"):
        assert swollen[name] < healthy[name]


@pytest.mark.parametrize(("across", "down"), [(0.75, 0.75), (2.5, 2.5), (0.75, 1)])
def test_features_hold_when_the_photograph_is_resized_or_squashed(eye, across, down):
    pixels = cv2.resize(eye.pixels, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    x, y = (eye.disc_x + 0.5) * across - 0.5, (eye.disc_y + 0.5) * down - 0.5
    resized = features(pixels, x, y, eye.disc_diameter * across)
    for name, value in of(eye).items():
        counted = name in ("vessel_vdi", "vessel_vdip", "vessel_mean_area", "vessel_largest_area")
        assert resized[name] == pytest.approx(value, rel=0.3 if counted else 0.07), name


def test_a_crop_of_the_region_has_the_whole_fields_features_but_a_shorter_line(eye):
    left, top = round(eye.disc_x) - 102, round(eye.disc_y) - 102
    crop = eye.pixels[top : top + 205, left : left + 205]
    cropped = features(crop, eye.disc_x - left, eye.disc_y - top, eye.disc_diameter)
    for name, value in of(eye).items():
        if name.startswith(("glcm", "colour")):
            assert cropped[name] == pytest.approx(value, rel=0.05), name


def test_pixels_outside_the_field_reach_no_feature(eye):
    field = find_field(saved(eye.pixels))
    on_black, on_white = (
        features(on_background(eye.pixels, level), 60, 300, 90, field) for level in (0, 255)
    )
    assert on_white == pytest.approx(on_black, rel=0.005)


def test_greyscale_is_declined(eye):
    with pytest.raises(Declined, match="greyscale"):
        features(eye.pixels[..., 1], eye.disc_x, eye.disc_y, eye.disc_diameter)


def test_a_manual_disc_outside_the_field_is_declined(eye):
    with pytest.raises(Declined, match="outside"):
        features(eye.pixels, 10, 10, 90)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    size=st.tuples(st.integers(1, 400), st.integers(1, 400)),
    cells=st.sampled_from([2, 3, 8, 60]),
    floor=st.sampled_from([0, 100, 200]),
    seed=st.integers(0, 999),
)
def test_any_picture_ends_in_finite_features_or_a_reason(size, cells, floor, seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (cells, cells, 3), np.uint8)
    pixels = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    photograph = saved(pixels * (pixels[..., :1] >= floor))
    try:
        field = find_field(photograph)
        manual = Disc.circle(field.x, field.y, field.diameter / 5, field.aspect)
        assert np.isfinite(edema.measure(photograph, field, manual)).all()
        assert np.isfinite(
            edema.measure(photograph, field, paper.find_disc(photograph, field))
        ).all()
    except Declined:
        pass
