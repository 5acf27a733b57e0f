"""Displays of what FLRSC and WTSPSC learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from .._core.masked_image import ImageLike
from .._image.record import SuperpixelRecord
from ._display import Axes, Colormap, Display
from ._inspection import Solution, get_solution

_MAX_CELLS = 300


class _ModelDisplay(Display):
    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        image: ImageLike | SuperpixelRecord | None = None,
        **options: Any,
    ) -> Self:
        """Draw what was learned from a table, or from one image.

        Parameters
        ----------
        estimator : FLRSC, WTSPSC, or a pipeline that ends in one
            Fitted, if it is for a table.
        image : array-like or SuperpixelRecord, optional
            The image to solve with a pipeline, or the record to solve with a clusterer alone.
        **options
            Those of :meth:`plot`.
        """
        return cls._from_solution(get_solution(estimator, image)).plot(**options)

    @classmethod
    def _from_solution(cls, solution: Solution) -> Self:
        raise NotImplementedError

    def plot(self, ax: Axes | None = None) -> Self:
        raise NotImplementedError


class AffinityDisplay(_ModelDisplay):
    """An affinity with its rows ordered by cluster, so that good clusters are dark blocks.

    Above 300 rows, adjacent rows are averaged.

    Parameters
    ----------
    affinity : array-like or sparse matrix of shape (n_nodes, n_nodes)
        Between rows, superpixels or landmarks.
    labels : array-like of shape (n_nodes,)
        Their clusters.

    Attributes
    ----------
    im_ : matplotlib.image.AxesImage
        The matrix.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lowrank import FLRSC
    >>> display = AffinityDisplay.from_estimator(FLRSC(3).fit(load_iris().data))
    """

    def __init__(self, affinity: ArrayLike | sparse.sparray, labels: ArrayLike) -> None:
        self.affinity = affinity
        self.labels = labels

    def plot(
        self, ax: Axes | None = None, *, cmap: str | Colormap = "Blues", colorbar: bool = True
    ) -> Self:
        """Draw the matrix, with a frame around each cluster.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.
        cmap : str or matplotlib Colormap, default="Blues"
            The colormap. It saturates at the 95th percentile of the positive entries.
        colorbar : bool, default=True
            Whether to add a colorbar.
        """
        affinity, labels = sparse.csr_array(self.affinity), np.asarray(self.labels)
        n_nodes = labels.size
        if affinity.shape != 2 * labels.shape or n_nodes == 0:
            raise ValueError(
                f"affinity has shape {affinity.shape} and labels {labels.shape}; expected "
                "(n, n) and (n,), with n above 0."
            )
        cell_indices = np.arange(n_nodes) * min(n_nodes, _MAX_CELLS) // n_nodes
        order = np.argsort(labels, kind="stable")
        weights = 1 / np.bincount(cell_indices)[cell_indices]
        pooling = sparse.csr_array((weights, (cell_indices, order)))
        cells = (pooling @ affinity @ pooling.T).toarray()
        vmax = np.quantile(cells[cells > 0], 0.95) if cells.max() > 0 else 1

        ax = self._prepare_axes(ax)
        self.im_ = ax.imshow(cells, cmap=cmap, vmin=0, vmax=vmax, extent=(0, n_nodes, n_nodes, 0))
        sizes = np.unique(labels, return_counts=True)[1]
        starts = np.cumsum(sizes) - sizes
        ax.bar(starts, sizes, sizes, starts, align="edge", fill=False, edgecolor="C1", lw=0.8)
        ax.set(xlim=(0, n_nodes), ylim=(n_nodes, 0), xlabel="ordered by cluster")
        if colorbar:
            self.figure_.colorbar(self.im_, ax=ax, label="affinity", extend="max")
        return self

    @classmethod
    def _from_solution(cls, solution: Solution) -> Self:
        return cls(solution.affinity, solution.labels)


class KernelWeightsDisplay(_ModelDisplay):
    """The weight of each kernel. Only WTSPSC learns them; FLRSC weights all equally.

    Parameters
    ----------
    weights : array-like of shape (n_kernels,)
        The weights.

    Attributes
    ----------
    bars_ : matplotlib.container.BarContainer
        A bar for each kernel.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lowrank import WTSPSC
    >>> model = WTSPSC(3, kernel="paper").fit(load_iris().data)
    >>> len(KernelWeightsDisplay.from_estimator(model).bars_)
    12
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = weights

    def plot(self, ax: Axes | None = None, *, names: Sequence[str] | None = None) -> Self:
        """Draw a bar for each kernel.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.
        names : list of str, optional
            Of the kernels. By default their positions in the stack.
        """
        positions = np.arange(np.size(self.weights))
        if names is not None and len(names) != len(positions):
            raise ValueError(f"names has {len(names)} entries for {len(positions)} kernels.")
        ax = self._prepare_axes(ax)
        self.bars_ = ax.bar(positions, self.weights)
        ax.set_xticks(positions, names)
        ax.set(xlabel="kernel", ylabel="weight")
        return self

    @classmethod
    def _from_solution(cls, solution: Solution) -> Self:
        return cls(solution.kernel_weights)


class ConvergenceDisplay(_ModelDisplay):
    """A solver's objective after each iteration.

    FLRSC's never increases. WTSPSC's may, since ADMM starts outside its constraints.

    Parameters
    ----------
    history : array-like of shape (n_iter,)
        The objective's values.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The curve.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lowrank import WTSPSC
    >>> model = WTSPSC(3, max_iter=20).fit(load_iris().data)
    >>> display = ConvergenceDisplay.from_estimator(model, label="WTSPSC")
    """

    def __init__(self, history: ArrayLike) -> None:
        self.history = history

    def plot(self, ax: Axes | None = None, **line_options: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.
        **line_options
            For :meth:`matplotlib.axes.Axes.plot`. A ``label`` also adds a legend.
        """
        ax = self._prepare_axes(ax)
        iterations = 1 + np.arange(np.size(self.history))
        [self.line_] = ax.plot(iterations, self.history, ".-", **line_options)
        ax.set(xlabel="iteration", ylabel="objective")
        ax.locator_params(axis="x", integer=True)
        if "label" in line_options:
            ax.legend()
        return self

    @classmethod
    def _from_solution(cls, solution: Solution) -> Self:
        return cls(solution.objective_history)
