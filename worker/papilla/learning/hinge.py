"""The linear SVM for many more rows than features, where libsvm crawls at a large C.

It minimises libsvm's objective, |w|^2 / 2 + C sum(weight * max(0, 1 - margin)), by the augmented
Lagrangian method. Each round smooths the hinge's corner and takes Newton steps, in which only the
few rows near the margin enter the Hessian. Each C starts from the solution of the one before.
"""

from collections.abc import Iterator
from itertools import chain, islice, repeat

import numpy as np
from scipy.linalg.lapack import dposv

from papilla.learning.table import Flags, Floats

# How far a margin may break the optimality conditions: libsvm's own default.
TOLERANCE = 1e-3
# Widths of the smoothed corner. Wide ones reach the solution from afar in few steps.
OPENING_WIDTHS = (1.0, 0.3)
WIDTH = 0.1
MOST_STEPS = 100
# Keeps the Hessian definite despite rounding at a huge C; the solution does not depend on it.
LEAST_DAMPING = 1e-6


def hinge_path(inputs: Floats, labels: Flags, weights: Floats, costs: Floats) -> Iterator[Floats]:
    """The coefficients for each of the rising costs, until a larger one changes nothing."""
    solver = _Solver(inputs, labels, weights)
    widths = chain(OPENING_WIDTHS, repeat(WIDTH))
    for cost in costs:
        for width in islice(widths, MOST_STEPS):
            if solver.round(cost, width) < TOLERANCE:
                break
        yield solver.terms[:-1]
        if (solver.duals < weights).all():
            return


class _Solver:
    """`terms` are the coefficients, then the bias. `duals` are in units of C."""

    def __init__(self, inputs: Floats, labels: Flags, weights: Floats) -> None:
        self.design = np.column_stack([inputs, np.ones(len(inputs))])
        self.design *= np.where(labels, 1.0, -1.0)[:, None]
        rows, size = self.design.shape
        self.weights = weights
        self.terms, self.margins, self.duals = np.zeros(size), np.zeros(rows), np.zeros(rows)
        self.near, self.scatter = np.zeros(rows, bool), np.zeros((size, size))

    def round(self, cost: float, width: float) -> float:
        """Minimise the smoothed objective, update the duals, and return the worst violation."""
        ridge = np.append(np.full(len(self.terms) - 1, width / cost), 0)
        pull = self.duals + (1 - self.margins) / width
        for _ in range(MOST_STEPS):
            duals = pull.clip(0, self.weights)
            descent = width * (duals @ self.design) - ridge * self.terms
            step = self._solve(duals == pull, descent, max(width / cost, LEAST_DAMPING))
            move = self.design @ step
            length = self._search(pull, move, width, ridge * step, step, descent @ step)
            self.terms = self.terms + length * step
            self.margins += length * move
            pull = self.duals + (1 - self.margins) / width
            # A whole step met almost no corner on its way, so it ends far closer than its size.
            if np.abs(move).max() * max(length, 1) < (10 if length == 1 else 1) * TOLERANCE:
                break
        before, self.duals = self.duals, pull.clip(0, self.weights)
        return float(np.abs(self.duals - before).max()) * width

    def _solve(self, near: Flags, descent: Floats, damping: float) -> Floats:
        """The Newton step. Few rows join or leave the margin, so the Hessian is only amended."""
        for changed, amend in ((near & ~self.near, np.add), (self.near & ~near, np.subtract)):
            if changed.any():
                rows = self.design[changed]
                amend(self.scatter, rows.T @ rows, out=self.scatter)
        self.near = near
        hessian = self.scatter.copy()
        hessian.flat[:: len(hessian) + 1] += damping
        _, step, failed = dposv(hessian.T, descent, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the SVM's Hessian is not positive definite")
        return step

    def _search(
        self, pull: Floats, move: Floats, width: float, ridged: Floats, step: Floats, fall: float
    ) -> float:
        """The length at which the objective stops falling: Newton's method, kept in a bracket."""
        start, bend = ridged @ self.terms, ridged @ step
        length, low, high = 1.0, 0.0, np.inf
        for _ in range(MOST_STEPS):
            moved = pull - length / width * move
            duals = moved.clip(0, self.weights)
            slope = start + length * bend - width * (duals @ move)
            if abs(slope) <= 0.01 * fall + 1e-12:
                break
            low, high = (low, length) if slope > 0 else (length, high)
            inside = move[duals == moved]
            length -= slope / (bend + inside @ inside + 1e-12)
            if not low < length < high:
                length = min((low + high) / 2, 2 * low + 1)
        return length
