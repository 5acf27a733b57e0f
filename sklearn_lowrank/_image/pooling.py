"""Averaging dense maps over superpixels."""

import numpy as np
from numpy.typing import NDArray

from .._utils.chunks import iter_row_slices
from .._utils.jit import jit
from .._utils.typing import IndexArray, LabelMap, NumericArray
from .runs import LabelRuns


class Pooler:
    """Averages maps of one shape that span the image, at any resolution.

    A superpixel too small to hold the center of a cell takes the cell of its first pixel.
    """

    def __init__(self, runs: LabelRuns, shape: tuple[int, ...]) -> None:
        (height, width), (rows, columns) = runs.shape, shape[:2]
        self._labels = runs.sample_grid(
            compute_cell_centers(rows, height), compute_cell_centers(columns, width)
        )
        counts = np.bincount(self._labels.ravel(), minlength=runs.labels.max() + 1)
        self._counts = np.maximum(counts, 1)[:, None]
        self._unsampled = np.flatnonzero(counts[1:] == 0) + 1
        # Labels come in raster order, so their running maximum steps at each one's first run.
        first_runs = np.searchsorted(np.maximum.accumulate(runs.labels), self._unsampled)
        y, x = np.divmod(runs.starts[first_runs].astype(np.intp), width)
        self._fallback_cells = y * rows // height, x * columns // width

    def compute_means(self, values: NumericArray) -> NDArray[np.float64]:
        """From (rows, columns, channels) to (n_superpixels, channels)."""
        sums = np.zeros((len(self._counts), values.shape[2]))
        for rows in iter_row_slices(values.shape):
            _accumulate_sums(
                self._labels[rows], np.array(values[rows], np.float64, order="C"), sums
            )
        sums[self._unsampled] = values[self._fallback_cells]
        return np.divide(sums, self._counts, out=sums)[1:]

    def compute_histograms(self, bins: IndexArray, n_bins: int) -> NDArray[np.float32]:
        """The fraction of each superpixel's cells in each bin."""
        counts = np.zeros((len(self._counts), n_bins), dtype=np.float32)
        _count_bins(self._labels, bins.astype(np.uint16, order="C", copy=False), counts)
        counts[self._unsampled, bins[self._fallback_cells]] = 1
        counts /= self._counts.astype(np.float32)
        return counts[1:]


def compute_cell_centers(n_cells: int, length: int) -> NDArray[np.intp]:
    """The indices of the centers of ``n_cells`` equal cells on an axis of ``length`` pixels."""
    return (2 * np.arange(n_cells) + 1) * length // (2 * n_cells)


@jit
def _accumulate_sums(
    labels: LabelMap, values: NDArray[np.float64], sums: NDArray[np.float64]
) -> None:
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            label = np.uint64(labels[y, x])
            for channel in range(values.shape[2]):
                sums[label, channel] += values[y, x, channel]


@jit
def _count_bins(labels: LabelMap, bins: NDArray[np.uint16], counts: NDArray[np.float32]) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            counts[np.uint64(labels[y, x]), bins[y, x]] += 1
