"""Clustering a table whose column groups are views of the same samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from .._core.neighbors import find_nearest_neighbors
from .._utils.typing import FloatArray, Mask, Table
from .candidates import Candidate, choose_candidate, measure_geometry
from .criterion import choose_cut
from .fit import check_table_size, fit_table, select_model
from .landmarks import ROWS_PER_LANDMARK, RowSample, count_nodes, sample_rows
from .model import TableModel, compute_node_memberships
from .representations import Representation, iterate_representations, learn_representations
from .rows import subsample_rows
from .settings import Settings
from .topics import refine_topics
from .view_columns import Columns
from .view_coordinates import ConcatenatedViews, ScaledView, drop_duplicates, scale_view
from .view_weights import choose_views, compute_view_weights

AGREEMENT_ROWS = 1000
"""The maximum number of rows on which the views are compared."""
MIN_TRAINING_ROWS = 1000
"""A view's representation is learned from as many rows as there are nodes, but at least these."""
WEIGHT_NEIGHBORS = 10


def fit_views(
    X: Table, column_groups: Sequence[Columns], settings: Settings
) -> tuple[TableModel, FloatArray]:
    """Cluster the rows of `X`. Return the model, and the weight of each view."""
    check_table_size(X, settings)
    n_nodes, rows = count_nodes(X.shape[0], settings), X
    if n_nodes < X.shape[0]:
        row_count = max(ROWS_PER_LANDMARK * n_nodes, MIN_TRAINING_ROWS)
        rows = X[settings.random_state.permutation(X.shape[0])[:row_count]]
    training_rows = rows[: max(n_nodes, MIN_TRAINING_ROWS)]
    candidates = [
        learn_representations(drop_duplicates(training_rows[:, columns]), settings)
        for columns in column_groups
    ]
    is_kept, weights = np.ones(len(column_groups), dtype=bool), np.zeros(len(column_groups))
    # Screening is repeated without the noise, so that noise has no effect on any choice.
    while is_kept.sum() > 1:
        kept, kept_candidates = (
            list(compress(column_groups, is_kept)),
            list(compress(candidates, is_kept)),
        )
        views, subsets = _screen_views(training_rows, kept, kept_candidates)
        if subsets[0].all():
            sample = sample_rows(_clear_other_columns(rows, kept), settings)
            model, weights[is_kept] = _fit_joint_model(
                sample, views, subsets, kept_candidates, settings
            )
            return model, weights
        is_kept[is_kept.copy()] = subsets[0]

    [columns] = compress(column_groups, is_kept)
    model = fit_table(X[:, columns], settings)
    search = partial(
        _compose_functions, model.find_nearest_nodes, itemgetter((slice(None), columns))
    )
    return replace(model, find_nearest_nodes=search), 1.0 * is_kept


def _fit_joint_model(
    sample: RowSample,
    views: Sequence[ScaledView],
    subsets: Sequence[Mask],
    candidates: Sequence[Sequence[Representation]],
    settings: Settings,
) -> tuple[TableModel, FloatArray]:
    weights = _learn_weights(sample.node_rows, views, subsets, settings)
    joint = ConcatenatedViews(views, weights)
    if joint.has_topics:
        options = _iterate_document_coordinates(sample.node_rows, joint, candidates)
        model = replace(select_model(sample, options, settings), representation="views")
        if settings.assign_labels == "auto":
            model = _relabel_documents(model, joint(sample.node_rows))
        return model, weights
    options = _iterate_subspaces(sample.node_rows, joint, settings)
    if settings.representation != "subspace":
        options = chain([Representation("views", joint)], options)
    return select_model(sample, options, settings), weights


def _screen_views(
    rows: Table, column_groups: Sequence[Columns], candidates: Sequence[Sequence[Representation]]
) -> tuple[list[ScaledView], list[Mask]]:
    rows = drop_duplicates(_clear_other_columns(rows, column_groups))
    few_rows = subsample_rows(rows, AGREEMENT_ROWS)
    representations, subsets = choose_views([few_rows[:, c] for c in column_groups], candidates)
    views = [
        scale_view(rows, columns, representation)
        for columns, representation in zip(column_groups, representations, strict=True)
    ]
    return views, subsets


def _learn_weights(
    rows: Table, views: Sequence[ScaledView], subsets: Sequence[Mask], settings: Settings
) -> FloatArray:
    """Cut the best subset of the views with equal weights, and weigh each view by that cut."""

    def cut_subset(subset: Mask, n_clusters: int | None) -> Candidate:
        joint = ConcatenatedViews(views, subset / subset.sum())
        geometry = measure_geometry(Representation("views", joint), joint(rows), settings)
        return choose_candidate([geometry], settings._replace(n_clusters=n_clusters))

    subset, weights = subsets[0], np.zeros(len(views))
    candidate = cut_subset(subset, settings.n_clusters)
    if len(subsets) > 1:
        # Cuts are comparable only at one count.
        rival = cut_subset(subsets[1], int(candidate.cut.labels.max()) + 1)
        if choose_cut([candidate.cut, rival.cut]) == 1:
            subset = subsets[1]
            candidate = rival if settings.n_clusters else cut_subset(subset, None)
    neighborhoods = [
        find_nearest_neighbors(
            view.representation.transform(rows[:, view.columns]), WEIGHT_NEIGHBORS
        )[0]
        for view in compress(views, subset)
    ]
    weights[subset] = compute_view_weights(neighborhoods, candidate.cut.labels)
    return weights


def _iterate_subspaces(
    rows: Table, joint: ConcatenatedViews, settings: Settings
) -> Iterator[Representation]:
    """Subspaces of the weighted columns, which the views' own coordinates do not keep linear."""
    is_automatic = settings.representation == "auto" and settings.preprocess
    if settings.representation != "subspace" and not is_automatic:
        return
    identity = Representation("euclidean", _convert_to_float)
    columns = replace(joint, views=[scale_view(rows, v.columns, identity) for v in joint.views])
    for each in iterate_representations(
        columns(rows), settings._replace(representation="subspace")
    ):
        yield each._replace(transform=partial(_compose_functions, each.transform, columns))


def _iterate_document_coordinates(
    rows: Table, joint: ConcatenatedViews, candidates: Sequence[Sequence[Representation]]
) -> Iterator[Representation]:
    """Join the views' first candidates, then their second ones, and so on, to sum their graphs."""
    columns = [view.columns for view in compress(joint.views, joint.weights)]
    for representations in zip(*compress(candidates, joint.weights), strict=False):
        views = list(map(partial(scale_view, rows), columns, representations, strict=True))
        coordinates = ConcatenatedViews(views, joint.weights[joint.weights > 0])
        yield Representation("cosine", coordinates, has_topics=True)


def _relabel_documents(model: TableModel, points: Table) -> TableModel:
    """Refine once more, in the coordinates on which the views agree best."""
    labels = refine_topics(np.asarray(points, dtype=np.float64), model.node_labels)
    memberships = compute_node_memberships(model.affinity, labels)
    return replace(model, node_labels=labels, memberships=memberships)


def _clear_other_columns(rows: Table, column_groups: Sequence[Columns]) -> Table:
    """Zero the unused columns, which would make equal rows distinct."""
    is_used = np.zeros(rows.shape[1], dtype=bool)
    for columns in column_groups:
        is_used[columns] = True
    if is_used.all():
        return rows
    if isinstance(rows, np.ndarray):
        return np.where(is_used, rows, 0)
    return rows.multiply(is_used).tocsr()


def _convert_to_float(rows: Table) -> Table:
    return rows.astype(np.float64)


def _compose_functions[Result](
    outer: Callable[[Table], Result], inner: Callable[[Table], Table], X: Table
) -> Result:
    return outer(inner(X))
