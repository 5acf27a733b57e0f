"""The parameters and the validation that the table and image back ends share."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from .._core.kernels import KERNEL_BANKS
from .._core.solvers.parameters import SolverParameters
from .._image.record import SuperpixelRecord
from .._table.representation_names import REPRESENTATIONS
from .._table.view_columns import View
from .._utils.typing import RandomStateLike
from .._utils.validation import check_choice, check_number

type TableLike = ArrayLike | sparse.sparray | sparse.spmatrix
type Samples = TableLike | Sequence[SuperpixelRecord]


class ClustererParameters(BaseEstimator):
    """The parameters of FLRSC and WTSPSC that a back end reads."""

    _method: ClassVar[str]
    """The key of the solver's presets."""
    n_clusters: int | None
    tol: float | None
    assign_labels: str
    merge_threshold: float | None
    kernel: str
    views: Sequence[View] | None
    representation: str
    preprocess: bool | str
    n_links: int | str | None
    n_landmarks: int | str | None
    n_jobs: int | None
    random_state: RandomStateLike


class Backend:
    """Runs an estimator on one kind of input. Constructing it validates the parameters."""

    def __init__(
        self, estimator: ClustererParameters, presets: Mapping[str, SolverParameters]
    ) -> None:
        _check_parameters(estimator)
        preset = presets[estimator._method]
        values = {field.name: getattr(estimator, field.name) for field in fields(preset)}
        overrides = {name: value for name, value in values.items() if value is not None}
        self.estimator = estimator
        self.solver = replace(preset, **overrides)

    def warn_if_unconverged(self, converged: bool, n_iter: int) -> None:
        """Warn only of a positive `tol` that the user set: 0 requests all `max_iter` iterations."""
        if (tol := self.estimator.tol) and not converged:
            warn_of_convergence(f"tol={tol} was not met in {n_iter} iterations; raise max_iter.")


def warn_of_convergence(message: str) -> None:
    """Issue a `ConvergenceWarning` at the first frame outside this package."""
    package = str(Path(__file__).parents[1])
    warnings.warn(message, ConvergenceWarning, skip_file_prefixes=(package,))


def delete_fitted_attributes(estimator: BaseEstimator) -> None:
    """Reset an estimator: the attributes of a fit on a table would be stale after images."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def _check_parameters(estimator: ClustererParameters) -> None:
    check_choice(estimator.assign_labels, "assign_labels", ["auto", "merge", "spectral", "rank"])
    check_choice(estimator.kernel, "kernel", [*KERNEL_BANKS, "precomputed"])
    check_choice(estimator.representation, "representation", ["auto", *REPRESENTATIONS])
    if not isinstance(estimator.preprocess, bool | np.bool_):
        check_choice(estimator.preprocess, "preprocess", ["auto"], ", True or False")
    if estimator.n_clusters is not None:
        check_number(estimator.n_clusters, "n_clusters", 1, integer=True)
    if estimator.n_jobs is not None:
        check_number(estimator.n_jobs, "n_jobs", -math.inf, integer=True)
    for name in ("n_links", "n_landmarks"):
        value = getattr(estimator, name)
        if isinstance(value, str):
            check_choice(value, name, ["auto"], ", None or an integer")
        elif value is not None:
            check_number(value, name, 1, integer=True)
