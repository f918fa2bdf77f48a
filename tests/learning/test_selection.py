import numpy as np
from sklearn.metrics import mutual_info_score

from papilla.learning.selection import mrmr
from tests.learning.cohorts import cohort


def test_copies_and_constants_lose_to_a_weaker_independent_feature():
    table = cohort(800, strong=(1, 2.0), weak=(1, 1.2), noise=(2, 0))
    values = np.column_stack([table.values, table.values[:, 0] * 2, np.ones(800)])
    assert mrmr(values, table.labels, 2).tolist() == [0, 1]
    assert mrmr(values, table.labels, 9)[-1] == 5


def test_the_order_follows_the_definition():
    table = cohort(200, glcm=(6, 2.0))
    values = table.values.cumsum(axis=1)
    levels = (values.argsort(axis=0).argsort(axis=0) // 50).T
    expected = []

    def merit(column):
        redundancy = [mutual_info_score(levels[column], levels[other]) for other in expected]
        return mutual_info_score(levels[column], table.labels) - np.mean(redundancy or [0])

    for _ in range(4):
        expected.append(max(set(range(6)) - set(expected), key=merit))
    assert mrmr(values, table.labels, 4).tolist() == expected
