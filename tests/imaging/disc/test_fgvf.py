import numpy as np
import pytest
from scipy import ndimage

from papilla.imaging.disc import fgvf

ROWS, COLUMNS = np.indices((112, 112))
EVERYWHERE = np.ones((112, 112), bool)


def ellipse(x, y, across, down):
    return np.hypot((COLUMNS - x) / across, (ROWS - y) / down) < 1


def image_of(disc):
    noise = np.random.default_rng(0).normal(0, 2, disc.shape)
    return (ndimage.gaussian_filter(60.0 * disc, 1.5) + 100 + noise).astype(np.float32)


@pytest.mark.parametrize("shape", [(56, 56, 19, 19), (56, 56, 36, 33), (66, 48, 24, 30)])
def test_the_contour_shrinks_grows_or_moves_onto_the_disc(shape):
    disc = ellipse(*shape)
    found = fgvf.evolve(image_of(disc), EVERYWHERE, radius=28)
    assert 2 * (found & disc).sum() / (found.sum() + disc.sum()) > 0.93


def test_the_force_is_that_of_the_factorised_feature_matrix():
    disc = ellipse(50, 60, 25, 25)
    bins = fgvf.spectral_bins(image_of(disc), EVERYWHERE)
    one_hot = (bins[..., None] == np.arange(fgvf.BINS)).astype(float)
    local = ndimage.uniform_filter(one_hot, (1, fgvf.WINDOW, fgvf.WINDOW, 1), mode="mirror")
    up = local.cumsum(axis=-1)
    features = np.concatenate([up, 1 - up], axis=-1).transpose(0, 3, 1, 2).reshape(-1, *disc.shape)
    representative = np.column_stack([features[:, part].mean(axis=1) for part in (disc, ~disc)])
    weights = np.linalg.lstsq(representative, features.reshape(len(features), -1))[0]
    expected = (weights[0] - weights[1]).reshape(disc.shape)
    np.testing.assert_allclose(fgvf.force(bins, disc, ~disc), expected, atol=0.01)


def test_a_contour_has_converged_only_once_it_moves_under_a_twentieth_of_a_pixel():
    disc = ellipse(56, 56, 30, 30)
    assert fgvf.converged(disc, disc | ((ROWS == 56) & (COLUMNS == 86)))
    assert not fgvf.converged(disc, ellipse(56.2, 56, 30, 30))
