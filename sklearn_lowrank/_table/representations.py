"""Candidate representations: learned maps from a table's rows to coordinates."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils.typing import FloatArray, IndexArray, Table
from .embedding import Components, LinearEmbedding, Scaler, count_components, learn_components
from .rows import subsample_rows
from .scaling import (
    SCALE_ROWS,
    SPARSE_BELOW,
    ColumnScale,
    CountScaler,
    MeasurementScaler,
    compute_column_fill,
    compute_deviations,
    compute_robust_scales,
    contains_counts,
)
from .settings import Settings
from .subspace import HomogeneousScaler, iterate_subspace_embeddings
from .whitening import EQUALIZED_EXPONENT

MAX_TRAINING_ROWS = 2500
"""The most rows that a representation is learned from."""
LINEAR_RANGES = {"euclidean": 50.0, "standardized": 5.0, "whitened": 1.0}
"""For each representation, the deviations beyond which values are compressed logarithmically."""
MEASUREMENT_FILL = 0.95
"""A column of a sparse table with this share of non-zeros may be a measurement, not a count."""
MAX_NARROW_COLUMNS = 128
"""A sparse table of this many columns may hold indicators, and is also read as dense."""
MAX_SMALL_TABLE_ROWS = 1000
"""Smaller tables are standardized even if their units are even, and if wide, whitened after it."""


class Representation(NamedTuple):
    """A named map from any rows to coordinates in which Euclidean distance is meaningful."""

    name: str
    transform: Callable[[Table], Table]
    points: Table | None = None
    """The coordinates of the rows given to `iterate_representations`, if they are known."""
    has_topics: bool = False
    """Whether the coordinates are components of counts, in which classes are linear."""
    is_subspace: bool = False
    """Whether the coordinates are unit rows whose sign is irrelevant."""

    def locate_rows(self, training_rows: Table) -> Table:
        """The coordinates of the rows given to `iterate_representations`."""
        return self.transform(training_rows) if self.points is None else self.points

    @property
    def has_centroids(self) -> bool:
        """Whether the distances between cluster means are in the columns' own terms."""
        return self.name in ("euclidean", "standardized")


def learn_representations(rows: Table, settings: Settings) -> list[Representation]:
    """The candidates with Euclidean coordinates, whitened ones first, for joining with others."""
    if settings.representation == "subspace":
        settings = settings._replace(representation="euclidean")
    candidates = iterate_representations(rows, settings, with_subspace=False)
    candidates = (each._replace(points=None) for each in candidates)
    return sorted(candidates, key=lambda candidate: candidate.name != "whitened")


def iterate_representations(
    rows: Table, settings: Settings, *, with_subspace: bool = True
) -> Iterator[Representation]:
    """Learn from distinct `rows` each candidate that `settings` allows, the cheapest first."""
    fill = compute_column_fill(rows)
    # A mixture starts from the clusters of the best other representation.
    requested = "auto" if settings.representation == "mixture" else settings.representation
    if not fill.any() or (not settings.preprocess and requested in ("auto", "euclidean")):
        yield Representation("euclidean", _convert_to_float)
        return
    if is_sampled := rows.shape[0] > MAX_TRAINING_ROWS:
        rows = subsample_rows(rows, MAX_TRAINING_ROWS)
    learners = _CountLearner if contains_counts(fill) else _MeasurementLearner
    learner = learners(rows, fill, settings)
    names = learner.list_default_names() if requested == "auto" else [requested]
    for name in names:
        if name != "subspace" or with_subspace:
            for each in learner.learn(name, required=requested != "auto"):
                yield each._replace(points=None) if is_sampled else each


class _MeasurementLearner:
    """Learns the representations of dense columns."""

    def __init__(self, rows: Table, fill: FloatArray, settings: Settings) -> None:
        self.rows, self.fill, self.settings = rows, fill, settings
        self.columns: IndexArray = np.flatnonzero(fill)

    @property
    def is_small(self) -> bool:
        return bool(self.rows.shape[0] < MAX_SMALL_TABLE_ROWS)

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > count_components(self.rows.shape[0], self.settings.n_clusters)

    def list_default_names(self) -> list[str]:
        return ["euclidean", "standardized", "whitened", "subspace"]

    def learn(self, name: str, *, required: bool) -> Iterator[Representation]:
        rows, n_clusters = self.rows, self.settings.n_clusters
        if name == "subspace":
            yield from self._learn_subspace(HomogeneousScaler.learn(rows, self.columns), required)
            return
        if name == "cosine":
            components = learn_components(rows, CountScaler.learn(rows, reweight=False), n_clusters)
            yield Representation(name, *components.build_denoised_embedding(spherical=True))
            return
        if name == "whitened":
            yield from self._learn_whitened(required)
            return
        is_standardized = name == "standardized"
        column_scale = compute_robust_scales if is_standardized else None
        scaler = MeasurementScaler.learn(
            rows, self.columns, LINEAR_RANGES[name], column_scale=column_scale
        )
        if is_standardized and not (required or self.is_small) and scaler.has_even_units():
            return
        if self.is_wide:
            embedding = learn_components(rows, scaler, n_clusters).build_denoised_embedding(
                spherical=False
            )
            yield Representation(name, *embedding)
        else:
            yield Representation(name, scaler)

    def _learn_whitened(self, required: bool) -> Iterator[Representation]:
        def learn_scaled_components(column_scale: ColumnScale | None) -> Components:
            scaler = MeasurementScaler.learn(
                self.rows, self.columns, LINEAR_RANGES["whitened"], column_scale=column_scale
            )
            return learn_components(self.rows, scaler, self.settings.n_clusters)

        yield from _list_whitened(learn_scaled_components(None), required=required, is_counts=False)
        if self.is_small and self.is_wide:
            standardized = learn_scaled_components(compute_deviations)
            for embedding in standardized.iterate_whitened_embeddings(EQUALIZED_EXPONENT):
                yield Representation("whitened", *embedding)

    def _learn_subspace(self, scaler: Scaler, required: bool) -> Iterator[Representation]:
        for embedding in iterate_subspace_embeddings(
            self.rows, scaler, self.settings.solver, self.settings.n_clusters, required=required
        ):
            yield Representation("subspace", *embedding, is_subspace=True)


class _CountLearner(_MeasurementLearner):
    """Learns the representations of a sparse table, without making it dense."""

    def __init__(self, rows: Table, fill: FloatArray, settings: Settings) -> None:
        super().__init__(rows, fill, settings)
        self.is_narrow = len(self.columns) <= MAX_NARROW_COLUMNS
        if not self.is_narrow:
            self.columns = np.flatnonzero(fill >= SPARSE_BELOW)
        self._components: Components | None = None

    def list_default_names(self) -> list[str]:
        has_measurements = self.is_narrow or self._has_measurements()
        return ["euclidean", "standardized"] * int(has_measurements) + ["cosine", "whitened"]

    def _has_measurements(self) -> bool:
        """Whether the full columns differ in kind from the sparse ones, as stop words do not."""
        is_full = self.fill >= MEASUREMENT_FILL
        if not is_full.any():
            return False
        rows = sparse.csr_array(subsample_rows(self.rows, SCALE_ROWS))
        full_values, other_values = (
            rows.data[is_full[rows.indices]],
            rows.data[self.fill[rows.indices] < SPARSE_BELOW],
        )
        are_indicators = len(np.unique(other_values)) <= 2 < len(np.unique(full_values))
        return are_indicators or bool(full_values.min() < 0)

    def learn(self, name: str, *, required: bool) -> Iterator[Representation]:
        rows, n_clusters = self.rows, self.settings.n_clusters
        if name == "euclidean" and required:
            yield Representation(name, _convert_to_float)
        elif name in ("euclidean", "standardized"):
            if len(self.columns) == 0:
                raise ValueError(
                    f"representation={name!r} needs columns with at least {SPARSE_BELOW:.0%} "
                    "non-zeros, and X has none. Use 'auto' or 'cosine' for counts."
                )
            yield from super().learn(name, required=required)
        elif name == "subspace":
            yield from self._learn_subspace(CountScaler.learn(rows, reweight=True), required)
        else:
            if self._components is None:
                self._components = learn_components(
                    rows, CountScaler.learn(rows, reweight=True), n_clusters
                )
            if name == "whitened":
                yield from _list_whitened(self._components, required=required, is_counts=True)
                return
            yield Representation(
                name, *self._components.build_denoised_embedding(spherical=True), has_topics=True
            )
            plain = learn_components(rows, CountScaler.learn(rows, reweight=False), n_clusters)
            yield Representation(
                name, *plain.build_denoised_embedding(spherical=True), has_topics=True
            )


def learn_whitened_embedding(rows: Table) -> LinearEmbedding:
    """The whitened representation of distinct `rows` that keeps their principal variances."""
    fill = compute_column_fill(rows)
    scaler: Scaler = (
        CountScaler.learn(rows, reweight=True)
        if contains_counts(fill)
        else MeasurementScaler.learn(rows, np.arange(len(fill)), LINEAR_RANGES["whitened"])
    )
    components = learn_components(rows, scaler, None)
    return [
        components.build_denoised_embedding(spherical=True),
        *components.iterate_whitened_embeddings(1),
    ][-1].embedding


def _list_whitened(
    components: Components, *, required: bool, is_counts: bool
) -> list[Representation]:
    exponents = [1] if is_counts else [EQUALIZED_EXPONENT, 1]
    embeddings = list(components.iterate_whitened_embeddings(*exponents))
    if required and not embeddings:
        embeddings = [components.build_denoised_embedding(spherical=True)]
    return [Representation("whitened", *each, has_topics=is_counts) for each in embeddings]


def _convert_to_float(X: Table) -> Table:
    return X.astype(np.float64)
