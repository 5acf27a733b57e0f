"""Compiled loops over pixels and basins.

Buffers come from the caller, which keeps compilation short. Images are flat, and are padded by one
pixel where a loop reads neighbors. Unsigned indices avoid Numba's check for negative ones.
"""

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray

type Indices = NDArray[np.int32]
type UnsignedIndices = NDArray[np.uint32]


@jit
def label_pixels(
    padded: FloatArray, column_count: int, parents: UnsignedIndices, basins: Indices
) -> int:
    """Label each pixel with the minimum that its steepest descent reaches; return their count.

    Of equal neighbors, the first in raster order is the lower.
    """
    pixel_count = len(parents)
    for y in range(pixel_count // column_count):
        for x in range(column_count):
            lowest, step = padded[index(y * (column_count + 2) + x)], np.int32(-column_count - 1)
            for dy in range(3):
                for dx in range(3):
                    value = padded[index((y + dy) * (column_count + 2) + x + dx)]
                    step = np.int32((dy - 1) * column_count + dx - 1) if value < lowest else step
                    lowest = value if value < lowest else lowest
            parents[index(y * column_count + x)] = y * column_count + x + step
    # Three branch-free sweeps of pointer jumping resolve all but about 0.1% of the paths.
    basin_count = 0
    for pixel in range(pixel_count):
        parent = parents[pixel]
        parents[pixel] = parents[parent]
        basins[pixel] = basin_count  # Final at a minimum only.
        basin_count += parent == pixel
    for pixel in range(pixel_count):
        parents[index(pixel_count - 1 - pixel)] = parents[parents[index(pixel_count - 1 - pixel)]]
    for pixel in range(pixel_count):
        parents[pixel] = parents[parents[pixel]]
    for pixel in range(pixel_count):
        root = parents[pixel]
        while parents[root] != root:
            parents[root] = parents[parents[root]]
            root = parents[root]
        basins[pixel] = basins[root]
    return basin_count


@jit
def find_saddles(
    image: FloatArray,
    basins: Indices,
    run_offsets: UnsignedIndices,
    contacts: UnsignedIndices,
    flags: NDArray[np.uint8],
    flag_words: NDArray[np.uint64],
    hash_table: UnsignedIndices,
    out: Indices,
) -> int:
    """List (basin, basin, higher pixel) for the lowest contacts between basins; return the count.

    ``contacts[run_offsets[y] : run_offsets[y + 1]]`` receives the pixels of row ``y`` that lie
    above another basin. ``flags`` and ``flag_words`` are two views of one row of scratch space.
    A pair of basins that was evicted from ``hash_table`` is listed twice, which is harmless.
    """
    row_count = len(run_offsets) - 1
    column_count = len(image) // row_count
    saddle_count, run_count = 0, index(0)
    for y in range(row_count):
        for direction in range(4 if y + 1 < row_count else 1):  # East, southwest, south, southeast.
            step = column_count + direction - 2 if direction else 1
            first = y * column_count + (direction == 1)
            length = column_count - (direction != 2)
            end = run_count
            if direction % 2 == 0:
                for x in range(length):  # A branch here would often be mispredicted.
                    contacts[end] = first + x
                    end += index(basins[index(first + x)] != basins[index(first + x + step)])
            else:  # A diagonal matters only where it lies below the other one, which is rare.
                for x in range(length):
                    p, q = image[index(first + x)], image[index(first + x + step)]
                    u = image[index(first + x + column_count)]
                    v = image[index(first + x + step - column_count)]
                    flags[x] = (p if p > q else q) < (u if u < v else v)
                for word in range(len(flag_words)):
                    if flag_words[word]:
                        for x in range(8 * word, 8 * word + 8):
                            contacts[end] = first + x
                            end += flags[index(x)]
            for contact in range(run_count, end):
                pixel = contacts[contact]
                top = pixel + step * (image[pixel] <= image[index(pixel + step)])
                a, b = basins[pixel], basins[index(pixel + step)]
                a, b = (a, b) if a < b else (b, a)
                slot = index((a * 61 + b) & (len(hash_table) - 1))
                listed = hash_table[slot]
                if saddle_count and out[listed, 0] == a and out[listed, 1] == b:
                    best = out[listed, 2]
                    out[listed, 2] = best + (top - best) * (image[index(top)] < image[index(best)])
                else:
                    out[saddle_count, 0], out[saddle_count, 1], out[saddle_count, 2] = a, b, top
                    hash_table[slot] = saddle_count
                    saddle_count += 1
            if direction == 2:
                run_count = end
        run_offsets[y + 1] = run_count
    return saddle_count


@jit
def root_tree(pairs: Indices, degrees: Indices, edge_xors: Indices, out: Indices) -> None:
    """Order a tree's edges from the leaves up, as (child, parent, edge)."""
    for edge in range(len(pairs)):
        for side in range(2):
            degrees[pairs[edge, side]] += 1
            edge_xors[pairs[edge, side]] ^= edge  # At a leaf, this equals its only edge.
    edge_count = 0
    for start in range(len(degrees)):
        node = start
        while degrees[node] == 1:
            edge = edge_xors[node]
            parent = pairs[edge, 0] + pairs[edge, 1] - node
            out[edge_count, 0], out[edge_count, 1], out[edge_count, 2] = node, parent, edge
            edge_count += 1
            degrees[node] = 0
            degrees[parent] -= 1
            edge_xors[parent] ^= edge
            node = parent


@jit
def compute_levels(
    image: FloatArray,
    dilation_steps: Indices,
    basins: Indices,
    run_offsets: UnsignedIndices,
    run_ends: UnsignedIndices,
    edges: Indices,
    column_maxima: FloatArray,
    dilated_row: FloatArray,
    run_minima: FloatArray,
    levels: FloatArray,
) -> None:
    """Find each basin's level in the closing by reconstruction of ``image``.

    The dilation is computed a row at a time, by the steps of ``decompose_disk``, and reduced to its
    minimum along each vertical run of a basin, which vectorizes. ``column_maxima`` has a margin of
    -inf as wide as the disk's radius; ``run_minima`` and ``levels`` start at +inf.
    """
    row_count, column_count, radius = (
        len(run_offsets) - 1,
        len(run_minima),
        len(dilation_steps) // 2,
    )
    infinity = levels[0]
    for y in range(row_count):
        start = y * column_count
        for x in range(column_count):
            column_maxima[index(radius + x)] = dilated_row[x] = image[index(start + x)]
        # In each loop the output is compared first. Compared last, it would compile to a masked
        # store, which is slow on AMD's AVX2.
        for step in range(2 * radius):
            offset = dilation_steps[step]
            if offset > 0:
                above = (y - offset if y >= offset else 0) * column_count
                below = (y + offset if y + offset < row_count else row_count - 1) * column_count
                for x in range(column_count):
                    a = column_maxima[index(radius + x)]
                    b, c = image[index(above + x)], image[index(below + x)]
                    a = a if a > b else b
                    column_maxima[index(radius + x)] = a if a > c else c
            else:
                for x in range(column_count):
                    a, b = dilated_row[x], column_maxima[index(radius + offset + x)]
                    c = column_maxima[index(radius - offset + x)]
                    a = a if a > b else b
                    dilated_row[x] = a if a > c else c
        for x in range(column_count):
            a, b, c = run_minima[x], dilated_row[x], column_maxima[index(radius + x)]
            b, c = a if a < b else b, a if a < c else c
            run_minima[x] = b if b > c else c
        for run in range(run_offsets[y], run_offsets[y + 1]):
            pixel = run_ends[index(run)]
            basin, column = index(basins[pixel]), index(pixel - start)
            value, level = run_minima[column], levels[basin]
            levels[basin] = level if level < value else value
            run_minima[column] = infinity
    for step in range(2 * len(edges)):  # From the leaves to the root, then back.
        side = 1 if step >= len(edges) else 0
        edge = 2 * len(edges) - 1 - step if side else step
        source, target = index(edges[edge, side]), index(edges[edge, 1 - side])
        level, height = levels[source], image[index(edges[edge, 2])]
        level = level if level > height else height
        levels[target] = level if level < levels[target] else levels[target]


@jit
def fill_basins(
    image: FloatArray, basins: Indices, levels: FloatArray, sign: FloatArray, out: FloatArray
) -> None:
    """Raise each pixel to its basin's level, and multiply by ``sign[0]``."""
    factor = sign[0]
    for pixel in range(len(image)):
        level = levels[index(basins[pixel])]
        out[pixel] = factor * (level if level > image[pixel] else image[pixel])
