import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest

from papilla.imaging.field import Field, find_field
from papilla.imaging.outcomes import Declined
from papilla.imaging.photograph import Photograph
from tests.imaging.variants import VARIANTS, padded, saved
from tests.shared import real

X, Y, RADIUS = 330, 205, 240


def phantom():
    """A field that the frame cuts at top and bottom, with a notch on its rim."""
    rows, columns = np.mgrid[:420, :640]
    reach = np.hypot(columns - X, rows - Y) / RADIUS
    shade = (1 - 0.5 * reach**2) * (1 + 0.05 * np.sin(columns / 9) * np.sin(rows / 7))
    pixels = ((reach < 1) * shade)[..., None] * (200, 100, 50)
    return cv2.circle(pixels.astype(np.uint8), (X + 175, Y - 175), 14, (100, 50, 25), -1)


def area(field):
    return cv2.contourArea(np.float32(field.outline))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_cameras_circle_is_recovered_however_the_file_was_saved(variant):
    change, shift, scale = VARIANTS[variant]
    scale = np.ones(2) * scale
    field = find_field(saved(change(phantom()), ".jpg"))
    assert field.rimmed
    assert (field.x, field.y) == pytest.approx(np.add((X, Y), shift) * scale, abs=2)
    assert field.diameter == pytest.approx(2 * RADIUS * scale[0], rel=0.01)
    assert field.aspect == (1 if scale[0] == scale[1] else pytest.approx(scale[1] / scale[0], 0.01))
    outline = np.array(field.outline) / scale - shift
    assert np.hypot(*(outline - (X, Y)).T).max() < RADIUS
    assert -1 <= outline[:, 1].min() < outline[:, 1].max() <= 420
    assert area(field) / scale.prod() > 0.94 * phantom().any(axis=2).sum()


def test_a_side_that_fades_into_a_grey_background_does_not_shrink_the_circle():
    fading = phantom() * np.linspace(0.5, 0.02, 640)[:, None] + (17, 15, 28)
    field = find_field(saved(fading.astype(np.uint8)))
    assert (field.aspect, field.diameter) == (1, pytest.approx(2 * RADIUS, rel=0.02))


@pytest.mark.parametrize("grey", [False, True])
def test_a_borderless_photograph_is_all_field(grey):
    pixels = phantom()[80:330, 180:480]
    field = find_field(saved(pixels[..., 1] if grey else pixels))
    assert (field.rimmed, field.aspect, field.diameter) == (False, 1, 300)
    assert area(field) == pytest.approx(250 * 300, rel=0.001)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255)])
def test_padding_around_a_crop_is_not_a_rim(colour):
    field = find_field(saved(padded(phantom()[80:330, 180:480], colour)))
    assert not field.rimmed
    assert (field.x, field.y) == pytest.approx((299.5, 154.5), abs=2)
    assert field.diameter == pytest.approx(300, rel=0.03)


def test_a_crops_piece_of_rim_is_left_out_but_makes_no_whole_field():
    crop = phantom()[20:180, 110:270]
    field = find_field(saved(crop))
    inside = field.mask(field.view(79.5, 79.5, 160, 160))
    assert (field.rimmed, field.aspect) == (False, 1)
    assert crop[inside].any(axis=1).all()
    assert inside.sum() > 0.95 * crop.any(axis=2).sum()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_photograph_is_declined(level):
    with pytest.raises(Declined, match="blank"):
        find_field(saved(np.full((200, 300, 3), level, np.uint8)))


def test_a_sliver_is_declined():
    with pytest.raises(Declined, match="640 x 5 pixels"):
        find_field(saved(phantom()[200:205]))


def test_a_field_survives_json():
    field = find_field(saved(phantom()))
    assert Field(**json.loads(json.dumps(asdict(field)))) == field


def test_rfmid2s_small_files_are_unsquashed_to_their_cameras_four_by_three():
    photographs = [Photograph(p.read_bytes()) for p in real("rfmid2/Test_set").glob("2*.jpg")]
    aspects = [find_field(p).aspect for p in photographs if p.width == 512]
    assert len(aspects) > 5
    assert aspects == pytest.approx([4 / 3] * len(aspects), abs=0.04)
