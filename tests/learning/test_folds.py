import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from papilla.learning.folds import count_cases, inner_folds, plan_folds
from papilla.learning.protocol import Protocol
from papilla.schema.errors import Refusal


def test_groups_stay_whole_and_every_fold_can_train_and_test():
    generator = np.random.default_rng(0)
    for seed in range(300):
        rows = generator.integers(8, 80)
        groups = generator.zipf(1.3, rows) % generator.integers(5, 40)
        labels = generator.random(rows) < generator.uniform(0.1, 0.9)
        if min(count_cases(labels, groups)) < 3:
            continue
        plan = plan_folds(labels, groups, Protocol(), seed)
        assert len(set(zip(groups, plan.folds, strict=True))) == len(set(groups))
        for fold in range(plan.count):
            training = plan.folds != fold
            assert set(labels[~training]) == {False, True}
            for held_out in inner_folds(labels[training], groups[training], Protocol(), seed):
                assert set(labels[training][held_out]) == {False, True}


@pytest.mark.parametrize("seed", range(4))
def test_without_groups_the_folds_are_scikit_learns(seed):
    labels = np.random.default_rng(seed).random(83) < 0.4
    folds = plan_folds(labels, np.arange(83), Protocol(), seed).folds
    expected = StratifiedKFold(10, shuffle=True, random_state=seed).split(labels, labels)
    assert all((folds[held_out] == fold).all() for fold, (_, held_out) in enumerate(expected))


def test_grouped_folds_share_each_class_evenly():
    groups = np.arange(400) // 2
    labels = groups < 50
    plan = plan_folds(labels, groups, Protocol(), 0)
    assert set(np.bincount(plan.folds[labels])) == {10}
    assert set(np.bincount(plan.folds[~labels])) == {30}
    assert not plan.warnings
    assert (plan.folds != plan_folds(labels, groups, Protocol(), 1).folds).any()


def test_few_cases_get_fewer_folds_and_a_warning():
    plan = plan_folds(np.arange(100) < 8, np.arange(100), Protocol(), 0)
    assert plan.count == 4
    assert "only 8 independent positive cases" in plan.warnings[0]


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        ([], [], "no usable"),
        ([True] * 9, range(9), "one class.*Add negative"),
        ([True] * 5 + [False] * 4, [0, 0, 0, 1, 1, 2, 3, 4, 5], "3 independent positive.*has 2"),
    ],
)
def test_what_cannot_be_cross_validated_is_refused(labels, groups, message):
    with pytest.raises(Refusal, match=message):
        plan_folds(labels, list(groups), Protocol(), 0)


@pytest.mark.parametrize(("positives", "folds"), [(3000, 3), (300, 10)])
def test_a_large_cohort_runs_fewer_inner_folds_unless_a_class_is_scarce(positives, folds):
    rows = np.arange(9000)
    assert len(inner_folds(rows < positives, rows, Protocol(), 0)) == folds
