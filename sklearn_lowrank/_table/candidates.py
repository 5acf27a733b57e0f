"""Candidate clusterings: each representation's graphs and cuts, and the choice among them."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import tee
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from .._core.agglomeration import agglomerate_graph
from .._core.diffusion_cut import (
    MAX_SPECTRAL_CLUSTERS,
    PRIOR_VOLUME,
    GraphCut,
    cut_graph,
    evaluate_cut,
    group_nodes,
)
from .._core.neighbors import Neighbors, estimate_dimension, find_nearest_neighbors
from .._core.spectral import count_eigenvectors
from .._utils.typing import FloatArray, IndexArray, Table
from .centroids import cut_by_centroids
from .count import CountEvidence, estimate_cluster_count
from .criterion import DECISIVE_SCORE, choose_cut, compute_cut_score
from .links import (
    FEW_LINKS,
    NEIGHBOR_COUNT,
    WIDE_LINKS,
    build_neighbor_graph,
    build_subspace_graph,
    count_links,
    list_count_links,
)
from .representations import Representation
from .settings import Settings
from .topics import refine_topics

NOISY_CONDUCTANCE = 0.04
"""From this conductance, a cut runs through dense regions."""
MAX_CURVE_DIMENSION = 4
"""Clusters of a lower intrinsic dimension may be thin curves."""


class Geometry(NamedTuple):
    """The nodes in one representation."""

    representation: Representation
    points: Table
    neighbors: Neighbors

    @property
    def centroid_points(self) -> FloatArray | None:
        """`points`, if the distances between cluster means are in the columns' own terms."""
        has_means = self.representation.has_centroids and isinstance(self.points, np.ndarray)
        return cast(FloatArray, self.points) if has_means else None

    def build_graph(self, n_links: int, gains: FloatArray | None = None) -> sparse.csr_array:
        """The graph with `n_links` links from each node, weighted by the optional `gains`."""
        if self.representation.is_subspace:
            return build_subspace_graph(self.neighbors, n_links, gains)
        return build_neighbor_graph(
            self.neighbors, n_links, gains, decay=not self.representation.has_topics
        )


class Candidate(NamedTuple):
    """One clustering of the nodes."""

    geometry: Geometry
    n_links: int
    graph: sparse.csr_array
    cut: GraphCut
    is_fixed: bool = False
    """Whether the labels come from other evidence than `graph`, so that no cut replaces them."""
    is_provisional: bool = False
    """Whether the labels ignore the density of duplicate rows, so that a new cut replaces them."""
    groups: IndexArray | None = None
    """The result of `group_nodes`, if it is known."""


def measure_geometry(representation: Representation, points: Table, settings: Settings) -> Geometry:
    """Find the neighbors of `points`, which are coordinates in `representation`."""
    count = count_neighbors(settings, WIDE_LINKS if representation.is_subspace else NEIGHBOR_COUNT)
    neighbors = find_nearest_neighbors(points, count, signed=not representation.is_subspace)
    return Geometry(representation, points, neighbors)


def count_neighbors(settings: Settings, minimum: int) -> int:
    """The number of neighbors among which each node's links are chosen."""
    requested = 0 if isinstance(settings.n_links, str | None) else int(settings.n_links)
    return max(minimum, 2 * requested)


def list_link_counts(geometry: Geometry, n_clusters: int, settings: Settings) -> list[int]:
    """The numbers of links to try, descending."""
    if not isinstance(settings.n_links, str | None):
        return [int(settings.n_links)]
    if geometry.representation.is_subspace:
        return [WIDE_LINKS]
    many = count_links(geometry.points.shape[0], n_clusters)
    if geometry.representation.has_topics:  # The graphs of several representations are summed.
        return [count_links(geometry.points.shape[0], 4 * n_clusters)]
    middle = [many // 2] if many >= 3 * FEW_LINKS else []
    return sorted({many, *middle, FEW_LINKS}, reverse=True)


def choose_candidate(geometries: Iterable[Geometry], settings: Settings) -> Candidate:
    """Cut the graphs of each geometry until one is decisive, and return the best."""
    n_clusters = settings.n_clusters
    if n_clusters is None:
        geometries, counted = tee(geometries)
        n_clusters = estimate_cluster_count(map(_collect_count_evidence, counted))
    candidates: list[Candidate] = []
    documents: list[Geometry] = []
    for geometry in geometries:
        if geometry.representation.has_topics:
            documents.append(geometry)
            continue
        candidates += _iterate_candidates(geometry, n_clusters, settings)
        if max(compute_cut_score(each.cut) for each in candidates) >= DECISIVE_SCORE:
            break
    if documents:
        candidates.append(_cut_documents(documents, n_clusters, settings))
    best = max(candidates, key=lambda each: compute_cut_score(each.cut))
    if best.is_fixed:  # Modularity would favor a cut of the graph.
        return best
    return candidates[choose_cut([candidate.cut for candidate in candidates])]


def may_follow_curves(geometry: Geometry, cut: GraphCut) -> bool:
    """Whether fewer links may separate thin, close clusters. Elsewhere they find chance gaps."""
    return (
        cut.boundary_conductance < NOISY_CONDUCTANCE
        and estimate_dimension(geometry.neighbors[1]) < MAX_CURVE_DIMENSION
    )


def _cut_documents(geometries: list[Geometry], n_clusters: int, settings: Settings) -> Candidate:
    """Cut the sum of the graphs, and refine the clusters by a linear classifier.

    Among single graphs, the criterion would prefer a thread of near-duplicates to a topic.
    """
    first = geometries[0]
    [n_links] = list_link_counts(first, n_clusters, settings)
    graph = sum(each.build_graph(n_links) for each in geometries) / len(geometries)
    cut = cut_graph(graph, n_clusters)
    if compute_cut_score(cut) < DECISIVE_SCORE:
        cut = cut._replace(labels=refine_topics(cast(FloatArray, first.points), cut.labels))
    return Candidate(first, n_links, graph, cut, is_fixed=True)


def _collect_count_evidence(geometry: Geometry) -> CountEvidence:
    representation, points, (_, distances) = geometry
    few, many = list_count_links(points.shape[0])
    link_counts = [few]
    if representation.is_subspace:
        link_counts = [WIDE_LINKS]
    elif representation.has_topics:  # Few links follow near-duplicates.
        link_counts = [many]
    elif representation.has_centroids:  # With few links, a curve is too cheap to split.
        link_counts = sorted({few, many})
    graphs = [geometry.build_graph(n_links) for n_links in link_counts]
    return CountEvidence(representation.name, graphs, distances, geometry.centroid_points)


def _iterate_candidates(
    geometry: Geometry, n_clusters: int, settings: Settings
) -> Iterator[Candidate]:
    points = geometry.centroid_points
    link_counts = list_link_counts(geometry, n_clusters, settings)
    build_graph = cache(geometry.build_graph)
    graph = build_graph(link_counts[0])
    n_eigenvectors = (
        count_eigenvectors(n_clusters) if n_clusters <= MAX_SPECTRAL_CLUSTERS else n_clusters
    )
    groups = group_nodes(build_graph(FEW_LINKS), n_eigenvectors)
    cut = cut_graph(graph, n_clusters, groups)
    yield Candidate(geometry, link_counts[0], graph, cut, groups=groups)
    if points is not None and (fixed := cut_by_centroids(points, graph, groups, n_clusters)):
        yield Candidate(geometry, link_counts[0], graph, fixed, is_fixed=True)
    if may_follow_curves(geometry, cut):
        # Along curves, the slowest eigenvectors mix a narrow bridge with splits of the curves.
        labels = agglomerate_graph(graph, groups, n_clusters, PRIOR_VOLUME)
        merged = evaluate_cut(graph, labels, cut.coordinates, cut.interior_conductance)
        yield Candidate(geometry, link_counts[0], graph, merged, groups=groups)
        for n_links in link_counts[1:]:
            if cut.boundary_conductance < 1e-9:  # Fewer links would only break up a cluster.
                break
            cut = cut_graph(build_graph(n_links), n_clusters, groups)
            yield Candidate(geometry, n_links, build_graph(n_links), cut, groups=groups)
