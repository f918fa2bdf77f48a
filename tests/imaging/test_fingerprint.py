import cv2
import numpy as np
import pytest

from papilla.imaging.fingerprint import BITS, fingerprint, near_duplicates
from papilla.imaging.photograph import Photograph
from tests.shared import real


def of_file(path):
    return fingerprint(Photograph(path.read_bytes()))


def of_pixels(pixels, quality=80):
    data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return fingerprint(Photograph(data.tobytes()))


def synthetic_eye(seed):
    """The same field and disc every time; only the vessels differ."""
    pixels = cv2.circle(np.zeros((400, 500, 3), np.uint8), (250, 200), 190, (40, 90, 190), -1)
    cv2.circle(pixels, (330, 200), 25, (150, 210, 250), -1)
    for steps in np.random.default_rng(seed).normal(0, 30, (25, 8, 2)):
        path = (steps.cumsum(0) + np.array([290, 200])).astype(np.int32)
        cv2.polylines(pixels, [path], False, (30, 60, 150), 2, cv2.LINE_AA)
    return pixels * cv2.circle(np.zeros_like(pixels), (250, 200), 190, (1, 1, 1), -1)


def noisy(bits, share, random):
    return np.packbits(bits ^ (random.random(bits.shape) < share), axis=-1)


@pytest.mark.parametrize(
    "name", [None, "vessels_hrf/images/01_dr.jpg", "edema_crops/Normal/452.jpg"]
)
def test_saved_resized_squashed_and_padded_copies_match(name):
    pixels = cv2.imread(str(real(name))) if name else synthetic_eye(0)
    copies = [
        of_pixels(pixels, 40),
        of_pixels(cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)),
        of_pixels(cv2.resize(pixels, (512, 300), interpolation=cv2.INTER_AREA)),
        of_pixels(np.pad(pixels, ((40, 70), (30, 10), (0, 0)))),
    ]
    original = of_pixels(pixels, 95)
    assert [near_duplicates([original, copy]) for copy in copies] == [[(0, 1)]] * 4


def test_eyes_that_differ_only_in_their_vessels_do_not_match():
    assert near_duplicates([of_pixels(synthetic_eye(seed)) for seed in range(30)]) == []


def test_the_public_sets_known_copies_match_and_different_eyes_do_not():
    copies = ["rfmid2/Test_set/385.jpg", "rfmid2/Test_set/386.jpg"]
    copies += ["edema_crops/Normal/452.jpg", "edema_crops/Pseudopapilledema/149.jpg"]
    files = [*map(real, copies), *real("vessels_chase/images").iterdir()]
    assert near_duplicates([of_file(file) for file in files]) == [(0, 1), (2, 3)]


def test_featureless_images_match_nothing():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (200, 1))
    disc = cv2.circle(np.zeros((300, 300, 3), np.uint8), (150, 150), 140, (40, 90, 190), -1)
    flat = [np.full((side, side, 3), level, np.uint8) for side in (1, 99) for level in (0, 99, 255)]
    assert near_duplicates([of_pixels(p) for p in [ramp, disc, *flat] * 2]) == []
    assert near_duplicates([]) == []


def test_planted_copies_are_found_among_thousands():
    random = np.random.default_rng(0)
    bits = random.random((5000, BITS)) < 0.5
    codes = [
        b"",
        *map(bytes, np.packbits(bits, axis=1)),
        *map(bytes, noisy(bits[:200], 0.12, random)),
    ]
    assert near_duplicates(codes) == [(n, n + 5000) for n in range(1, 201)]
    assert near_duplicates(codes, new=[0, 7, 5009, 4000]) == [(7, 5007), (9, 5009)]


def test_thousands_of_copies_are_joined_by_one_pair_each():
    random = np.random.default_rng(0)
    bits = np.tile(random.random(BITS) < 0.5, (3000, 1))
    pairs = near_duplicates([*map(bytes, noisy(bits, 0.05, random))])
    assert len(pairs) == 2999
    assert len(np.unique(pairs)) == 3000
