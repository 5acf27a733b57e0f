"""Moving boundaries onto the exact pixel where the color changes, between flat superpixels."""

import numpy as np
from numpy import uint64 as index  # An unsigned index spares Numba the check for negative values.
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import ByteImage, LabelMap, Mask

_N_SWEEPS = 3
_NEIGHBOR_LOG_ODDS = 1.5  # What each of a pixel's eight neighbors adds for its own label.
_MIN_VARIANCE = 4.0
_MAX_VARIANCE_RATIO = 1.5  # Of a flat superpixel's variance to that of its noise.


def snap_boundaries(labels: LabelMap, pixels: ByteImage) -> LabelMap:
    """Iterated conditional modes, between superpixels that are one color plus white noise.

    With shading or texture one pixel's color is weak evidence, and the boundary is not moved.
    """
    sums = np.zeros((labels.max() + 1, 3 + pixels.shape[2]))
    _sum_color_moments(labels, pixels, sums)
    means = sums / np.maximum(sums[:, :1], 1)
    colors = np.ascontiguousarray(means[:, 3:])
    variances = (means[:, 1] - (colors**2).sum(axis=1)) / pixels.shape[2]
    noise = means[:, 2] / (4 * pixels.shape[2])
    is_flat = (variances <= _MAX_VARIANCE_RATIO * noise + _MIN_VARIANCE) & (sums[:, 0] > 0)
    if np.count_nonzero(is_flat) < 2:
        return labels
    padded = np.pad(labels, 1, mode="edge")
    for _ in range(_N_SWEEPS):
        if not _sweep_labels(padded, pixels, is_flat, colors, variances):
            break
    return np.ascontiguousarray(padded[1:-1, 1:-1])


@jit
def _sum_color_moments(labels: LabelMap, pixels: ByteImage, sums: NDArray[np.float64]) -> None:
    """Over a sample of interior pixels: their count, squares, squared steps, and channels."""
    for y in range(2, labels.shape[0] - 2, 2):
        above, row, below = labels[y - 2], labels[y], labels[y + 2]
        for x in range(2, labels.shape[1] - 2, 2):
            here, right = index(x), index(x + 1)
            label = row[here]
            if above[here] == below[here] == row[index(x - 2)] == row[index(x + 2)] == label:
                squares = squared_steps = 0.0
                for channel in range(pixels.shape[2]):
                    value = float(pixels[y, here, channel])
                    step_right = value - float(pixels[y, right, channel])
                    step_down = value - float(pixels[y + 1, here, channel])
                    squares += value * value
                    squared_steps += step_right * step_right + step_down * step_down
                    sums[index(label), index(3 + channel)] += value
                sums[index(label), 0] += 1
                sums[index(label), 1] += squares
                sums[index(label), 2] += squared_steps


@jit
def _sweep_labels(
    padded: LabelMap,
    pixels: ByteImage,
    is_flat: Mask,
    colors: NDArray[np.float64],
    variances: NDArray[np.float64],
) -> bool:
    """Update each pixel once, and return whether any changed."""
    has_changed = False
    for y in range(pixels.shape[0]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(pixels.shape[1]):
            current = candidate = row[x + 1]
            if not is_flat[index(current)]:
                continue
            for label in (above[x + 1], below[x + 1], row[x], row[x + 2]):
                candidate = label if label != current else candidate
            if candidate == current or not is_flat[candidate]:
                continue
            votes = 1
            for dx in range(3):
                for label in (above[x + dx], row[x + dx], below[x + dx]):
                    votes += int(label == candidate) - int(label == current)
            distance_gain = 0.0
            for channel in range(pixels.shape[2]):
                a = pixels[y, x, channel] - colors[current, channel]
                b = pixels[y, x, channel] - colors[candidate, channel]
                distance_gain += a * a - b * b
            variance = variances[current] + variances[candidate] + _MIN_VARIANCE
            if distance_gain / variance + _NEIGHBOR_LOG_ODDS * votes > 0:
                row[x + 1], has_changed = candidate, True
    return has_changed
