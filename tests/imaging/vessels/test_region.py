import cv2
import numpy as np
import pytest

from papilla.imaging.disc.shape import Disc
from papilla.imaging.features.nvd import measure
from papilla.imaging.field import Field, find_field
from papilla.imaging.photograph import Photograph
from papilla.imaging.synthetic import draw
from papilla.imaging.vessels.region import cut_region, region_mask, region_view
from tests.imaging.phantoms import DISC, dice, segmented


def opened(pixels):
    return Photograph(
        cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()
    )


@pytest.mark.parametrize(("diameter", "aspect"), [(90, 1.0), (700, 1.0), (120, 1.4)])
def test_the_disc_is_round_centred_and_400_pixels_wide(diameter, aspect):
    disc = Disc.circle(500, 450, diameter, aspect)
    pixels = np.zeros((900, 1000, 3), np.uint8)
    pixels[..., 1] = 200 * disc.mask(1000, 900)
    field = Field(500, 450, 1000, aspect, False, [[0, 0], [999, 0], [999, 899], [0, 899]])
    assert dice(cut_region(opened(pixels), field, disc) > 100, DISC) > 0.98


@pytest.mark.parametrize("kind", ["colour", "greyscale", "crop", "edge"])
def test_every_kind_of_photograph_gives_its_vessels_and_features(kind):
    eye = draw(3, size=1024)
    x, y, reach = round(eye.disc_x), round(eye.disc_y), round(0.75 * eye.disc_diameter)
    left, top, right, bottom = {
        "crop": (x - reach, y - reach, x + reach, y + reach),
        "edge": (0, y - reach // 2, 1024, 1024),
    }.get(kind, (0, 0, 1024, 1024))
    box = np.s_[top:bottom, left:right]
    photograph = opened(eye.pixels[box][..., 1] if kind == "greyscale" else eye.pixels[box])
    field = find_field(photograph)
    disc = Disc.circle(eye.disc_x - left, eye.disc_y - top, eye.disc_diameter, field.aspect)
    view = region_view(field, disc)
    green, valid = cut_region(photograph, field, disc), region_mask(field, disc)
    vessels = segmented(green, valid, view.fill(disc.outline))
    drawn = view.sample(opened(eye.vessels[box] * np.uint8(255)), 1) > 127
    assert valid.mean() < 0.75 if kind in ("crop", "edge") else valid.mean() > 0.9
    assert dice(vessels, drawn & valid) > 0.75
    assert np.isfinite(measure(green, valid, vessels)).all()
