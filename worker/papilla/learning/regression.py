"""Logistic regression on SciPy's optimiser, since scikit-learn takes most of a second to import."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import minimize

from papilla.learning.scorers import logistic
from papilla.learning.table import Flags, Floats

# scikit-learn's. An unfinished fit is only a little more regularised, and the inner folds judge it.
STOPPING = {"gtol": 1e-4, "ftol": 64 * np.finfo(float).eps, "maxls": 50, "maxiter": 300}


def logistic_path(inputs: Floats, labels: Flags, costs: Floats) -> Iterator[Floats]:
    """The coefficients for each C in turn, with a ridge of 1 / C on all but the intercept."""
    terms = np.zeros(inputs.shape[1] + 1)
    for cost in costs:
        terms = regress(inputs, labels, terms, partial(np.multiply, 1 / cost))
        yield terms[:-1]


def regress(
    inputs: Floats,
    targets: Floats | Flags,
    start: Floats,
    penalty: Callable[[Floats], Floats],
    least_slope: float | None = None,
) -> Floats:
    """The slopes, then the intercept. `penalty` is the gradient of a quadratic prior."""

    def loss(terms: Floats) -> tuple[float, Floats]:
        slopes = terms[:-1]
        log_odds, pull = inputs @ slopes + terms[-1], penalty(slopes)
        errors = logistic(log_odds) - targets
        total = (np.logaddexp(0, log_odds) - targets * log_odds).sum() + pull @ slopes / 2
        return total / len(inputs), np.append(errors @ inputs + pull, errors.sum()) / len(inputs)

    bounds = [(least_slope, None)] * inputs.shape[1] + [(None, None)] if least_slope else None
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=STOPPING).x
