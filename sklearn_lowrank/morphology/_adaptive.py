"""Adaptive morphological reconstruction, and the watershed that it seeds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.limits import MAX_WORKING_PIXELS
from .._utils.typing import FloatArray
from .._utils.union_find import merge_disjoint_sets
from .._utils.validation import check_number
from ._basin_tree import BasinTree, build_basin_tree
from ._loops import Indices


class Reconstruction(NamedTuple):
    """AMR's result is ``opening``, with each basin of the gradient raised to its level."""

    tree: BasinTree
    opening: FloatArray
    levels: FloatArray


def adaptive_reconstruction(
    gradient: ArrayLike, min_scale: int = 1, max_scale: int = 4, *, tol: float = 1e-4
) -> FloatArray:
    """Remove a gradient image's small minima, and keep its contours where they are.

    For each disk radius, the gradient is opened and then closed by reconstruction. The result is
    the pointwise maximum over the radii [1]_.

    Parameters
    ----------
    gradient : array-like of shape (rows, columns)
        Finite real values.
    min_scale, max_scale : int, default=1, 4
        The smallest and the largest radius. A larger ``max_scale`` leaves fewer minima.
    tol : float, default=1e-4
        Stop after the first radius that changes every pixel by less than this.
        ``tol=0`` runs every radius.

    Returns
    -------
    ndarray of shape (rows, columns)
        float32 where that holds the input's type exactly, else float64.

    References
    ----------
    .. [1] Lei et al., "Adaptive morphological reconstruction for seeded image segmentation",
       IEEE Transactions on Image Processing 28(11), 2019.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_lowrank.morphology import adaptive_reconstruction
    >>> gradient = np.ones((9, 9))
    >>> gradient[4, 4] = 0
    >>> float(adaptive_reconstruction(gradient, 1, 2)[4, 4])
    1.0
    """
    values = np.asarray(gradient)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"gradient must be a 2-D image; got an array of shape {values.shape}.")
    if values.size > MAX_WORKING_PIXELS:
        raise ValueError(
            f"gradient has {values.size:,} pixels; the limit is {MAX_WORKING_PIXELS:,}."
        )
    if values.dtype.kind not in "buif":
        raise TypeError(f"gradient must contain real numbers; got dtype {values.dtype}.")
    if not np.isfinite(values).all():
        raise ValueError("gradient contains NaN or infinite values.")
    check_scales(min_scale, max_scale)
    check_number(tol, "tol", 0)
    dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    tree, opening, levels = _reconstruct_gradient(
        np.array(values, dtype, order="C"), min_scale, max_scale, tol
    )
    return tree.fill_basins(opening, levels)


def check_scales(min_scale: int, max_scale: int) -> None:
    check_number(min_scale, "min_scale", 0, integer=True)
    check_number(max_scale, "max_scale", 0, integer=True)
    if max_scale < min_scale:
        raise ValueError(f"max_scale ({max_scale}) must be at least min_scale ({min_scale}).")


def compute_adaptive_watershed(gradient: FloatArray, min_scale: int, max_scale: int) -> Indices:
    """The watershed of ``gradient`` from the regional minima of its AMR, numbered from 1."""
    tree, opening, levels = _reconstruct_gradient(gradient, min_scale, max_scale, tol=0)
    pairs = tree.saddles[:, :2]
    pair_levels = levels[pairs]
    reaches_saddle = opening.ravel()[tree.saddles[:, 2], None] <= pair_levels
    is_plateau = reaches_saddle.all(axis=1) & (pair_levels[:, 0] == pair_levels[:, 1])
    plateaus, _ = merge_disjoint_sets(len(levels), pairs[is_plateau])
    is_minimum = np.ones(plateaus.max() + 1, dtype=bool)
    is_minimum[plateaus[pairs[reaches_saddle & (pair_levels > pair_levels[:, ::-1])]]] = False
    regions, _ = merge_disjoint_sets(len(is_minimum), plateaus[pairs], seeds=is_minimum)
    return (regions[plateaus] + 1).take(tree.basins).reshape(gradient.shape)


def _reconstruct_gradient(
    gradient: FloatArray, min_scale: int, max_scale: int, tol: float
) -> Reconstruction:
    negated = -gradient  # An opening is the negated closing of the negated image.
    tree, negated_tree = build_basin_tree(gradient), build_basin_tree(negated)
    diagonal = math.ceil(math.hypot(*gradient.shape))  # Larger disks give the same result.
    result = None
    for radius in range(min(min_scale, diagonal), min(max_scale, diagonal) + 1):
        negated_levels = negated_tree.compute_levels(negated, radius)
        opening = negated_tree.fill_basins(negated, negated_levels, sign=-1)
        levels = tree.compute_levels(opening, radius)
        if result is None:  # Later openings lie below the first, so only the levels can increase.
            result = Reconstruction(tree, opening, levels)
            continue
        change = max((levels - result.levels).max(), 0)
        np.maximum(result.levels, levels, out=result.levels)
        if change < tol:
            break
    assert result is not None
    return result
