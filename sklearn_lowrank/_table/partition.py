"""From the chosen candidate to the final labels: solve, weight the links, and cut again."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.agglomeration import refine_cut
from .._core.diffusion_cut import (
    GraphCut,
    compute_conductances,
    cut_graph,
    cut_without_nodes,
    evaluate_cut,
    keep_internal_links,
    rebalance_cut,
)
from .._core.rank_cut import refine_labels_by_rank
from .._core.solvers.result import SolverResult
from .._core.spectral import compute_spectral_labels, symmetrize_graph
from .._utils.typing import FloatArray, IndexArray
from .candidates import Candidate, Geometry, may_follow_curves
from .criterion import DECISIVE_SCORE, compute_cut_score
from .links import FEW_LINKS, blend_overlap
from .self_expression import SolverSummary, compute_link_gains, solve_nodes, split_blocks
from .settings import Settings

MAX_SCORE_LOSS = 0.5
"""A more modular cut into many clusters replaces another unless it scores this much less."""
CURVE_LINKS = 2
CURVE_BACKGROUND = 0.25
"""The weight of the whole graph beside that of each node's `CURVE_LINKS` nearest links."""
RESIDUAL_CONDUCTANCE = 0.1
RESIDUAL_RATIO = 2.0
"""A subspace cluster whose conductance exceeds `RESIDUAL_CONDUCTANCE`, and the median one by this
factor, is taken to collect the rows that fit no subspace, such as faces in deep shadow."""
MIN_INSIDE_SHARE = 0.7
"""Nodes with less of their link weight inside their own cluster are left out with it..."""
MIN_KEPT_SHARE = 0.8
"""...if this share of the nodes remains."""


class Partition(NamedTuple):
    """The final clustering of the nodes."""

    solution: SolverSummary
    affinity: sparse.csr_array
    cut: GraphCut


def needs_whole_solve(settings: Settings) -> bool:
    """Whether the parameters ask for the coefficients between all nodes."""
    return (
        settings.n_links is None or settings.assign_labels == "rank" or settings.n_landmarks is None
    )


def solve_candidate(
    candidate: Candidate, settings: Settings, overlap: sparse.csr_array | None
) -> Partition:
    """Cut the graph that the solver's coefficients weight, unless the candidate's cut is better."""
    geometry, labels = candidate.geometry, candidate.cut.labels
    n_nodes, n_clusters = len(labels), int(labels.max()) + 1
    blocks = [np.arange(n_nodes)] if needs_whole_solve(settings) else split_blocks(candidate.graph)
    results = [
        solve_nodes(geometry, block, len(np.unique(labels[block])), settings) for block in blocks
    ]
    if settings.n_links is None:
        return finish_partition(results, build_dense_graph(results[0].coef), n_clusters, settings)

    gains = compute_link_gains(geometry.neighbors[0], blocks, results)
    graph = geometry.build_graph(candidate.n_links, gains)
    if overlap is not None:
        graph = blend_overlap(graph, overlap)
    if candidate.is_fixed:
        return finish_partition(results, graph, n_clusters, settings, candidate.cut)
    cut = cut_graph(graph, n_clusters, candidate.groups if overlap is None else None)
    if not candidate.is_provisional:
        cut = _choose_better_cut(graph, candidate.cut.labels, cut)
    if geometry.representation.is_subspace:
        cut = _replace_residual_clusters(graph, cut)
    elif (
        may_follow_curves(geometry, cut)
        and compute_cut_score(cut) < DECISIVE_SCORE
        and not candidate.is_provisional
        and overlap is None
    ):
        cut = _rebalance_along_curves(geometry, gains, cut)
    return finish_partition(results, graph, n_clusters, settings, cut)


def build_dense_graph(coef: FloatArray) -> sparse.csr_array:
    """The papers' affinity: every coefficient is a link."""
    return symmetrize_graph(np.abs(coef) * ~np.eye(len(coef), dtype=bool))


def finish_partition(
    results: list[SolverResult],
    graph: sparse.csr_array,
    n_clusters: int,
    settings: Settings,
    cut: GraphCut | None = None,
) -> Partition:
    """Apply ``assign_labels``. `cut` is the default cut of `graph`, if it is known."""
    cut = cut or cut_graph(graph, n_clusters)
    if settings.assign_labels == "spectral":
        cut = cut._replace(labels=compute_spectral_labels(graph, n_clusters, settings.random_state))
    elif settings.assign_labels == "rank":
        cut = cut._replace(labels=refine_labels_by_rank(results[0].coef, cut.labels))
    return Partition(SolverSummary.combine(results), graph, cut)


def _rebalance_along_curves(geometry: Geometry, gains: FloatArray, cut: GraphCut) -> GraphCut:
    """Rebalance where each node's nearest links count most, which follow thin, close clusters."""
    few = geometry.build_graph(FEW_LINKS, gains)
    for graph in few, geometry.build_graph(CURVE_LINKS) + CURVE_BACKGROUND * few:
        labels = refine_cut(graph, cut.labels)
        proposal = rebalance_cut(graph, evaluate_cut(graph, labels, cut.coordinates, 0))
        cut = cut._replace(labels=_choose_better_cut(graph, labels, proposal).labels)
    return cut


def _choose_better_cut(graph: sparse.csr_array, labels: IndexArray, proposal: GraphCut) -> GraphCut:
    """Uneven coefficients isolate small sets of nodes, whose cut would score well by chance."""
    current = evaluate_cut(
        graph, refine_cut(graph, labels), proposal.coordinates, proposal.interior_conductance
    )
    loss = compute_cut_score(current) - compute_cut_score(proposal)
    is_better = (
        proposal.modularity > current.modularity
        and loss < MAX_SCORE_LOSS * (1 - 1 / (labels.max() + 1)) ** 2
    )
    return proposal if is_better else current


def _replace_residual_clusters(graph: sparse.csr_array, cut: GraphCut) -> GraphCut:
    """Cut again without the clusters that collect the rows outside all subspaces."""
    labels, conductances = cut.labels, compute_conductances(graph, cut.labels)
    threshold = max(RESIDUAL_CONDUCTANCE, RESIDUAL_RATIO * float(np.median(conductances)))
    if conductances.max() <= threshold:
        return cut
    inside = keep_internal_links(graph, labels).sum(axis=1)
    is_excluded = (conductances > threshold)[labels] | (
        inside < MIN_INSIDE_SHARE * graph.sum(axis=1)
    )
    if np.count_nonzero(~is_excluded) < max(len(conductances), MIN_KEPT_SHARE * len(labels)):
        return cut
    return cut._replace(labels=cut_without_nodes(graph, is_excluded, len(conductances)))
