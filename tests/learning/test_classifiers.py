"""The linear SVM's path is libsvm's, whichever solver finishes it."""

from unittest import mock

import numpy as np
import pytest
from sklearn.svm import SVC

from papilla.learning import classifiers


def test_the_newton_solver_takes_over_a_wide_table_that_is_barely_separable():
    random = np.random.default_rng(0)
    values = random.normal(size=(80, 8)) @ random.normal(size=(8, 120)) / 8
    values += random.normal(0, 0.003, values.shape)
    labels, costs = np.arange(80) % 2 == 0, np.geomspace(0.01, 100, 5)
    linear = classifiers.Classifier("linear", np.arange(120), costs)

    with mock.patch.object(classifiers, "hinge_path", wraps=classifiers.hinge_path) as newton:
        scorers = linear.path(values, labels)

    assert 0 < len(newton.call_args.args[3]) < len(costs)
    for cost, scorer in zip(costs, scorers, strict=True):
        expected = (
            SVC(C=cost, kernel="linear", tol=1e-5).fit(values, labels).decision_function(values)
        )
        assert np.corrcoef(scorer.score(values), expected)[0, 1] == pytest.approx(1, abs=1e-3)
