"""From working labels to full resolution, with the boundaries on the full-resolution edges."""

import numpy as np
from numpy import uint64 as index  # An unsigned index spares Numba the check for negative values.
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import ByteImage, LabelMap

_MAX_CANDIDATES = 6
_COLOR_TOLERANCE = 40.0  # A squared difference of levels that is no evidence.


def upsample_labels(labels: LabelMap, pixels: ByteImage, levels: ByteImage) -> LabelMap:
    """Transfer the labels of ``pixels`` to the full-resolution ``levels``.

    Near a boundary, a pixel scores each region by proximity and by color similarity. So a boundary
    follows an edge where there is one, and is a smooth curve where there is none.
    """
    if labels.shape == levels.shape[:2]:
        return labels
    rows, columns, n_channels = levels.shape
    upsampled = np.empty((rows, columns), dtype=np.int32)
    _assign_pixels(
        np.pad(labels, 3, mode="edge"),
        np.pad(pixels, ((3, 3), (3, 3), (0, 0)), mode="edge"),
        levels,
        *_compute_interpolation(labels.shape[0], rows),
        *_compute_interpolation(labels.shape[1], columns),
        np.empty(_MAX_CANDIDATES, dtype=np.int32),
        np.empty((_MAX_CANDIDATES, 5 + n_channels), dtype=np.float32),
        upsampled,
    )
    return upsampled


def _compute_interpolation(
    n_cells: int, length: int
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Where each span between two cell centers starts, and each pixel's fraction of its span."""
    spans, fractions = np.divmod((np.arange(length) + 0.5) * n_cells / length + 0.5, 1)
    return np.searchsorted(spans, np.arange(n_cells + 2)), fractions.astype(np.float32)


@jit
def _describe_candidate(
    labels: LabelMap, pixels: ByteImage, i: int, j: int, label: int, out: NDArray[np.float32]
) -> None:
    """In a 6 x 6 window: a region's smoothed presence at the four centers, area and mean color."""
    for column in range(len(out)):
        out[column] = 0
    for y in range(6):
        for x in range(6):
            if labels[index(i + y), index(j + x)] == label:
                for corner in range(4):
                    dy, dx = abs(y - 2 - corner // 2), abs(x - 2 - corner % 2)
                    if dy < 2 and dx < 2:
                        out[corner] += (2 - dy) * (2 - dx) / 16
                out[4] += 1
                for channel in range(pixels.shape[2]):
                    out[5 + channel] += pixels[index(i + y), index(j + x), channel]
    for channel in range(pixels.shape[2]):
        out[5 + channel] /= out[4]


@jit(inline=True)
def _interpolate_linear(start: float, end: float, fraction: float) -> float:
    return start + fraction * (end - start)


@jit(inline=True)
def _compute_color_distance(
    levels: ByteImage, y: int, x: int, stats: NDArray[np.float32], candidate: int
) -> np.float32:
    distance = np.float32(_COLOR_TOLERANCE)
    if levels.shape[2] == 3:  # A constant length lets the compiler unroll the loop.
        for channel in range(3):
            distance += (np.float32(levels[y, x, channel]) - stats[candidate, 5 + channel]) ** 2
    else:
        for channel in range(levels.shape[2]):
            distance += (np.float32(levels[y, x, channel]) - stats[candidate, 5 + channel]) ** 2
    return distance


@jit
def _assign_pixels(
    labels: LabelMap,
    pixels: ByteImage,
    levels: ByteImage,
    row_starts: NDArray[np.intp],
    row_fractions: NDArray[np.float32],
    column_starts: NDArray[np.intp],
    column_fractions: NDArray[np.float32],
    candidates: LabelMap,
    stats: NDArray[np.float32],
    out: LabelMap,
) -> None:
    for i in range(len(row_starts) - 1):
        for j in range(len(column_starts) - 1):
            candidates[0], count = labels[i + 2, j + 2], 1
            for cell in range(16):
                label = labels[index(i + 1 + cell // 4), index(j + 1 + cell % 4)]
                if label != candidates[0] and count < len(candidates):
                    candidates[count] = label
                    first_match = 0
                    while candidates[first_match] != label:
                        first_match += 1
                    count += first_match == count
            for k in range(count if count > 1 else 0):
                _describe_candidate(labels, pixels, i, j, candidates[k], stats[k])

            left, right = index(column_starts[j]), index(column_starts[j + 1])
            for y in range(index(row_starts[i]), index(row_starts[i + 1])):
                if count == 1:
                    for x in range(left, right):
                        out[y, x] = candidates[0]
                elif count == 2:  # The rule below without its divisions; most boundaries have two.
                    at_left = _interpolate_linear(
                        stats[1, 0] - stats[0, 0], stats[1, 2] - stats[0, 2], row_fractions[y]
                    )
                    at_right = _interpolate_linear(
                        stats[1, 1] - stats[0, 1], stats[1, 3] - stats[0, 3], row_fractions[y]
                    )
                    for x in range(left, right):
                        first = _compute_color_distance(levels, y, x, stats, 0)
                        second = _compute_color_distance(levels, y, x, stats, 1)
                        advantage = _interpolate_linear(at_left, at_right, column_fractions[x])
                        out[y, x] = candidates[index(advantage * (first + second) > second - first)]
                else:
                    for x in range(left, right):
                        best, total, best_score = 0, 0.0, 0.0
                        for k in range(count):
                            stats[k, 4] = 1 / _compute_color_distance(levels, y, x, stats, k)
                            total += stats[k, 4]
                        for k in range(count):
                            upper = _interpolate_linear(
                                stats[k, 0], stats[k, 1], column_fractions[x]
                            )
                            lower = _interpolate_linear(
                                stats[k, 2], stats[k, 3], column_fractions[x]
                            )
                            score = (
                                _interpolate_linear(upper, lower, row_fractions[y]) * total
                                + stats[k, 4]
                            )
                            if score > best_score:
                                best, best_score = k, score
                        out[y, x] = candidates[index(best)]
