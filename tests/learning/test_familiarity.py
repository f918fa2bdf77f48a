import numpy as np
import pytest

from papilla.learning.familiarity import _principal_axes


@pytest.mark.parametrize("shape", [(200, 60), (12, 300), (40, 4)])
def test_the_randomised_axes_are_the_exact_ones(shape):
    values = np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1])
    singular, axes = _principal_axes(values, 2, seed=0)
    exact = np.linalg.svd(values, full_matrices=False)
    assert singular == pytest.approx(exact.S[:2])
    assert np.abs(axes @ exact.Vh[:2].T) == pytest.approx(np.eye(2), abs=1e-4)
