"""Named banks of kernels on a feature matrix."""

from collections.abc import Iterator

import numpy as np

from .._utils.typing import FloatArray, Table
from .._utils.validation import check_choice

KERNEL_BANKS = {"auto": 3, "paper": 12, "rbf": 1, "linear": 1}
"""The banks, and how many kernels each holds."""
MAX_BYTES = 8 * 2**30
"""The most memory that a table's kernels, with the matrices that work on them, may take."""


def compute_kernel_bank(
    X: Table, kernels: str = "auto", reference: Table | None = None, *, signed: bool = True
) -> FloatArray:
    """The kernels of a named bank between rows, each 1 between a row and itself.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    kernels : {"auto", "paper", "rbf", "linear"}, default="auto"
        ``"rbf"`` is one Gaussian as wide as the mean squared distance, ``"auto"`` three Gaussians
        around that width, ``"linear"`` the cosine, and ``"paper"`` the WTSPSC paper's twelve:
        seven Gaussians from narrow to wide, four polynomials and the cosine.
    reference : array or sparse matrix of shape (n_reference, n_features), optional
        The rows to compare with, which also set the widths. By default `X` itself.
    signed : bool, default=True
        If False, the Gaussians are of the sine of the angle between two rows.

    Returns
    -------
    stack : ndarray of shape (n_kernels, n_samples, n_reference)
        float32 if `X` is, else float64.
    """
    check_choice(kernels, "kernels", KERNEL_BANKS)
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    X = X.astype(dtype, copy=False)
    reference = X if reference is None else reference.astype(dtype, copy=False)
    if kernels not in ("auto", "rbf"):
        layers = _iterate_cosine_kernels(X, reference, kernels)
    elif signed:
        layers = _iterate_gaussian_kernels(*_compute_distances(X, reference), kernels)
    else:
        distances = np.maximum(1 - _compute_cosines(X, reference) ** 2, 0)
        layers = _iterate_gaussian_kernels(distances, float(distances.mean()), kernels)
    stack: FloatArray = np.empty(
        (KERNEL_BANKS[kernels], X.shape[0], reference.shape[0]), dtype=dtype
    )
    for slot, layer in zip(stack, layers, strict=True):
        slot[:] = layer
        if reference is X:
            np.fill_diagonal(slot, 1)
    return stack


def center_kernel(kernel: FloatArray) -> FloatArray:
    """A symmetric kernel with the rows' mean moved to the origin."""
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean()


def _compute_distances(X: Table, reference: Table) -> tuple[FloatArray, float]:
    """The squared distances to `reference`, and the mean squared distance within it."""
    if isinstance(X, np.ndarray) and isinstance(reference, np.ndarray):
        # Far from the origin, distances would be lost in the rounding of inner products.
        center = reference.mean(axis=0)
        X, reference = X - center, reference - center
    squares = compute_squared_norms(reference)
    mean = np.asarray(reference.mean(axis=0)).ravel()
    mean_distance = 2 * (squares.mean() - mean @ mean)
    distances = np.maximum(
        compute_squared_norms(X)[:, None] + squares - 2 * compute_inner_products(X, reference), 0
    )
    return distances, float(mean_distance)


def _iterate_gaussian_kernels(
    distances: FloatArray, mean_distance: float, bank: str
) -> Iterator[FloatArray]:
    for width in (1.0,) if bank == "rbf" else (0.5, 1.0, 2.0):
        yield _compute_gaussian(distances, width * mean_distance)


def _iterate_cosine_kernels(X: Table, reference: Table, bank: str) -> Iterator[FloatArray]:
    cosine = _compute_cosines(X, reference)
    if bank == "paper":
        max_distance = (
            2 - 2 * (cosine if reference is X else _compute_cosines(reference, reference)).min()
        )
        distances = 2 - 2 * cosine
        for t in (0.01, 0.05, 0.1, 1, 10, 50, 100):
            yield _compute_gaussian(distances, 2 * t**2 * float(max_distance))
        for offset in (0, 1):
            square = ((cosine + offset) / (1 + offset)) ** 2
            yield from (square, square**2)
    yield cosine


def _compute_gaussian(squared_distances: FloatArray, width: float) -> FloatArray:
    width = max(float(width), 1e-30)
    # The cap keeps clear of subnormal numbers, which slow every later product.
    return np.exp(np.minimum(squared_distances, 20 * width) / -width)


def _compute_cosines(X: Table, Y: Table) -> FloatArray:
    left, right = (np.sqrt(np.maximum(compute_squared_norms(rows), 1e-30)) for rows in (X, Y))
    return np.clip(compute_inner_products(X, Y) / left[:, None] / right, -1, 1)


def compute_inner_products(X: Table, Y: Table) -> FloatArray:
    """The dense matrix of inner products between two tables' rows, sparse or not."""
    product = X @ Y.T
    return product if isinstance(product, np.ndarray) else product.toarray()


def compute_squared_norms(X: Table) -> FloatArray:
    """The squared length of each row, sparse or not."""
    if isinstance(X, np.ndarray):
        squares: FloatArray = np.einsum("ij,ij->i", X, X)
        return squares
    return np.asarray(X.multiply(X).sum(axis=1)).ravel()
