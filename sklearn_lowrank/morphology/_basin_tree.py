"""An image's catchment basins, connected through their lowest saddles in a spanning tree.

Reconstruction by erosion raises each basin to one level, so it takes two traversals of this tree.
The tree is also valid for every opening by reconstruction of the image: such an opening preserves
the order of adjacent pixels, and the basins around a removed maximum keep their saddles.

The same result from scikit-image's operators takes over 40 times as long (benchmarks/speed.py).
"""

import math
from typing import NamedTuple

import numpy as np

from .._utils.typing import FloatArray
from .._utils.union_find import merge_disjoint_sets
from . import _loops
from ._loops import Indices, UnsignedIndices


class BasinTree(NamedTuple):
    basins: Indices  # Of each pixel, flat.
    run_offsets: UnsignedIndices  # Where each row starts in run_ends.
    run_ends: UnsignedIndices  # The last pixel of each vertical run of a basin, in raster order.
    saddles: Indices  # Rows of (basin, basin, pixel), lowest first.
    edges: Indices  # The same as (child, parent, pixel), leaves first.

    def compute_levels(self, image: FloatArray, radius: int) -> FloatArray:
        """Return each basin's level in the closing by reconstruction of ``image`` with a disk."""
        column_count = image.shape[1]
        levels = np.full(len(self.edges) + 1, np.inf, image.dtype)
        _loops.compute_levels(
            image.ravel(),
            decompose_disk(radius),
            self.basins,
            self.run_offsets,
            self.run_ends,
            self.edges,
            np.full(column_count + 2 * radius, -np.inf, image.dtype),
            np.empty(column_count, image.dtype),
            np.full(column_count, np.inf, image.dtype),
            levels,
        )
        return levels

    def fill_basins(self, image: FloatArray, levels: FloatArray, sign: int = 1) -> FloatArray:
        """Return ``image`` with each basin raised to its level, times ``sign``."""
        out = np.empty_like(image)
        signs = np.full(1, sign, image.dtype)  # An array keeps the loop in the image's precision.
        _loops.fill_basins(image.ravel(), self.basins, levels, signs, out.ravel())
        return out


def decompose_disk(radius: int) -> Indices:
    """Return the steps that dilate by a disk, from its outermost columns to its center.

    A step ``dy > 0`` extends the column maxima to the rows ``dy`` above and below. A step ``-dx``
    takes the column maxima ``dx`` to the left and right into the result.
    """
    steps, dy = [], 0
    for dx in range(radius, -1, -1):
        half_height = math.isqrt(radius**2 - dx**2)
        steps += [*range(dy + 1, half_height + 1), -dx]
        dy = half_height
    return np.array(steps[:-1], np.int32)  # The loop always takes the central column.


def label_basins(image: FloatArray) -> tuple[Indices, int]:
    """Return the 8-connected catchment basins of a finite 2-D image, from 0, and their count."""
    row_count, column_count = image.shape
    padded = np.empty((row_count + 2, column_count + 2), image.dtype)
    padded[:: row_count + 1] = padded[:, :: column_count + 1] = np.inf
    padded[1:-1, 1:-1] = image
    parents, basins = np.empty(image.size, np.uint32), np.empty(image.shape, np.int32)
    return basins, _loops.label_pixels(padded.ravel(), column_count, parents, basins.ravel())


def build_basin_tree(image: FloatArray) -> BasinTree:
    """Return the tree of a finite, C-contiguous 2-D image."""
    row_count, column_count = image.shape
    basins, basin_count = label_basins(image)
    basins, heights = basins.ravel(), image.ravel()

    # These bounds are seldom approached, and untouched pages cost nothing.
    saddles = np.empty((3 * image.size, 3), np.int32)
    run_ends = np.empty(image.size + 1, np.uint32)
    run_offsets = np.zeros(row_count + 1, np.uint32)
    flag_words = np.zeros(column_count // 8 + 1, np.uint64)
    flags = flag_words.view(np.uint8)
    hash_table = np.zeros(1 << (16 * column_count).bit_length(), np.uint32)
    saddle_count = _loops.find_saddles(
        heights, basins, run_offsets, run_ends, flags, flag_words, hash_table, saddles
    )
    run_offsets[-1] += column_count  # Every pixel of the last row ends a run.
    run_ends[run_offsets[-2] : run_offsets[-1]] = np.arange(image.size - column_count, image.size)

    # Kruskal's algorithm.
    saddles = saddles.take(np.argsort(heights.take(saddles[:saddle_count, 2])), axis=0)
    saddles = saddles.compress(merge_disjoint_sets(basin_count, saddles[:, :2])[1], axis=0)
    edges = np.empty_like(saddles)
    degrees, edge_xors = np.zeros((2, basin_count), np.int32)
    _loops.root_tree(saddles, degrees, edge_xors, edges)
    edges[:, 2] = saddles[edges[:, 2], 2]
    return BasinTree(basins, run_offsets, run_ends, saddles, edges)
