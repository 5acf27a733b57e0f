"""The FLRSC paper's rank-constrained assignment (eq. 16-19)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svd


class _Span(NamedTuple):
    basis: NDArray[np.float64]
    values: NDArray[np.float64]

    @property
    def soft_rank(self) -> float:
        return float(np.minimum(self.values, 1).sum())


def refine_labels_by_rank(
    coef: NDArray[np.floating], start_labels: NDArray[np.integer], *, max_iter: int = 20
) -> NDArray[np.intp]:
    """Move samples between classes so that each class's columns of `coef` have low rank.

    A local search on ``Σᵢ (Σⱼ min(s σⱼ(coef[:, class i]), 1))²``. It never raises that objective
    and never empties a class. ``1 / s`` is the k-th singular value of `coef`, so that there is a
    direction of full weight for each of the k classes.

    Parameters
    ----------
    coef : ndarray of shape (n_samples, n_samples)
        A self-expression, one column a sample.
    start_labels : ndarray of shape (n_samples,)
        The classes to start from, such as a spectral cut.
    max_iter : int, default=20
        The most rounds of moves.

    Returns
    -------
    labels : ndarray of shape (n_samples,)
        Classes numbered from 0, in the order of the values of `start_labels`.
    """
    classes = np.unique(start_labels)
    labels: NDArray[np.intp] = np.asarray(np.searchsorted(classes, start_labels), dtype=np.intp)
    _, values, rows = svd(np.asarray(coef, dtype=np.float64), check_finite=False)
    if values[0] == 0:
        return labels
    # The same geometry in only as many coordinates as `coef` has rank.
    nonzero = values > 1e-6 * values[0]
    points = rows[nonzero] * (values[nonzero] / values[nonzero][: len(classes)][-1])[:, None]
    spans = _compute_spans(points, labels)
    for _ in range(max_iter):
        costs = np.array([_compute_costs(points, span) for span in spans])
        gains = costs[labels, np.arange(len(labels))] - costs.min(axis=0)
        movers = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        # The costs are a linear model of the objective: where it misleads, keep the largest gains.
        while len(movers):
            trial = labels.copy()
            trial[movers] = costs[:, movers].argmin(axis=0)
            if len(np.unique(trial)) == len(classes):
                trial_spans = _compute_spans(points, trial)
                if _compute_objective(trial_spans) < _compute_objective(spans):
                    labels, spans = trial, trial_spans
                    break
            movers = movers[: len(movers) // 2]
        else:
            break
    return labels


def _compute_spans(points: NDArray[np.float64], labels: NDArray[np.intp]) -> list[_Span]:
    members = (points[:, labels == label] for label in range(labels.max() + 1))
    return [_Span(*svd(m, full_matrices=False, check_finite=False)[:2]) for m in members]


def _compute_objective(spans: list[_Span]) -> float:
    return sum(span.soft_rank**2 for span in spans)


def _compute_costs(
    points: NDArray[np.float64], span: _Span, smoothing: float = 0.1
) -> NDArray[np.float64]:
    """The slope of the objective as each point joins a class; leaving its span costs most."""
    inside = (span.basis.T @ points) ** 2
    outside = np.maximum((points**2).sum(axis=0) - inside.sum(axis=0), 0)
    slopes = np.where(span.values < 1, 1 / np.hypot(span.values, smoothing), 0)
    return span.soft_rank * (slopes @ inside + outside / smoothing)
