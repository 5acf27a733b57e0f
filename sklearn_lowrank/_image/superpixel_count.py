"""A given number of connected superpixels of similar size."""

import math
import warnings

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._core.balanced_merging import EdgeList, merge_to_count
from .._utils.jit import jit
from .._utils.limits import MAX_WORKING_PIXELS
from .._utils.typing import ByteImage, IndexArray, LabelMap, Mask
from .._utils.union_find import find_root
from ..morphology._basin_tree import label_basins
from .pooling import compute_cell_centers

SIZE_RATIO = 3.5  # See `merge_to_count`.
_CELLS_PER_SUPERPIXEL = 2
_MIN_WORKING_AREA = 64  # Of a superpixel, unless the image itself has fewer pixels.
# Brightness and two opponent hues. Shading changes brightness within an object, so hue counts more.
_OPPONENT_COLORS = np.array([[0.29, 0.29, 0.29], [1.4, -1.4, 0], [0.5, 0.5, -1]]) / 255


def enlarge_working_shape(
    working_shape: tuple[int, int], shape: tuple[int, int], n_segments: int
) -> tuple[int, int]:
    """Raise the working resolution as far as ``n_segments`` superpixels need."""
    n_pixels = min(_MIN_WORKING_AREA * n_segments, math.prod(shape), MAX_WORKING_PIXELS)
    if n_pixels <= math.prod(working_shape):
        return working_shape
    scale = math.sqrt(n_pixels / math.prod(shape))
    return max(int(shape[0] * scale), 1), max(int(shape[1] * scale), 1)


def warn_if_count_differs(count: int, n_segments: int) -> None:
    if count != n_segments:
        cause = "unmasked pixels" if count < n_segments else "separate unmasked pieces"
        warnings.warn(
            f"n_segments={n_segments}, but the image has {count} {cause}; "
            f"returning {count} superpixels.",
            stacklevel=3,
        )


def find_basins(elevation: NDArray[np.float32]) -> LabelMap:
    """Label the catchment basin of every local minimum, from 1."""
    return label_basins(elevation)[0].reshape(elevation.shape) + 1


def partition_evenly(
    basins: LabelMap,
    strength: NDArray[np.float32],
    levels: ByteImage,
    invalid_mask: Mask | None,
    n_segments: int,
    *,
    is_rgb: bool = False,
    size_ratio: float = SIZE_RATIO,
) -> LabelMap:
    """Split ``basins`` along a grid, and merge the fragments into ``n_segments`` superpixels.

    The superpixels are 4-connected and numbered from 1 in raster order; masked pixels get 0. The
    count differs only if there are fewer valid pixels, or more connected components of them.
    ``strength`` spans the image at any resolution, and ``basins`` (from 1) is overwritten.
    """
    n_valid = basins.size
    if invalid_mask is not None:
        basins[invalid_mask] = 0
        n_valid -= int(np.count_nonzero(invalid_mask))
    if n_valid == 0:
        return basins
    # Every cell with a valid pixel holds a fragment, so there are at least n_segments fragments.
    cell_side = max(math.isqrt(n_valid // (_CELLS_PER_SUPERPIXEL * n_segments)), 1)
    fragments = np.empty_like(basins)
    n_fragments = _label_fragments(basins, cell_side, np.empty(n_valid + 1, np.int32), fragments)

    max_edges = np.count_nonzero(fragments[1:] != fragments[:-1])
    max_edges += np.count_nonzero(fragments[:, 1:] != fragments[:, :-1])
    edges = EdgeList(np.empty((max_edges, 2), np.int32), np.empty((max_edges, 2), np.float32))
    rows, columns = map(compute_cell_centers, basins.shape, strength.shape, strict=True)
    recent_edges = np.zeros(2 * (n_fragments + 1), dtype=np.int32)
    strength = np.sqrt(strength * np.sqrt(strength))  # Expands the range of weak boundaries.
    n_edges = _list_edges(fragments, strength, rows, columns, recent_edges, *edges)
    sums = np.zeros((n_fragments + 1, 1 + levels.shape[2]))
    _sum_levels(fragments, np.ascontiguousarray(levels), sums)
    sums[:, 1:] = sums[:, 1:] @ _OPPONENT_COLORS.T if is_rgb else sums[:, 1:] / 510

    groups = merge_to_count(
        EdgeList(edges.pairs[:n_edges], edges.sums[:n_edges]), sums[1:], n_segments, size_ratio
    )
    return np.append(np.int32(0), groups + 1).take(fragments, out=basins, mode="clip")


@jit
def _label_fragments(
    basins: LabelMap, cell_side: int, parents: NDArray[np.int32], fragments: LabelMap
) -> int:
    """Label the 4-connected components of each basin within each grid cell; return their count."""
    n_rows, n_columns = basins.shape
    n_labels = parents[0] = 0
    for y in range(n_rows):
        row, out = basins[y], fragments[y]
        above, out_above = basins[y - 1], fragments[y - 1]
        joins_above = y % cell_side > 0
        for start in range(0, n_columns, cell_side):
            previous = label = 0
            for x in range(index(start), index(min(start + cell_side, n_columns))):
                basin = row[x]
                if basin != previous:
                    previous, label = basin, 0
                if basin and joins_above and above[x] == basin:
                    if label == 0:
                        label = out_above[x]
                    elif label != out_above[x]:
                        a, b = find_root(parents, label), find_root(parents, int(out_above[x]))
                        parents[max(a, b)] = min(a, b)
                        label = out_above[x]
                elif basin and label == 0:
                    n_labels += 1
                    label = parents[n_labels] = n_labels
                out[x] = label
    n_fragments = 0
    for label in range(1, n_labels + 1):  # A parent precedes its children.
        if parents[label] == label:
            n_fragments += 1
            parents[label] = n_fragments
        else:
            parents[label] = parents[parents[label]]
    for y in range(n_rows):
        for column in range(n_columns):
            fragments[y, column] = parents[index(fragments[y, column])]
    return n_fragments


@jit
def _list_edges(
    fragments: LabelMap,
    strength: NDArray[np.float32],
    rows: IndexArray,
    columns: IndexArray,
    recent_edges: NDArray[np.int32],
    pairs: NDArray[np.int32],
    sums: NDArray[np.float32],
) -> int:
    """List the boundaries between fragments, numbered from 0; return their count.

    ``recent_edges`` holds each fragment's last edge in each direction, which removes most repeats.
    """
    n_rows, n_columns = fragments.shape
    n_edges = 0
    for y in range(n_rows):
        for dy in range(2 if y + 1 < n_rows else 1):
            dx = 1 - dy
            row, other_row = fragments[y], fragments[y + dy]
            values, other_values = strength[rows[y]], strength[rows[y + dy]]
            for x in range(n_columns - dx):
                a, b = row[x] - 1, other_row[index(x + dx)] - 1
                if a == b or a < 0 or b < 0:
                    continue
                value = max(values[index(columns[x])], other_values[index(columns[index(x + dx)])])
                edge = index(recent_edges[index(2 * a + dy)])
                if n_edges and pairs[edge, 0] == a and pairs[edge, 1] == b:
                    sums[edge, 0] += 1
                    sums[edge, 1] += value
                else:
                    pairs[n_edges, 0], pairs[n_edges, 1] = a, b
                    sums[n_edges, 0], sums[n_edges, 1] = 1, value
                    recent_edges[index(2 * a + dy)] = n_edges
                    n_edges += 1
    return n_edges


@jit
def _sum_levels(fragments: LabelMap, levels: ByteImage, sums: NDArray[np.float64]) -> None:
    for y in range(fragments.shape[0]):
        for x in range(fragments.shape[1]):
            fragment = index(fragments[y, x])
            sums[fragment, 0] += 1
            for band in range(levels.shape[2]):
                sums[fragment, 1 + band] += levels[y, x, band]
