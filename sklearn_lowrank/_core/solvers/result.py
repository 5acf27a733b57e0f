"""The result type of both solvers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils.typing import FloatArray


class SolverResult(NamedTuple):
    """A self-expression, and how the solver reached it."""

    coef: FloatArray
    """The symmetric coefficients: FLRSC's U, or WTSPSC's non-negative D with a zero diagonal."""
    kernel: FloatArray
    """The kernel that `coef` is a self-expression in: the mean, or WTSPSC's consensus E."""
    weights: FloatArray
    """The weight of each base kernel, in [0, 1]. All are 1 for FLRSC."""
    history: NDArray[np.float64]
    """The objective after each iteration."""
    converged: bool

    @property
    def n_iter(self) -> int:
        return len(self.history)
