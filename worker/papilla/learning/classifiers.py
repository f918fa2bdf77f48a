"""The classifiers, each fitted to scaled features along a rising series of C."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from papilla.learning.protocol import Protocol
from papilla.learning.scorers import Scorer, gaussian_kernel
from papilla.learning.selection import mrmr
from papilla.learning.table import Flags, Floats, Integers, Table, families
from papilla.schema.errors import Refusal

DEEP_FAMILY = "deep"
LOGISTIC_COSTS = np.logspace(-3, 0, 4)
# Sigma over the root of the number of features. The NVD paper's best lay from 0.75 to 1.3.
GAUSSIAN_WIDTHS = (0.5, 1.0, 2.0)
# The kernel of this many rows takes 0.8 GB.
MOST_GAUSSIAN_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Classifier:
    """One kind of classifier on some columns, with the grid that the inner folds search."""

    kind: str
    columns: Integers
    costs: Floats
    select: int | None = None
    widths: tuple[float, ...] = (1.0,)

    def path(self, scaled: Floats, labels: Flags, width: float, steps: int) -> list[Scorer]:
        """A scorer for each of the first `steps` values of C."""
        columns, costs = self.columns, self.costs[:steps]
        if self.select is not None and self.select < len(columns):
            columns = np.sort(columns[mrmr(scaled[:, columns], labels, self.select)])
        inputs = scaled if len(columns) == scaled.shape[1] else scaled[:, columns]
        if self.kind == "gaussian":
            sigma = width * len(columns) ** 0.5
            scorers = [
                Scorer(columns, duals[duals != 0], bias, inputs[duals != 0], sigma)
                for duals, bias in _dual_path(gaussian_kernel(inputs, inputs, sigma), labels, costs)
            ]
        else:
            solve = _logistic_path if self.kind == "logistic" else _linear_path
            scorers = [Scorer(columns, *solution) for solution in solve(inputs, labels, costs)]
        return scorers + scorers[-1:] * (steps - len(scorers))


def classifiers_for(table: Table, protocol: Protocol) -> dict[str, Classifier]:
    """The `paper` classifier, the `deep` one, or both."""
    deep = families(table.names).get(DEEP_FAMILY, np.empty(0, int))
    paper = np.setdiff1d(np.arange(len(table.names)), deep)
    costs = np.geomspace(protocol.c_low, protocol.c_high, protocol.c_count)
    widths = GAUSSIAN_WIDTHS if protocol.kernel == "gaussian" else (1.0,)
    both = {
        "paper": Classifier(protocol.kernel, paper, costs, protocol.select, widths),
        "deep": Classifier("logistic", deep, LOGISTIC_COSTS),
    }
    wanted = {name: both[name] for name in both if protocol.features in (name, "combined")}
    for name, classifier in wanted.items():
        if not len(classifier.columns):
            raise Refusal(f"The table has no {name} features. Measure them, or choose others.")
        if classifier.kind == "gaussian" and len(table.labels) > MOST_GAUSSIAN_ROWS:
            raise Refusal(
                f"The Gaussian kernel takes at most {MOST_GAUSSIAN_ROWS:,} photographs. "
                "Use the linear kernel."
            )
    return wanted


def _linear_path(inputs: Floats, labels: Flags, costs: Floats) -> Iterator[tuple[Floats, float]]:
    for duals, bias in _dual_path(inputs @ inputs.T, labels, costs):
        yield duals @ inputs, bias


def _dual_path(kernel: Floats, labels: Flags, costs: Floats) -> Iterator[tuple[Floats, float]]:
    """libsvm's signed dual coefficients and bias, until a larger C would change nothing."""
    for cost in costs:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(C=cost, kernel="precomputed").fit(kernel, labels)
        duals = np.zeros(len(labels))
        duals[machine.support_] = machine.dual_coef_[0]
        yield duals, float(machine.intercept_[0])
        if np.abs(duals).max() < cost:
            return


def _logistic_path(inputs: Floats, labels: Flags, costs: Floats) -> Iterator[tuple[Floats, float]]:
    regression = LogisticRegression(warm_start=True, max_iter=300)
    for cost in costs:
        # An unfinished fit is only a little more regularised, and the inner folds judge it.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.set_params(C=cost).fit(inputs, labels)
        yield regression.coef_[0].copy(), float(regression.intercept_[0])
