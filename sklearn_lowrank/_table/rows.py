"""Batches, samples and duplicates of a table's rows, sparse or not."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches

from .._utils.typing import NumericArray, Table


def split_row_batches(X: Table) -> list[slice]:
    """Slices of rows small enough that a copy of one costs little memory."""
    width = X.nnz // X.shape[0] if isinstance(X, sparse.csr_array) else X[0].size
    return list(gen_batches(X.shape[0], max(2**20 // max(width, 128), 1)))


def densify_rows(X: Table) -> NumericArray:
    """Only for rows so full that an array is about as small as their sparse form."""
    rows: NumericArray = X.toarray() if isinstance(X, sparse.csr_array) else X
    return rows


def subsample_indices(n_rows: int, count: int) -> NDArray[np.intp]:
    """Up to `count` row indices in a fixed shuffled order, which no period in the rows matches."""
    return np.random.default_rng(0).permutation(n_rows)[:count]


def subsample_rows(X: Table, count: int) -> Table:
    """The rows at `subsample_indices`."""
    return X[subsample_indices(X.shape[0], count)]


def find_distinct_rows(X: Table) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, and for each row the index of its set."""
    if isinstance(X, sparse.csr_array):
        rows = X.sorted_indices()
        rows.eliminate_zeros()
        bounds = pairwise(rows.indptr)
        keys = [hash((rows.indices[a:b].tobytes(), rows.data[a:b].tobytes())) for a, b in bounds]
    else:
        keys = [hash(row.tobytes()) for row in X]
    index_of: dict[int, int] = {}
    inverse = np.array([index_of.setdefault(key, len(index_of)) for key in keys])
    return np.unique(inverse, return_index=True)[1], inverse
