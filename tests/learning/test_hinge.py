import numpy as np
import pytest
from sklearn.svm import SVC

from papilla.learning.hinge import hinge_path
from tests.learning.cohorts import cohort

COSTS = np.geomspace(0.1, 100, 4)


@pytest.mark.parametrize(("gap", "positive_weight"), [(1, 1), (3, 1), (9, 1), (2, 5)])
def test_each_solution_is_libsvms(gap, positive_weight):
    table = cohort(120, glcm=(8, gap))
    inputs = np.column_stack([table.values, table.values[:, 0], np.zeros(120)])
    weights = np.where(table.labels, positive_weight, 1.0)
    path = list(hinge_path(inputs, table.labels, weights, COSTS))
    path += path[-1:] * (len(COSTS) - len(path))
    for cost, found in zip(COSTS, path, strict=True):
        machine = SVC(kernel="linear", C=cost, tol=1e-5).fit(inputs, table.labels, weights)
        assert np.linalg.norm(found - machine.coef_[0]) < 0.02 * np.linalg.norm(machine.coef_)


def test_the_path_ends_once_the_classes_are_separated():
    table = cohort(120, glcm=(8, 12))
    assert len(list(hinge_path(table.values, table.labels, np.ones(120), COSTS))) < len(COSTS)


def test_features_that_say_nothing_get_no_weight():
    values = np.tile(cohort(40).values, (2, 1))
    for found in hinge_path(values, np.arange(80) < 40, np.ones(80), np.array([0.1, 1e9])):
        assert np.abs(found).max() < 1e-3
