"""The classifiers, each fitted to scaled features along a rising series of C."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from papilla.learning.hinge import hinge_path
from papilla.learning.protocol import Protocol
from papilla.learning.regression import logistic_path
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
# With many common cases to each rare one, an SVM can settle on calling everything common, and its
# scores become noise. Past the first ratio, the inner folds also try weighting to the second.
IMBALANCED, EVENED = 3.0, 2.0
LEAST_SPREAD = 1e-9

# A classifier's coefficients at each C in turn. Calibration supplies the intercept.
Path = Iterator[Floats]


@dataclass(frozen=True, eq=False)
class Classifier:
    """One kind of classifier on some columns, with every setting fixed but C."""

    kind: str
    columns: Integers
    costs: Floats
    select: int | None = None
    width: float = 1.0
    positive_weight: float = 1.0

    def path(self, scaled: Floats, labels: Flags) -> list[Scorer]:
        """A scorer for each value of C. One that a larger C would not change is repeated."""
        columns = self.columns
        if self.select is not None and self.select < len(columns):
            columns = np.sort(columns[mrmr(scaled[:, columns], labels, self.select)])
        inputs = scaled if len(columns) == scaled.shape[1] else scaled[:, columns]
        weights = np.where(labels, self.positive_weight, 1.0)
        if self.kind == "gaussian":
            sigma = self.width * len(columns) ** 0.5
            kernel = gaussian_kernel(inputs, inputs, sigma)
            fits = _standardise(_kernel_path(kernel, labels, weights, self.costs), kernel)
            scorers = [
                Scorer(columns, duals[duals != 0], bias, inputs[duals != 0], sigma)
                for duals, bias in fits
            ]
        else:
            path = (
                logistic_path(inputs, labels, self.costs)
                if self.kind == "logistic"
                else hinge_path(inputs, labels, weights, self.costs)
            )
            scorers = [Scorer(columns, *fit) for fit in _standardise(path, inputs)]
        return scorers + scorers[-1:] * (len(self.costs) - len(scorers))


def candidates(table: Table, protocol: Protocol) -> dict[str, list[Classifier]]:
    """What the inner folds choose among, for the `paper` features, the `deep` ones, or both."""
    deep = families(table.names).get(DEEP_FAMILY, np.empty(0, int))
    paper = np.setdiff1d(np.arange(len(table.names)), deep)
    costs = np.geomspace(protocol.c_low, protocol.c_high, protocol.c_count)
    odds = float(table.labels.sum() / (~table.labels).sum())
    weights = [1.0]
    if max(odds, 1 / odds) > IMBALANCED:
        weights.append((EVENED if odds > 1 else 1 / EVENED) / odds)
    both = {
        "paper": [
            Classifier(protocol.kernel, paper, costs, protocol.select, width, weight)
            for width in (GAUSSIAN_WIDTHS if protocol.kernel == "gaussian" else (1.0,))
            for weight in weights
        ],
        "deep": [Classifier("logistic", deep, LOGISTIC_COSTS)],
    }
    wanted = {name: both[name] for name in both if protocol.features in (name, "combined")}
    for name, (classifier, *_) in wanted.items():
        if not len(classifier.columns):
            raise Refusal(f"The table has no {name} features. Measure them, or choose others.")
        if classifier.kind == "gaussian" and len(table.labels) > MOST_GAUSSIAN_ROWS:
            raise Refusal(
                f"The Gaussian kernel takes at most {MOST_GAUSSIAN_ROWS:,} photographs. "
                "Use the linear kernel."
            )
    return wanted


def _standardise(path: Path, inputs: Floats) -> Iterator[tuple[Floats, float]]:
    """Coefficients and a bias that give the training scores mean 0 and spread 1.

    A weak SVM's scale can change a thousandfold from one training set to the next, and the
    calibration learnt in the inner folds has to hold for the final fit.
    """
    for coefficients in path:
        scores = inputs @ coefficients
        spread = max(scores.std(), LEAST_SPREAD)
        yield coefficients / spread, float(-scores.mean() / spread)


def _kernel_path(kernel: Floats, labels: Flags, weights: Floats, costs: Floats) -> Path:
    """libsvm's signed dual coefficients, until a larger C would change nothing."""
    from sklearn import config_context, svm  # slow to import, and only this kernel needs it

    for cost in costs:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = svm.SVC(C=cost, kernel="precomputed").fit(kernel, labels, weights)
        duals = np.zeros(len(labels))
        duals[machine.support_] = machine.dual_coef_[0]
        yield duals
        if (np.abs(duals) < cost * weights).all():
            return
