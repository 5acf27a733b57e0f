"""Label maps as horizontal runs, so that work grows with the boundaries and not with the pixels."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray, LabelMap
from .._utils.union_find import merge_disjoint_sets

type Int32Array = NDArray[np.int32]  # Wide enough for a flat index, given MAX_PIXELS.


class Contacts(NamedTuple):
    """Horizontal spans of pixels that are adjacent to the pixels of another run."""

    runs: Int32Array  # (n_contacts, 2): the span's run, and the run right of it or below it.
    starts: Int32Array  # Flat indices.
    lengths: Int32Array  # 0 for a single pixel whose neighbor is on its right.


class LabelRuns(NamedTuple):
    """A label map. A run never passes the end of its row; label 0 marks masked pixels."""

    shape: tuple[int, int]
    starts: Int32Array  # Ascending flat indices.
    labels: Int32Array

    @classmethod
    def encode(cls, labels: IndexArray) -> Self:
        flat = labels.ravel()
        is_start = np.empty(labels.size, dtype=bool)
        np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
        is_start[:: labels.shape[1]] = True
        starts = np.flatnonzero(is_start)
        run_labels = flat[starts]
        if run_labels.dtype != np.int32:  # Renumber, since the values may not fit.
            run_labels = (np.unique(run_labels, return_inverse=True)[1] + 1) * (run_labels != 0)
        shape = labels.shape[0], labels.shape[1]
        return cls(shape, starts.astype(np.int32), run_labels.astype(np.int32, copy=False))

    @property
    def lengths(self) -> NDArray[np.intp]:
        lengths = np.empty(len(self.starts), dtype=np.intp)
        np.subtract(self.starts[1:], self.starts[:-1], out=lengths[:-1])
        lengths[-1] = self.shape[0] * self.shape[1] - self.starts[-1]
        return lengths

    def decode(self) -> LabelMap:
        return np.repeat(self.labels, self.lengths).reshape(self.shape)

    def paint(self, values: Int32Array) -> LabelMap:
        """The image in which label ``i`` shows ``values[i]``."""
        return self._replace(labels=values.take(self.labels)).decode()

    def compute_areas(self) -> FloatArray:
        """The pixel count of each label, 0 included."""
        return np.bincount(self.labels, self.lengths).astype(np.float64, copy=False)

    def sample_grid(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> LabelMap:
        """The labels on a grid of ascending rows and columns."""
        grid = np.empty((len(rows), len(columns)), dtype=np.int32)
        offsets = (rows * self.shape[1]).astype(np.int32)
        first_runs = np.searchsorted(self.starts, offsets)
        # Copies, because Numba compiles again for the read-only arrays of a cached record.
        starts = np.append(self.starts, np.iinfo(np.int32).max).astype(np.int32)
        _sample_runs(starts, self.labels.copy(), first_runs, columns, grid)
        return grid

    def find_contacts(self) -> Contacts:
        """Every span along which two runs are adjacent: side by side first, then vertically."""
        capacity = 3 * len(self.starts)
        runs, starts, lengths = (np.empty(s, np.int32) for s in ((capacity, 2), capacity, capacity))
        bounds = np.append(self.starts, np.int32(self.shape[0] * self.shape[1]))
        count = _find_contacts(bounds, self.shape[1], runs, starts, lengths)
        return Contacts(runs[:count], starts[:count], lengths[:count])


def label_components(
    runs: LabelRuns,
    contacts: Contacts,
    *,
    min_area: float,
    reference_areas: FloatArray | None = None,
) -> LabelRuns:
    """Give each 4-connected component a label of its own, from 1 in raster order.

    A component smaller than ``min_area`` joins a neighbor instead, unless it represents its label:
    as the label's largest component or, if given, as half of the label's ``reference_areas``.
    """
    sides = runs.labels.take(contacts.runs)
    is_inner = sides[:, 0] == sides[:, 1]
    components, _ = merge_disjoint_sets(len(runs.starts), contacts.runs.compress(is_inner, axis=0))
    areas = np.bincount(components, runs.lengths)
    labels = np.empty(len(areas), dtype=np.int32)
    labels[components] = runs.labels
    is_kept = areas >= min_area
    if reference_areas is None:
        order = np.lexsort((-areas, labels))
        is_kept[order[np.diff(labels[order], prepend=labels[order[0]] - 1) != 0]] = True
    else:
        is_kept |= 2 * areas >= reference_areas[labels]

    regions = np.arange(len(areas), dtype=np.int32)
    if not is_kept.all():
        pairs = components.take(contacts.runs.compress(~is_inner, axis=0))
        first, second = pairs.T
        can_merge = (
            ~(is_kept[first] & is_kept[second]) & (labels[first] != 0) & (labels[second] != 0)
        )
        regions, _ = merge_disjoint_sets(len(areas), pairs[can_merge], is_kept)
    is_valid = np.zeros(regions.max() + 1, dtype=bool)
    is_valid[regions] = labels != 0
    new_labels = np.cumsum(is_valid, dtype=np.int32) * is_valid
    return runs._replace(labels=new_labels[regions].take(components))


@jit
def _sample_runs(
    starts: Int32Array,
    labels: Int32Array,
    first_runs: NDArray[np.intp],
    columns: NDArray[np.intp],
    grid: LabelMap,
) -> None:
    for row in range(len(first_runs)):
        run = first_runs[row]
        offset = starts[run]
        for column in range(len(columns)):
            while starts[run + 1] <= offset + columns[column]:
                run += 1
            grid[row, column] = labels[run]


@jit
def _find_contacts(
    bounds: Int32Array, width: int, runs: Int32Array, starts: Int32Array, lengths: Int32Array
) -> int:
    """Run ``i`` covers ``bounds[i]`` up to ``bounds[i + 1]``. Return the number of contacts."""
    n_runs, count, row_start, lower = len(bounds) - 1, 0, 0, len(bounds) - 1
    for run in range(1, n_runs):
        if bounds[run] == row_start + width:
            row_start, lower = row_start + width, min(lower, run)
        else:
            runs[count, 0], runs[count, 1] = run - 1, run
            starts[count], lengths[count] = bounds[run] - 1, 0
            count += 1
    upper, start = 0, 0
    while lower < n_runs:
        upper_end, lower_end = bounds[upper + 1], bounds[lower + 1] - width
        end = min(upper_end, lower_end)
        runs[count, 0], runs[count, 1] = upper, lower
        starts[count], lengths[count] = start, end - start
        count, start = count + 1, end
        upper += int(upper_end == end)
        lower += int(lower_end == end)
    return count
