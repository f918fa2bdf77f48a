import numpy as np
import pytest

from papilla.imaging.vessels.levels import Feedback, growths


def rows(count):
    """A mask of whole rows; each is half a percent of the window."""
    mask = np.zeros((200, 200), bool)
    mask[:count] = True
    return mask


@pytest.mark.parametrize(
    ("counts", "level"),
    [
        ((10, 19), 1),
        ((10, 20), 2),
        ((10, 30), 2),
        ((10, 31), 1),
        ((30, 15), 1),
        ((0, 15, 30, 45), 4),
        ((0, 15, 16, 31), 2),
        ((10,), 1),
    ],
)
def test_levels_are_kept_while_they_add_five_to_ten_percent(counts, level):
    assert Feedback().level(growths(map(rows, counts))) == level


def test_a_level_that_adds_scattered_pixels_is_not_kept():
    scattered = np.zeros((200, 200), bool)
    scattered[::4, ::4] = True
    assert Feedback().level(growths([rows(0), scattered])) == 1
    assert Feedback().level(growths([rows(0), scattered | rows(2)])) == 2


def test_no_level_is_made_after_one_is_refused():
    masks = map(rows, (0, 1, 2, 3))
    Feedback().level(growths(masks))
    assert len(list(masks)) == 2
