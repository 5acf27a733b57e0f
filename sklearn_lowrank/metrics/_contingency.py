"""The sparse table of overlaps from which every region metric is computed."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.typing import IndexArray
from ._counting import count_overlaps

type Truth = ArrayLike | Sequence[ArrayLike]
type Labeling = NDArray[np.generic]


class Contingency(NamedTuple):
    """Truth region ``rows[i]`` and region ``columns[i]`` share ``overlaps[i]`` > 0 samples.

    Regions count from 0 with no gaps.
    """

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    overlaps: NDArray[np.float64]
    truth_sizes: NDArray[np.float64]
    label_sizes: NDArray[np.float64]
    n_samples: int

    def compute_jaccard(self) -> NDArray[np.float64]:
        """Return each cell's intersection over union."""
        unions = self.truth_sizes[self.rows] + self.label_sizes[self.columns] - self.overlaps
        return self.overlaps / unions


def check_labelings(truth: Truth, labels: ArrayLike) -> tuple[list[Labeling], Labeling]:
    """Return the truths as a list of arrays, each of the shape of ``labels``."""
    labels = np.asarray(labels)
    if labels.ndim == 0 or labels.size == 0:
        raise ValueError(f"labels must be a non-empty array; got shape {labels.shape}.")
    items = truth if isinstance(truth, list | tuple) else np.asarray(truth)
    if isinstance(items, np.ndarray) and items.ndim == 0:
        raise ValueError(f"truth must be an array of labels or a list of them; got {truth!r}.")
    if len(items) == 0:
        raise ValueError("truth is empty.")
    is_multiple = np.ndim(items[0]) == labels.ndim
    truths = [np.asarray(item) for item in items] if is_multiple else [np.asarray(items)]
    for array in truths:
        if array.shape != labels.shape:
            raise ValueError(f"truth has shape {array.shape} but labels has shape {labels.shape}.")
    for array in (*truths, labels):
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            name = "labels" if array is labels else "truth"
            raise ValueError(f"{name} must be finite; got NaN or infinity.")
    return truths, labels


def build_contingency_tables(truth: Truth, labels: ArrayLike) -> list[Contingency]:
    """Return one table for each truth."""
    truths, labels = check_labelings(truth, labels)
    order: Literal["C", "F"] = "F" if truths[0].flags.f_contiguous else "C"
    codes = _encode_as_integers(labels.ravel(order))
    changes = codes[1:] != codes[:-1]
    truth_codes = (_encode_as_integers(array.ravel(order)) for array in truths)
    return [
        Contingency(*count_overlaps(array, codes, changes), codes.size) for array in truth_codes
    ]


def average_over_truths(
    score: Callable[[Contingency], float], tables: Sequence[Contingency]
) -> float:
    return float(sum(map(score, tables)) / len(tables))


def _encode_as_integers(labels: Labeling) -> IndexArray:
    if labels.dtype.kind in "biu":  # One type for each width leaves less to compile.
        return labels.view(f"i{labels.itemsize}")
    return np.unique(labels, return_inverse=True)[1]
