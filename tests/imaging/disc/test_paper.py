import csv

import cv2
import numpy as np
import pytest
from skimage import data

from papilla.imaging import synthetic
from papilla.imaging.disc import paper
from papilla.imaging.disc.agreement import agreement
from papilla.imaging.field import find_field
from papilla.imaging.outcomes import Declined
from papilla.imaging.photograph import Photograph
from tests.imaging.variants import VARIANTS, saved
from tests.shared import real


def find(photograph):
    return paper.find_disc(photograph, find_field(photograph))


@pytest.fixture(scope="module")
def eye():
    return synthetic.draw(3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_disc_is_the_same_however_the_file_was_saved(eye, variant):
    change, shift, scale = VARIANTS[variant]
    scale = np.ones(2) * scale
    disc = find(saved(change(eye.pixels), ".jpg"))
    assert np.array([disc.x, disc.y]) / scale - shift == pytest.approx(
        (eye.disc_x, eye.disc_y), abs=3
    )
    assert disc.diameter / scale[0] == pytest.approx(eye.disc_diameter, rel=0.08)


@pytest.mark.parametrize("discs_across", [1.6, 2.4, 4])
def test_a_crop_or_a_borderless_field_gives_the_same_disc(eye, discs_across):
    side = round(discs_across * eye.disc_diameter)
    # The wider the cut, the more it has to lie towards the field's centre to miss the rim.
    left = round(np.clip(eye.disc_x - side / 2, 70, 570 - side))
    top = round(eye.disc_y - side / 2)
    disc = find(saved(eye.pixels[top : top + side, left : left + side]))
    assert (disc.x + left, disc.y + top) == pytest.approx((eye.disc_x, eye.disc_y), abs=4)
    assert disc.diameter == pytest.approx(eye.disc_diameter, rel=0.1)


def test_a_greyscale_photograph_has_a_disc_too(eye):
    disc = find(saved(eye.pixels[..., 1]))
    assert (disc.x, disc.y) == pytest.approx((eye.disc_x, eye.disc_y), abs=4)


@pytest.mark.parametrize("seed", range(3))
def test_a_swollen_disc_is_found(seed):
    eye = synthetic.draw(seed, edema=True)
    disc = find(saved(eye.pixels))
    assert (disc.x, disc.y) == pytest.approx((eye.disc_x, eye.disc_y), abs=8)
    assert 1 < disc.diameter / eye.disc_diameter < 1.5


def test_vessels_are_filled_in(eye):
    box = np.s_[int(eye.disc_y) + 60 :, int(eye.disc_x) - 56 :]
    pixels, vessels = eye.pixels[box][:112, :112].copy(), eye.vessels[box][:112, :112]
    inside = cv2.erode(pixels[..., 0], np.ones((5, 5))) > 20
    beside = cv2.dilate(vessels.astype(np.uint8), np.ones((9, 9))).astype(bool) & ~vessels

    def darkening(image):
        return image[beside & inside].mean() - image[vessels & inside].mean()

    assert darkening(paper.without_vessels(pixels, inside)) < 0.2 * darkening(pixels[..., 0])


def test_a_thumbnail_is_declined(eye):
    with pytest.raises(Declined, match="too small to grade"):
        find(saved(cv2.resize(eye.pixels, (64, 64), interpolation=cv2.INTER_AREA)))


def test_a_field_without_vessels_is_declined():
    pixels = cv2.circle(np.zeros((400, 400, 3), np.uint8), (200, 200), 190, (190, 90, 40), -1)
    with pytest.raises(Declined, match="no vessels"):
        find(saved(pixels, ".jpg"))


def test_scikit_images_retina_has_its_disc_at_the_left():
    disc = find(saved(data.retina()))
    assert (disc.x, disc.y) == pytest.approx((225, 640), abs=40)
    assert 170 < disc.diameter < 280


@pytest.mark.parametrize(("name", "least"), [("disc_idrid", 0.9), ("disc_drions", 0.865)])
def test_outlines_agree_with_the_experts(name, least):
    folder = real(name)
    scores = []
    for row in list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))[::6]:
        disc = find(Photograph((folder / row["file"]).read_bytes()))
        scores.append(agreement(disc, cv2.imread(str(folder / row["disc_mask"]), 0) > 127).f1)
    assert np.mean(scores) > least
