"""Clustering a table: rows → nodes → candidates → self-expression → graph → labels.

The nodes are what the solver sees: a table's distinct rows, or landmarks that stand for them.
"""

from collections.abc import Iterable
from typing import cast

import numpy as np

from .._core.kernels import KERNEL_BANKS
from .._utils.typing import FloatArray, Table
from .candidates import (
    NOISY_CONDUCTANCE,
    Candidate,
    choose_candidate,
    list_link_counts,
    measure_geometry,
)
from .criterion import DECISIVE_SCORE, compute_cut_score
from .landmarks import RowSample, count_nodes, refine_landmarks, sample_rows
from .lookup import RowLookup
from .mixture_candidate import build_mixture_candidate
from .mixture_count import estimate_mixture_count
from .model import TableModel, build_model
from .noise import find_noise_rows
from .partition import needs_whole_solve, solve_candidate
from .precomputed import fit_kernel_stack
from .representations import Representation, iterate_representations
from .rows import densify_rows
from .scaling import compute_column_fill, contains_counts
from .screening import screen_representations
from .self_expression import check_solve_size
from .settings import Settings
from .whitening import compute_cluster_whitener

NOISE_MARGIN = 0.7
"""Noise rows stay a cluster if that scores this much more than twice the fit without them."""


def fit_table(X: Table, settings: Settings) -> TableModel:
    """Cluster the rows of a table, or of a square kernel stack if the kernel is precomputed."""
    if settings.kernel == "precomputed":
        return fit_kernel_stack(X, settings)
    check_table_size(X, settings)
    sample = sample_rows(X, settings)
    is_automatic = settings.preprocess and settings.representation == "auto"
    has_measurements = not contains_counts(compute_column_fill(sample.node_rows))
    candidate = _choose_default_candidate(sample, settings)
    is_decisive = compute_cut_score(candidate.cut) >= DECISIVE_SCORE
    is_open = is_automatic and has_measurements and not is_decisive
    if (is_open and not sample.is_mostly_duplicates) or settings.representation == "mixture":
        if settings.n_clusters is None and not candidate.is_fixed:
            is_noisy = candidate.cut.boundary_conductance >= NOISY_CONDUCTANCE
            count = estimate_mixture_count(
                sample.node_rows, candidate.cut.labels, is_noisy=is_noisy
            )
            if count not in (None, candidate.cut.labels.max() + 1):
                settings = settings._replace(n_clusters=count)
                candidate = _choose_default_candidate(sample, settings)
        mixture = build_mixture_candidate(sample.node_rows, candidate, settings)
        if mixture is not None:
            return fit_candidate(sample, mixture, settings)

    is_noise = None
    if settings.preprocess and has_measurements and not is_decisive:
        is_noise = find_noise_rows(densify_rows(sample.rows), int(candidate.cut.labels.max()) + 1)
    if is_noise is not None and np.count_nonzero(~is_noise) > 2 * (candidate.cut.labels.max() + 1):
        inliers = sample.select_rows(~is_noise)
        trimmed = _choose_default_candidate(inliers, settings)
        # A cluster of noise is cheap to cut off, so it must score far higher to be kept.
        if (
            compute_cut_score(candidate.cut)
            < 2 * max(compute_cut_score(trimmed.cut), 0) + NOISE_MARGIN
        ):
            model = fit_candidate(inliers, trimmed, settings)
            if sample.n_landmarks is not None:
                return model
            return model.append_noise_nodes(sample.rows, is_noise, sample.inverse)
    return fit_candidate(sample, candidate, settings)


def check_table_size(X: Table, settings: Settings) -> None:
    """Refuse a table whose solve would need too much memory."""
    if needs_whole_solve(settings):
        check_solve_size(count_nodes(X.shape[0], settings), KERNEL_BANKS[settings.kernel])


def select_model(
    sample: RowSample, representations: Iterable[Representation], settings: Settings
) -> TableModel:
    """Cluster `sample` in the representation that the label-free criterion prefers."""
    return fit_candidate(sample, _choose_among(sample, representations, settings), settings)


def fit_candidate(sample: RowSample, candidate: Candidate, settings: Settings) -> TableModel:
    """Solve for the nodes in the candidate's representation, and build the model."""
    representation, points, _ = candidate.geometry
    signed, overlap = not representation.is_subspace, None
    if sample.n_landmarks is not None:
        # Here duplicates count again: in rounded data, only they show where rows are dense.
        all_points = representation.transform(sample.rows)[sample.inverse]
        points, overlap = refine_landmarks(all_points, points, signed=signed)
        if signed:
            candidate = candidate._replace(
                geometry=measure_geometry(representation, points, settings)
            )
    if sample.is_mostly_duplicates and compute_cut_score(candidate.cut) < DECISIVE_SCORE:
        # The duplicates show where rows are sparse, and many links would bridge those places.
        n_clusters = int(candidate.cut.labels.max()) + 1
        n_links = list_link_counts(candidate.geometry, n_clusters, settings)[-1]
        candidate = candidate._replace(n_links=n_links, is_fixed=False, is_provisional=True)
    partition = solve_candidate(candidate, settings, overlap)
    lookup = RowLookup(representation.transform, points, signed)
    if sample.n_landmarks is not None:
        return build_model(representation.name, lookup, partition, sample.rows, None)
    if representation.name == "whitened":
        lookup = lookup.apply_metric(
            compute_cluster_whitener(cast(FloatArray, points), partition.cut.labels)
        )
    return build_model(representation.name, lookup, partition, sample.rows, sample.inverse)


def _choose_default_candidate(sample: RowSample, settings: Settings) -> Candidate:
    return _choose_among(sample, iterate_representations(sample.node_rows, settings), settings)


def _choose_among(
    sample: RowSample, representations: Iterable[Representation], settings: Settings
) -> Candidate:
    rows = sample.node_rows
    geometries = (
        measure_geometry(each, each.locate_rows(rows), settings)
        for each in screen_representations(representations, rows, settings)
    )
    return choose_candidate(geometries, settings)
