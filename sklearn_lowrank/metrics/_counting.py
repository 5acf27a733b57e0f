"""Compiled counting of overlaps. Label maps change at few pixels, so only runs are counted."""

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import IndexArray, Mask

type Indices = NDArray[np.intp]
type Counts = NDArray[np.float64]


@jit
def count_overlaps(
    truth: IndexArray, labels: IndexArray, label_changes: Mask
) -> tuple[Indices, Indices, Counts, Counts, Counts]:
    """Return the arrays of a ``Contingency``, for flat labels of any integer values."""
    ends = _find_run_ends(truth, label_changes)
    truth_values, label_values = np.empty(len(ends), np.int64), np.empty(len(ends), np.int64)
    lengths = np.empty(len(ends))
    previous = np.int64(-1)
    for run, end in enumerate(ends):
        truth_values[run], label_values[run] = truth[end], labels[end]
        lengths[run] = end - previous
        previous = np.int64(end)
    _, overlaps = _sum_by_pair(truth_values, label_values, lengths)
    truth_values, label_values = truth_values[: len(overlaps)], label_values[: len(overlaps)]
    rows, truth_sizes = _sum_by_pair(truth_values, truth_values, overlaps)
    columns, label_sizes = _sum_by_pair(label_values, label_values, overlaps)
    return rows, columns, overlaps, truth_sizes, label_sizes


@jit
def _find_run_ends(truth: IndexArray, label_changes: Mask) -> NDArray[np.uint64]:
    """Return the last position of each run. No loop branches on the data."""
    words = np.empty(truth.size // 8 + 1, np.uint64)
    words[-1] = 0
    changes = words.view(np.uint8)
    for i in range(truth.size - 1):
        changes[i] = (truth[i] != truth[i + 1]) | label_changes[i]
    changes[truth.size - 1] = 1

    one = np.uint64(1)
    nonzero_words, n_nonzero = np.empty(len(words), np.uint64), np.uint64(0)
    for word in range(len(words)):
        nonzero_words[n_nonzero] = word
        n_nonzero += np.uint64(words[word] != 0)
    ends, n_ends = np.empty(8 * n_nonzero + one, np.uint64), np.uint64(0)
    for word in nonzero_words[:n_nonzero]:
        for offset in range(8):
            position = np.uint64(8) * word + np.uint64(offset)
            ends[n_ends] = position
            n_ends += changes[position]
    return ends[:n_ends]


@jit
def _sum_by_pair(
    first: NDArray[np.int64], second: NDArray[np.int64], weights: Counts
) -> tuple[Indices, Counts]:
    """Index the distinct pairs, move them to the front, and return the indices and their sums."""
    bits = 1
    while 1 << bits < 2 * len(weights):
        bits += 1
    slots = np.zeros(1 << bits, np.uint32)  # A pair's index plus 1, or 0 if free.
    indices, sums, n_pairs = np.empty(len(weights), np.intp), np.empty(len(weights)), 0
    one, mask = np.uint64(1), np.uint64(len(slots) - 1)
    for i in range(len(weights)):
        a, b = first[i], second[i]
        slot = np.uint64(a * 0x2545F4914F6CDD1D + b * 0x5851F42D4C957F2D) >> np.uint64(64 - bits)
        while slots[slot] and (first[slots[slot] - one] != a or second[slots[slot] - one] != b):
            slot = (slot + one) & mask
        if not slots[slot]:
            first[n_pairs], second[n_pairs], sums[n_pairs] = a, b, 0
            n_pairs += 1
            slots[slot] = n_pairs
        indices[i] = slots[slot] - one
        sums[slots[slot] - one] += weights[i]
    return indices, sums[:n_pairs]
