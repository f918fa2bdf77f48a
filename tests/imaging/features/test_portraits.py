"""An encoder's pictures do not depend on a camera's gains, or on what lies beyond the field."""

import io

import numpy as np
import pytest
from PIL import Image

from papilla.imaging.disc.shape import Disc
from papilla.imaging.features.portraits import colour_portrait, vessel_portrait
from papilla.imaging.field import find_field
from papilla.imaging.photograph import Photograph
from papilla.imaging.synthetic import draw


def portrait_of(portrait, eye, pixels):
    Image.fromarray(pixels.round().astype(np.uint8)).save(file := io.BytesIO(), "BMP")
    photograph = Photograph(file.getvalue())
    disc = Disc.circle(eye.disc_x, eye.disc_y, eye.disc_diameter, 1)
    return portrait(photograph, find_field(photograph), disc)


@pytest.mark.parametrize("portrait", [colour_portrait, vessel_portrait])
def test_another_camera_changes_far_less_than_another_eye(portrait):
    eye, other = draw(1), draw(2)
    outside = eye.pixels.max(axis=2, keepdims=True) < 5
    recoloured = np.where(outside, 255, eye.pixels * [0.6, 0.8, 1.1])
    usual = portrait_of(portrait, eye, eye.pixels)
    assert np.abs(portrait_of(portrait, eye, recoloured) - usual).mean() < 2
    assert np.abs(portrait_of(portrait, other, other.pixels) - usual).mean() > 8
