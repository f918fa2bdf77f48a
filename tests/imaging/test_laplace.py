import numpy as np

from papilla.imaging.laplace import fill


def test_a_harmonic_surface_is_restored_under_vessels():
    y, x = np.indices((90, 101), np.float32)
    surface = 100 + ((x - 40) ** 2 - (y - 50) ** 2) / 40 + 0.3 * x
    holes = np.zeros(surface.shape, bool)
    holes[10:80, 30:38] = holes[40:45, 10:90] = True
    filled = fill(np.where(holes, 0, surface), holes, sweeps=12)
    assert np.array_equal(filled[~holes], surface[~holes])
    assert np.abs(filled - surface).max() < 0.5


def test_one_known_pixel_fills_everything():
    image = np.zeros((50, 37), np.float32)
    image[49, 36] = 7
    np.testing.assert_allclose(fill(image, image == 0), 7, rtol=1e-4)
