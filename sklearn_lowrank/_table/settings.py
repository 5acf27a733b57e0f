"""An estimator's parameters, as the table back end takes them."""

from typing import NamedTuple

import numpy as np

from .._core.solvers.parameters import SolverParameters


class Settings(NamedTuple):
    """An estimator's choices for a table."""

    solver: SolverParameters
    n_clusters: int | None
    kernel: str
    preprocess: bool
    n_links: int | str | None
    n_landmarks: int | str | None
    assign_labels: str
    random_state: np.random.RandomState
    representation: str = "auto"
