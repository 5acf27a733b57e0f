"""The Gaussian model of a class map, and the cost by which two class maps are compared."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray, LabelMap

MIN_VARIANCE = 0.01  # In a `BandSpace`, where that of the noise is about 1.
_MIN_BOUNDARY_COST = 2.0
_BOUNDARY_PIXEL_WEIGHT = 0.1
_COST_MARGIN = 0.06  # In nats per component.
_MIN_EXPLAINED_RATIO = 0.8


class Mixture(NamedTuple):
    """Gaussian classes with one covariance, fitted to the classes from 1 of a label map."""

    counts: FloatArray
    means: FloatArray
    interior_means: FloatArray  # Mostly of the pixels that no other class touches and mixes into.
    covariance: FloatArray
    roughness: FloatArray  # Each class's mean squared step between adjacent pixels.
    boundary_density: float  # The pairs of adjacent pixels in different classes, per pixel.

    @classmethod
    def fit(cls, values: NDArray[np.float32], labels: LabelMap) -> Self:
        n_components = values.shape[2]
        moments = np.zeros((2, labels.max() + 1, 1 + n_components))
        steps, products = np.zeros((labels.max() + 1, 2)), np.zeros((n_components, n_components))
        n_boundaries = _sum_moments(values, labels, moments, steps, products)
        totals = moments.sum(axis=0)[1:]
        interior = (_BOUNDARY_PIXEL_WEIGHT * moments[0] + moments[1])[1:]
        counts, means = totals[:, 0], totals[:, 1:] / np.maximum(totals[:, :1], 1)
        covariance = (products - means.T @ totals[:, 1:]) / counts.sum()
        # The second term covers rounding, where the classes are far apart and free of noise.
        covariance += (MIN_VARIANCE + 1e-6 * products.trace() / counts.sum()) * np.eye(n_components)
        return cls(
            counts,
            means,
            interior[:, 1:] / np.maximum(interior[:, :1], _BOUNDARY_PIXEL_WEIGHT),
            covariance,
            steps[1:, 1] / np.maximum(steps[1:, 0], 1),
            n_boundaries / counts.sum(),
        )

    def compute_cost(self) -> float:
        """The description length of the image, in nats per pixel, up to a constant."""
        log_volume = np.linalg.slogdet(self.covariance).logabsdet / 2
        # A free choice of class fits more of the noise with each further component.
        boundary_cost = max(_MIN_BOUNDARY_COST, len(self.covariance) / 2)
        return float(log_volume + boundary_cost * self.boundary_density)

    def is_comparable_to(self, other: Mixture) -> bool:
        """Whether these classes describe the image nearly as well as those of ``other``."""
        explained = 1 - self.compute_residual_fraction()
        return self.compute_cost() < other.compute_cost() + _COST_MARGIN * len(
            self.covariance
        ) and explained > _MIN_EXPLAINED_RATIO * (1 - other.compute_residual_fraction())

    def compute_texture_gain(self) -> float:
        """The nats per pixel that a separate noise level for each class would save."""
        fractions = self.counts / self.counts.sum()
        ratios = self.roughness / (fractions @ self.roughness + MIN_VARIANCE) + 0.1
        return float(np.log(fractions @ ratios) - fractions @ np.log(ratios)) / 2

    def compute_correlation(self) -> float:
        """The residual variance over that of the pixel noise: 1 for flat classes."""
        noise = self.counts @ self.roughness / self.counts.sum() / 2
        return float(self.covariance.trace() / (noise + MIN_VARIANCE * len(self.covariance)))

    def compute_residual_fraction(self) -> float:
        """The fraction of the variance that the class means leave unexplained."""
        fractions = self.counts / self.counts.sum()
        between = fractions @ ((self.means - fractions @ self.means) ** 2).sum(axis=1)
        return float(self.covariance.trace() / (self.covariance.trace() + between))


@jit
def _sum_moments(
    values: NDArray[np.float32],
    labels: LabelMap,
    moments: NDArray[np.float64],
    steps: NDArray[np.float64],
    products: NDArray[np.float64],
) -> int:
    """Accumulate the statistics of `Mixture`, and return the number of boundary pairs.

    ``moments[1]`` gets each class's count and sums over its interior, and ``moments[0]`` the rest.
    """
    n_rows, n_columns = labels.shape
    n_boundaries = 0
    for y in range(n_rows):
        above, row, below = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, n_rows - 1)]
        for x in range(n_columns):
            label, left, right = row[x], row[max(x - 1, 0)], row[min(x + 1, n_columns - 1)]
            if label == 0:
                continue
            n_boundaries += int(0 != above[x] != label) + int(0 != left != label)
            is_interior = above[x] == below[x] == left == right == label
            # Saturated or padded areas are constant, and say little about their class's mean.
            first = values[y, x, 0]
            is_constant = values[y, max(x - 2, 0), 0] == first == values[max(y - 2, 0), x, 0]
            part = int(is_interior and not is_constant)
            has_step = x > 0 and left == label
            moments[part, label, 0] += 1
            steps[label, 0] += has_step
            for i in range(values.shape[2]):
                value = np.float64(values[y, x, i])
                moments[part, label, 1 + i] += value
                if has_step:
                    steps[label, 1] += (value - values[y, x - 1, i]) ** 2
                for j in range(values.shape[2]):
                    products[i, j] += value * values[y, x, j]
    return n_boundaries
