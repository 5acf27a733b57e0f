"""One image's solve: from its record to an affinity, a hierarchy and labels."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.region_merging import MergeCost, MergeTree, build_merge_tree
from .._core.solvers.dispatch import solve_self_expression
from .._core.solvers.parameters import ADMMParameters, SolverParameters
from .._core.solvers.result import SolverResult
from .._utils.threads import limit_blas_threads
from .._utils.typing import FloatArray, IndexArray, LabelMap
from .._utils.validation import check_number
from .cache import extend_cache_key, get_or_compute, get_record_key
from .markers import MarkerPropagator, check_markers
from .record import SuperpixelRecord
from .region_kernels import add_kernels

THRESHOLD = 0.1
# Each network's strengths have their own calibration. All costs are cut at the same threshold.
_MERGE_COSTS: dict[str | None, MergeCost] = {
    "microscopy": MergeCost(size_scale=1, size_power=0.23, floor_power=1.45),
}


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Every coarseness of one image, from one solve."""

    record: SuperpixelRecord
    _tree: MergeTree = field(repr=False)
    _propagator: MarkerPropagator = field(repr=False)

    @property
    def heights(self) -> FloatArray:
        """The threshold at which each merge happens, ascending."""
        return self._tree.heights

    def cut(self, n_clusters: int | None = None, threshold: float | None = None) -> LabelMap:
        """The label map with a given number of connected regions, or of a given coarseness.

        Parameters
        ----------
        n_clusters : int, optional
            Exactly this many regions, if the superpixels and the mask allow; else the nearest
            number that they do, with a warning.
        threshold : float, optional
            From 0 (the superpixels) to 1 (one region). With neither, the default threshold.
        """
        check_cut(n_clusters, threshold, "threshold")
        n_superpixels = self.record.n_superpixels
        if n_clusters is None:
            threshold = THRESHOLD if threshold is None else threshold
            n_merges = int(np.searchsorted(self.heights, threshold, side="right"))
        else:
            minimum = n_superpixels - len(self.heights)
            n_merges = n_superpixels - clip_cluster_count(n_clusters, minimum, n_superpixels)
        return self.record.paint(self._tree.assign_groups(n_superpixels, n_merges))


class _CachedSolve(NamedTuple):
    result: SolverResult
    affinity: FloatArray
    tree: MergeTree


class ImageSolution(NamedTuple):
    """What a clusterer's ``solve`` learned about one image.

    The matrices have a row for each superpixel, or for each landmark where there are more than
    400 superpixels; see :class:`SuperpixelRecord`.
    """

    coef: FloatArray
    """The self-expression: FLRSC's U or WTSPSC's D."""
    affinity: FloatArray
    """The symmetric, non-negative affinity made from it."""
    weights: FloatArray
    """The weight of each kernel, in [0, 1]. All are 1 for FLRSC."""
    history: FloatArray
    """The objective after each iteration."""
    n_iter: int
    """The iterations run."""
    converged: bool
    """Whether the solver met its tolerance."""
    hierarchy: Hierarchy
    """The merge hierarchy."""

    def cut(self, n_clusters: int | None = None, threshold: float | None = None) -> LabelMap:
        """Short for ``hierarchy.cut``."""
        return self.hierarchy.cut(n_clusters, threshold)

    def propagate_markers(self, markers: ArrayLike) -> IndexArray:
        """Extend strokes or clicks to the whole image, without solving again.

        Parameters
        ----------
        markers : array-like of shape (rows, columns)
            Integers: 0 is unmarked, and any other value is a label.

        Returns
        -------
        labels : ndarray of shape (rows, columns)
            The values of ``markers``. Marked pixels keep their value, and masked pixels get 0.
        """
        return self.hierarchy._propagator.propagate(check_markers(markers, self.hierarchy.record))


def check_cut(n_clusters: int | None, threshold: float | None, name: str) -> None:
    if n_clusters is not None:
        check_number(n_clusters, "n_clusters", 1, integer=True)
    if threshold is not None:
        check_number(threshold, name, 0, 1)
    if n_clusters is not None and threshold is not None:
        raise ValueError(f"Give n_clusters or {name}, not both.")


def solve_image(
    record: SuperpixelRecord, parameters: SolverParameters, kernel: str = "auto"
) -> ImageSolution:
    """Solve the self-expression of a record's superpixels, and build their merge hierarchy."""
    with limit_blas_threads():
        if record.kernels is None or kernel not in ("auto", "precomputed"):
            record = add_kernels(record, "auto" if kernel == "precomputed" else kernel)
        key = extend_cache_key(get_record_key(record), parameters)
        result, affinity, tree = get_or_compute(key, lambda: _solve_record(record, parameters))
    coef, _, weights, history, converged = result
    hierarchy = Hierarchy(record, tree, MarkerPropagator(record, affinity, tree))
    return ImageSolution(coef, affinity, weights, history, result.n_iter, converged, hierarchy)


def _solve_record(record: SuperpixelRecord, parameters: SolverParameters) -> _CachedSolve:
    assert record.kernels is not None
    result = solve_self_expression(np.moveaxis(record.kernels, 2, 0), parameters)
    coef, kernel = result.coef, result.kernel
    if isinstance(parameters, ADMMParameters):
        # D has no diagonal. A ridge would put there what the other superpixels leave unexplained.
        residual = kernel.diagonal() - (kernel * coef).sum(axis=1)
        coef = coef + np.diag(residual / (1 + parameters.mu))
    affinity = np.maximum(coef, 0)
    tree = build_merge_tree(record.graph, affinity[record.nearest_landmark], get_merge_cost(record))
    return _CachedSolve(result, affinity, tree)


def get_merge_cost(record: SuperpixelRecord) -> MergeCost:
    return _MERGE_COSTS.get(record.network, MergeCost())


def clip_cluster_count(requested: int, minimum: int, maximum: int) -> int:
    count = min(max(requested, minimum), maximum)
    if count != requested:
        cause = "superpixels" if count < requested else "separate unmasked pieces"
        warnings.warn(
            f"n_clusters={requested}, but the image has {count} {cause}; "
            f"returning {count} regions.",
            stacklevel=4,
        )
    return count
