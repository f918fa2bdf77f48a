"""The linear algebra of the SVM's Newton steps."""

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrf, dpotrs

from papilla.learning.table import Flags, Floats

# The constant feature that carries the bias. A large one keeps the damping from slowing it.
BIAS_FEATURE = 30.0
# Past this, the products of every pair of rows cost more time and memory than they save.
MOST_ROWS_PER_FEATURE = 4


class Design:
    """The inputs and a constant feature, with the negatives' rows negated. It is never built."""

    def __init__(self, inputs: Floats, labels: Flags) -> None:
        self.inputs, self.signs = inputs, np.where(labels, 1.0, -1.0)
        self.gram = None
        if len(inputs) <= MOST_ROWS_PER_FEATURE * inputs.shape[1]:
            self.gram = inputs @ inputs.T
            self.gram += BIAS_FEATURE**2
        self.scatter, self.scattered = np.empty((0, 0)), np.zeros(len(inputs), bool)
        self.factor, self.factorised = np.empty((0, 0)), (b"", 0.0)

    def times(self, terms: Floats) -> Floats:
        return self.signs * (self.inputs @ terms[:-1] + BIAS_FEATURE * terms[-1])

    def sum_rows(self, shares: Floats) -> Floats:
        signed = self.signs * shares
        return np.concatenate([signed @ self.inputs, [BIAS_FEATURE * signed.sum()]])

    def solve(self, near: Flags, damping: float, right: Floats) -> Floats:
        """x in (R'R + damping I) x = right, for R the `near` rows.

        If they are fewer than the columns, Woodbury's identity lets it factorise RR' instead.
        """
        rows = near.nonzero()[0]
        if not len(rows):
            return right / damping
        gram = self.gram if len(rows) < len(right) else None
        if self.factorised != (asked := (near.tobytes(), damping)):
            matrix = self._scatter(near) if gram is None else gram.take(rows, 0).take(rows, 1)
            matrix.flat[:: len(matrix) + 1] += damping
            self.factor, failed = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("the SVM's Hessian is not positive definite")
            self.factorised = asked
        if gram is None:
            return dpotrs(self.factor, right, lower=True)[0]
        shares, signs = np.zeros(len(near)), self.signs[rows]
        shares[rows] = signs * dpotrs(self.factor, signs * self.times(right)[rows], lower=True)[0]
        return (right - self.sum_rows(shares)) / damping

    def _scatter(self, near: Flags) -> Floats:
        """The upper half of R'R. Few rows join or leave the margin, so it is only amended."""
        size = self.inputs.shape[1] + 1
        if not self.scatter.size:
            self.scatter = np.zeros((size, size))
        for changed, sign in ((near > self.scattered, 1), (near < self.scattered, -1)):
            if count := np.count_nonzero(changed):
                rows = np.full((count, size), BIAS_FEATURE)
                rows[:, :-1] = self.inputs[changed]
                dsyrk(sign, rows.T, 1, self.scatter.T, lower=True, overwrite_c=True)
        self.scattered = near
        return self.scatter.copy()
