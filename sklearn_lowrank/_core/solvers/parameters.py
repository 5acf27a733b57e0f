"""Validated solver parameters, and their presets for images and for tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..._utils.validation import check_number


@dataclass(frozen=True, kw_only=True)
class IRLSParameters:
    """Parameters of the FLRSC model. Change one with `dataclasses.replace`."""

    p: float
    """The Schatten exponent, in (0, 1]."""
    alpha: float
    """The weight of the fuzzy term."""
    beta: float
    """The weight of the reconstruction error."""
    rho: float = 1.1
    """The smoothing µ is divided by this at each iteration."""
    max_iter: int
    tol: float = 1e-4
    """Stop once no entry of U can have changed by more than this."""

    def __post_init__(self) -> None:
        _check_common_parameters(self)
        _check_finite_number(self.rho, "rho", 1, inclusive=False)


@dataclass(frozen=True, kw_only=True)
class ADMMParameters:
    """Parameters of the WTSPSC model. Change one with `dataclasses.replace`."""

    p: float
    """The Schatten exponent, in (0, 1]."""
    alpha: float
    """The weight of the block-diagonal term."""
    beta: float
    """The weight of the kernel-consensus term."""
    lam: float
    """The weight of the low-rank term."""
    mu: float
    """The ADMM penalty."""
    rank: int | None = None
    """How many singular values of the consensus kernel are not shrunk. None: the cluster count."""
    n_blocks: int | None = None
    """The number of diagonal blocks that the regularizer favors. None: the cluster count."""
    max_iter: int
    tol: float = 1e-4
    """Stop once C, D, E and F each change by at most this, in Frobenius norm."""

    def __post_init__(self) -> None:
        _check_common_parameters(self)
        _check_finite_number(self.lam, "lam", 0)
        _check_finite_number(self.mu, "mu", 0, inclusive=False)
        if self.rank is not None:
            check_number(self.rank, "rank", 0, integer=True)
        if self.n_blocks is not None:
            check_number(self.n_blocks, "n_blocks", 1, integer=True)


type SolverParameters = IRLSParameters | ADMMParameters


def _check_common_parameters(parameters: SolverParameters) -> None:
    check_number(parameters.p, "p", 0, 1)
    _check_finite_number(parameters.p, "p", 0, inclusive=False)
    _check_finite_number(parameters.alpha, "alpha", 0)
    _check_finite_number(parameters.beta, "beta", 0, inclusive=False)
    _check_finite_number(parameters.tol, "tol", 0)
    check_number(parameters.max_iter, "max_iter", 1, integer=True)


def _check_finite_number(
    value: float, name: str, minimum: float, *, inclusive: bool = True
) -> None:
    check_number(value, name, minimum)
    if math.isinf(value):
        raise ValueError(f"{name} must be finite; got {value!r}.")
    if value == minimum and not inclusive:
        raise ValueError(f"{name} must be greater than {minimum}; got {value!r}.")


IMAGE_PRESETS: Mapping[str, SolverParameters] = {
    "flrsc": IRLSParameters(p=0.8, alpha=12.0, beta=2.0, max_iter=20),
    "wtspsc": ADMMParameters(
        p=0.8, alpha=0.01, beta=10.0, lam=0.1, mu=10.0, rank=10, n_blocks=5, max_iter=2
    ),
}
TABLE_PRESETS: Mapping[str, SolverParameters] = {
    "flrsc": IRLSParameters(p=0.8, alpha=200.0, beta=100.0, max_iter=200),
    "wtspsc": ADMMParameters(p=0.8, alpha=0.01, beta=10.0, lam=0.1, mu=2.0, max_iter=2),
}
