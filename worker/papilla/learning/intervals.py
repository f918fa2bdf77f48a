"""95% intervals, from resampling whole groups of photographs."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from papilla.learning.table import Flags, Floats, Integers

Z = 1.959964
MOST_RESAMPLES = 2000
FEWEST_RESAMPLES = 200
# Rows times resamples. A cohort large enough to get fewer resamples has narrow intervals anyway.
RESAMPLING_BUDGET = 10_000_000
BATCH_CELLS = 100_000
# With fewer cases than this right, or fewer wrong, the percentile bootstrap is too narrow.
FEW_OUTCOMES = 15

Statistic = Callable[[Floats], Floats]


def bootstrap(
    statistics: Mapping[str, Statistic], labels: Flags, groups: Integers, seed: int
) -> dict[str, Floats]:
    """Each statistic's estimate, lower bound and upper bound, along the first axis.

    A statistic takes row weights (resamples, n), and gives NaN where it is undefined.
    """
    draws: dict[str, list[Floats]] = {name: [] for name in statistics}
    with np.errstate(invalid="ignore"):
        for weights in _resample(labels, groups, seed):
            for name, statistic in statistics.items():
                draws[name].append(statistic(weights))
    results = {}
    for name, statistic in statistics.items():
        estimate = statistic(np.ones((1, len(labels))))[0]
        values = np.concatenate(draws[name])
        defined = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        low, high = np.quantile(values[defined], [0.025, 0.975], axis=0)
        results[name] = np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])
    return results


def proportion_interval(resampled: Floats, cases: int) -> list[float]:
    """The bootstrap's bounds, widened to Wilson's where it cannot be trusted."""
    return _widen(resampled, cases, lambda p: p * (1 - p) / cases)


def auc_interval(resampled: Floats, positives: int, negatives: int) -> list[float]:
    """The bootstrap's bounds, widened to Newcombe's (2006) where it cannot be trusted."""

    def variance(a: Floats) -> Floats:
        shared = ((positives + negatives) / 2 - 1) * ((1 - a) / (2 - a) + a / (1 + a))
        return a * (1 - a) * (1 + shared) / (positives * negatives)

    return _widen(resampled, min(positives, negatives), variance)


def _widen(resampled: Floats, cases: int, variance: Callable[[Floats], Floats]) -> list[float]:
    """Resampling a few cases, or many with only a few errors, would claim a false certainty."""
    estimate, low, high = resampled
    if cases * min(estimate, 1 - estimate) < FEW_OUTCOMES or np.isclose(low, high):
        candidates = np.arange(10_001) / 10_000
        plausible = candidates[(candidates - estimate) ** 2 <= Z**2 * variance(candidates)]
        low, high = plausible.min(initial=low), plausible.max(initial=high)
    return [float(low), float(high)]


def _resample(labels: Flags, groups: Integers, seed: int) -> Iterator[Floats]:
    """Batches of row weights. Negative, mixed and positive groups each keep their number."""
    _, groups = np.unique(groups, return_inverse=True)
    kinds = np.sign(np.bincount(groups, labels)) - np.sign(np.bincount(groups, ~labels))
    places = np.argsort(np.argsort(kinds, kind="stable"))[groups]
    sizes = np.unique(kinds, return_counts=True)[1]
    generator = np.random.default_rng(seed)
    total = int(np.clip(RESAMPLING_BUDGET // len(labels), FEWEST_RESAMPLES, MOST_RESAMPLES))
    batch = max(1, BATCH_CELLS // len(labels))
    for done in range(0, total, batch):
        offsets = np.arange(min(batch, total - done))[:, None]
        counts = []
        for size in sizes:
            drawn = generator.integers(size, size=(len(offsets), size)) + offsets * size
            counts.append(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape))
        yield np.hstack(counts, dtype=float).take(places, 1)
