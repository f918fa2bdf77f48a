import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from papilla.learning.regression import logistic_path
from tests.learning.cohorts import cohort


@pytest.mark.parametrize("features", [5, 200])
def test_each_fit_is_scikit_learns(features):
    table, costs = cohort(100, deep=(features, 2.0)), np.logspace(-3, 0, 4)
    inputs = table.values.astype(float)
    for cost, found in zip(costs, logistic_path(inputs, table.labels, costs), strict=True):
        [expected] = LogisticRegression(C=cost, tol=1e-8).fit(inputs, table.labels).coef_
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)
