"""Measuring the regions of a label map."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.chunks import iter_row_slices
from .._utils.typing import FloatArray, IndexArray, NumericArray


class Regions(NamedTuple):
    """Row ``i`` of each array describes label ``i``. An unused label has zeros."""

    areas: NDArray[np.int64]
    centroids: NDArray[np.float64]
    means: NDArray[np.float64]


def measure_regions(image: NumericArray, labels: IndexArray) -> Regions:
    """Return each label's area, centroid (row, column) and mean of every channel."""
    image = np.atleast_3d(np.asarray(image))
    sums = np.zeros((3 + image.shape[2], int(labels.max()) + 1))
    for rows in iter_row_slices(labels.shape):
        # Summing along runs of one label first leaves few terms to scatter.
        chunk = labels[rows]
        is_start = np.ones(chunk.shape, bool)
        np.not_equal(chunk[:, 1:], chunk[:, :-1], out=is_start[:, 1:])
        starts = np.flatnonzero(is_start)
        lengths = np.diff(starts, append=chunk.size)
        y, x = np.divmod(starts, labels.shape[1])
        terms = [lengths.astype(float), *sum_run_coordinates(y + rows.start, x, lengths)]
        for channel in np.moveaxis(image[rows], 2, 0):
            terms.append(np.add.reduceat(channel.astype(float).ravel(), starts))
        for total, term in zip(sums, terms, strict=True):
            np.add.at(total, chunk[y, x], term)
    means = (sums[1:] / np.maximum(sums[0], 1)).T
    return Regions(sums[0].astype(np.int64), means[:, :2], means[:, 2:])


def sum_run_coordinates(
    rows: IndexArray, first_columns: IndexArray, lengths: IndexArray
) -> tuple[FloatArray, FloatArray]:
    """The sums of the row and of the column indices over each horizontal run of pixels."""
    return lengths * rows.astype(float), lengths * (first_columns + (lengths - 1) / 2)
