"""Noise rows: those far from their neighbors, by Tukey's fences on the log distances."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from .._core.kernels import compute_squared_norms
from .._core.neighbors import find_nearest_neighbors
from .._utils.typing import FloatArray, Mask, NumericArray
from .rows import split_row_batches, subsample_rows
from .scaling import MeasurementScaler

PROBE_ROWS = 300
"""The number of rows on which the distances are calibrated."""
REFERENCE_ROWS = 2500
"""The number of rows among which neighbors are sought."""
REFERENCE_ROWS_PER_CLUSTER = 25
"""With fewer, some clusters would have too few reference rows, and look like noise."""
NOISE_FENCE = 2.0
"""In interquartile ranges above the median: where a row counts as noise."""
FIRMNESS_SLOPE = 3
MIN_DISTANCE_SHARE = 0.1
"""A row whose neighbors are nearer, relative to all rows, is in a sparse cluster and is kept."""
MIN_NOISE_SHARE = 0.03
"""Fewer noise rows do not justify a second fit without them."""
MIN_SPREAD = 0.1
"""Added to the interquartile range, which is 0 on a regular grid."""


class DistanceScale(NamedTuple):
    """The usual log distance of a row from its nearest nodes."""

    median: float
    spread: float

    @classmethod
    def learn(cls, distances: FloatArray) -> Self:
        """From the ascending squared distances of some training rows."""
        lower, median, upper = np.quantile(_compute_log_distances(distances), [0.25, 0.5, 0.75])
        return cls(float(median), float(upper - lower) + MIN_SPREAD)

    def standardize(self, distances: FloatArray) -> FloatArray:
        """Interquartile ranges by which each row's log distance is above the median."""
        return (_compute_log_distances(distances) - self.median) / self.spread

    def compute_firmness(self, distances: FloatArray) -> FloatArray:
        """Nearly 1 for a usual row, and falling toward 0 for noise."""
        firmness: FloatArray = expit(
            FIRMNESS_SLOPE * (NOISE_FENCE - 0.5 - self.standardize(distances))
        )
        return np.maximum(firmness, 1e-6)


def find_noise_rows(rows: NumericArray, n_clusters: int) -> Mask | None:
    """The rows that are far from the others, or None if there are few."""
    scaler = MeasurementScaler.learn(rows, np.arange(rows.shape[1]), 10.0)
    reference = scaler(
        subsample_rows(rows, max(REFERENCE_ROWS, REFERENCE_ROWS_PER_CLUSTER * n_clusters))
    )
    center, variance = reference.mean(axis=0), reference.var(axis=0).sum()

    def measure_rows(batch: NumericArray) -> tuple[FloatArray, Mask]:
        points = scaler(batch)
        distances = find_nearest_neighbors(points, 4, reference)[1]
        mean_distances = compute_squared_norms(points - center) + variance
        return distances, distances[:, -1] > MIN_DISTANCE_SHARE * mean_distances

    distances, is_unstructured = measure_rows(subsample_rows(rows, PROBE_ROWS))
    scale = DistanceScale.learn(distances)
    is_noise = is_unstructured & (scale.standardize(distances) > NOISE_FENCE)
    if np.count_nonzero(is_noise) < max(MIN_NOISE_SHARE * len(is_noise), 4):
        return None
    batches = (measure_rows(rows[batch]) for batch in split_row_batches(rows))
    return np.concatenate(
        [mask & (scale.standardize(each) > NOISE_FENCE) for each, mask in batches]
    )


def _compute_log_distances(distances: FloatArray) -> FloatArray:
    # The nearest node may be the row itself.
    nearest = distances[:, 1:4] if distances.shape[1] > 1 else distances
    log_distances: FloatArray = np.log(np.clip(nearest.mean(axis=1), 1e-300, 1e300))
    return log_distances
