"""Pixel-level labeling under a Potts model, by mean-field inference."""

from collections.abc import Callable

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import LabelMap

type Scores = NDArray[np.float32]
type Scorer = Callable[[slice], Scores]

IMPOSSIBLE = -1e30  # A finite score, so that differences of scores are never NaN.
_COUPLING = 1.0  # The log-odds that each of a pixel's eight neighbors gives its own class.
_N_SWEEPS = 4
_STRIP_VALUES = 1 << 22  # Pixels times classes.
_MIN_CHANGE = 0.02


def relabel_pixels(labels: LabelMap, n_classes: int, compute_scores: Scorer) -> LabelMap:
    """Improve a map of classes from 1; 0 stays.

    ``compute_scores`` returns the log-likelihoods of a slice of rows, of shape (rows, columns,
    n_classes). The image is processed in overlapping strips, which bounds the memory.
    """
    n_rows, n_columns = labels.shape
    result = np.empty_like(labels)
    height = max(_STRIP_VALUES // (n_columns * n_classes), 4 * _N_SWEEPS)
    for top in range(0, n_rows, height):
        rows = slice(max(top - _N_SWEEPS, 0), min(top + height + _N_SWEEPS, n_rows))
        strip = labels[rows].copy()
        beliefs = np.zeros((len(strip) + 2, n_columns + 2, n_classes), dtype=np.float32)
        is_stale = np.ones(beliefs.shape[:2], dtype=bool)
        scores = np.ascontiguousarray(compute_scores(rows), dtype=np.float32)
        _update_beliefs(strip, scores, beliefs, is_stale, np.empty(n_classes, np.float32))
        result[top : top + height] = strip[top - rows.start :][:height]
    return result


@jit(fastmath=True)
def _update_beliefs(
    labels: LabelMap,
    scores: Scores,
    beliefs: Scores,
    is_stale: NDArray[np.bool_],
    energies: Scores,
) -> None:
    """``beliefs`` and ``is_stale`` have a frame of one pixel."""
    n_rows, n_columns, n_classes = scores.shape
    for y in range(n_rows):
        for x in range(n_columns):
            if labels[y, x]:
                beliefs[index(y + 1), index(x + 1), index(labels[y, x] - 1)] = 1
    for sweep in range(_N_SWEEPS):
        for row in range(n_rows):
            for column in range(n_columns):
                y, x = (n_rows - 1 - row, n_columns - 1 - column) if sweep % 2 else (row, column)
                y0, y1, y2 = index(y), index(y + 1), index(y + 2)
                x0, x1, x2 = index(x), index(x + 1), index(x + 2)
                if not is_stale[y1, x1] or labels[y0, x0] == 0:
                    continue
                best = 0
                for k in range(n_classes):
                    support = beliefs[y0, x0, k] + beliefs[y0, x1, k] + beliefs[y0, x2, k]
                    support += beliefs[y1, x0, k] + beliefs[y1, x2, k]
                    support += beliefs[y2, x0, k] + beliefs[y2, x1, k] + beliefs[y2, x2, k]
                    energies[k] = scores[y0, x0, k] + _COUPLING * support
                    best = k if energies[k] > energies[index(best)] else best
                highest, total = energies[index(best)], np.float32(0)
                for k in range(n_classes):
                    gap = energies[k] - highest
                    energies[k] = 1 if gap == 0 else np.exp(gap) if gap > -6 else 0
                    total += energies[k]
                change = 0.0
                for k in range(n_classes):
                    change += abs(energies[k] / total - beliefs[y1, x1, k])
                    beliefs[y1, x1, k] = energies[k] / total
                if change > _MIN_CHANGE:
                    for v in (y0, y1, y2):
                        is_stale[v, x0] = is_stale[v, x1] = is_stale[v, x2] = True
                labels[y0, x0], is_stale[y1, x1] = best + 1, False
