"""Linear embeddings of scaled rows: principal components, whitened or not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.pca import compute_principal_axes
from .._utils.typing import FloatArray, Table
from .rows import split_row_batches
from .whitening import compute_sphere_height, iterate_whitening_maps, lift_onto_sphere

MIN_WHITENED_DIMENSIONS = 10
"""With fewer principal components, a table is not whitened."""
SPARE_COMPONENTS = 80
"""Principal components kept, beyond one for each cluster."""
COMPONENTS_PER_ROW = 0.4
"""The limit on the components of a table with few rows."""
MAX_COMPONENTS = 256

type Scaler = Callable[[Table], Table]


@dataclass(frozen=True, eq=False)
class LinearEmbedding:
    """Scales rows, projects them and, if `height` is given, lifts them onto the unit sphere."""

    scaler: Scaler
    projection: FloatArray
    offset: FloatArray
    height: float | None

    def __call__(self, X: Table) -> FloatArray:
        batches = [self.scaler(X[batch]) @ self.projection for batch in split_row_batches(X)]
        return self.lift_points(np.vstack(batches) - self.offset)

    def lift_points(self, points: FloatArray) -> FloatArray:
        """The last step, for rows that have been scaled and projected."""
        if self.height is None:
            return points
        return lift_onto_sphere(points.astype(np.float32, copy=False), self.height)


class LearnedEmbedding(NamedTuple):
    """An embedding, and the coordinates of the rows that it was learned from."""

    embedding: LinearEmbedding
    points: FloatArray


class Components(NamedTuple):
    """The principal components of a table's scaled rows."""

    scaler: Scaler
    mean: FloatArray
    axes: FloatArray
    """Scaled so that the scores have unit variance."""
    scores: FloatArray
    signal: FloatArray
    """The variance along each axis, less that of the noise."""

    def build_embedding(self, mapping: FloatArray, *, spherical: bool) -> LearnedEmbedding:
        """The embedding that applies `mapping` to the scores."""
        projection, points = self.axes @ mapping, self.scores @ mapping
        height = compute_sphere_height(points) if spherical else None
        embedding = LinearEmbedding(self.scaler, projection, self.mean @ projection, height)
        return LearnedEmbedding(embedding, embedding.lift_points(points))

    def build_denoised_embedding(self, *, spherical: bool) -> LearnedEmbedding:
        """The embedding that keeps the geometry of the signal."""
        return self.build_embedding(np.diag(np.sqrt(self.signal)), spherical=spherical)

    def iterate_whitened_embeddings(self, *exponents: float) -> Iterator[LearnedEmbedding]:
        """Yield the embeddings of `iterate_whitening_maps`, if there are enough components."""
        if len(self.signal) >= MIN_WHITENED_DIMENSIONS:
            for mapping in iterate_whitening_maps(self.scores, self.signal, exponents):
                yield self.build_embedding(mapping, spherical=True)


def count_components(n_samples: int, n_clusters: int | None) -> int:
    """How many principal components to keep."""
    count = min(SPARE_COMPONENTS + (n_clusters or int(np.sqrt(n_samples))), MAX_COMPONENTS)
    return max(
        min(count, int(COMPONENTS_PER_ROW * n_samples)),
        MIN_WHITENED_DIMENSIONS,
        min(n_clusters or 0, count),
    )


def learn_components(X: Table, scaler: Scaler, n_clusters: int | None) -> Components:
    """Learn the principal components of the scaled rows of `X`, which should be distinct."""
    rows, count = scaler(X), count_components(X.shape[0], n_clusters)
    mean = (rows.sum(axis=0) / X.shape[0]).astype(rows.dtype)
    variances, axes = compute_principal_axes(rows, mean, count + 1)
    if len(variances) == 0:  # All rows are equal.
        variances, axes = np.ones(1, mean.dtype), np.zeros((len(mean), 1), mean.dtype)
    # The first variance that is left out estimates the noise in each of those that are kept.
    noise = variances[count] if len(variances) > count else 0
    variances, axes = variances[:count], axes[:, :count] / np.sqrt(variances[:count])
    signal = np.maximum(variances - noise, 1e-3 * variances)
    return Components(scaler, mean, axes, rows @ axes - mean @ axes, signal)
