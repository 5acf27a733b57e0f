"""Resolving the ``views`` parameter to groups of column indices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import IndexArray

type View = slice | ArrayLike
type Columns = slice | IndexArray

VIEWS_EXAMPLE = "views=[slice(0, 10), slice(10, 30)]"


def resolve_views(
    views: Sequence[View], n_features: int, feature_names: Sequence[str] | None
) -> list[Columns]:
    """The columns of each view: a slice where they are contiguous, so that selecting is free."""
    if isinstance(views, str) or not isinstance(views, Sequence | np.ndarray) or len(views) == 0:
        raise ValueError(
            f"views must be a non-empty list of column groups, such as {VIEWS_EXAMPLE}; "
            f"got {views!r}."
        )
    groups: list[Columns] = []
    for position, view in enumerate(views):
        indices = _resolve_view(view, f"views[{position}]", n_features, feature_names)
        if len(indices) == 0:
            raise ValueError(f"views[{position}]={view!r} selects none of {n_features} columns.")
        is_contiguous = np.all(np.diff(indices) == 1)
        groups.append(slice(indices[0], indices[-1] + 1) if is_contiguous else indices)
    return groups


def _resolve_view(
    view: View, name: str, n_features: int, feature_names: Sequence[str] | None
) -> IndexArray:
    all_indices = np.arange(n_features)
    if isinstance(view, slice):
        start, stop = view.start, view.stop
        if isinstance(start, str):
            [start] = _find_named_columns([start], name, feature_names)
        if isinstance(stop, str):  # Inclusive, as in pandas.
            [stop] = _find_named_columns([stop], name, feature_names) + 1
        if stop is not None and stop > n_features:
            raise ValueError(f"{name}={view!r} ends past the {n_features} columns of X.")
        return all_indices[start : stop : view.step]
    keys = np.asarray(view)
    if keys.ndim == 1 and all(isinstance(key, str) for key in keys):
        return _find_named_columns(keys.tolist(), name, feature_names)
    if keys.ndim != 1 or keys.dtype.kind not in "biu":
        raise ValueError(
            f"{name} must be a slice, or a list of column indices or names, as in {VIEWS_EXAMPLE}; "
            f"got {type(view).__name__} of shape {keys.shape}. The data of all views goes in X, "
            "side by side."
        )
    try:
        indices: IndexArray = all_indices[keys]
    except IndexError as error:
        raise ValueError(f"{name} does not fit the {n_features} columns of X: {error}.") from None
    return indices


def _find_named_columns(
    keys: Sequence[str], name: str, feature_names: Sequence[str] | None
) -> IndexArray:
    if keys and feature_names is None:
        raise ValueError(f"{name} has column names, but X is not a DataFrame with string names.")
    index_of = {key: i for i, key in enumerate([] if feature_names is None else feature_names)}
    if missing := [key for key in keys if key not in index_of]:
        raise ValueError(f"{name} names columns that X does not have: {missing[:5]}.")
    return np.array([index_of[key] for key in keys], dtype=np.intp)
