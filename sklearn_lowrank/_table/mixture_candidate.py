"""Deciding between the clusters of a graph and those of a Gaussian mixture."""

import numpy as np

from .._core.diffusion_cut import evaluate_cut
from .._utils.typing import Table
from .candidates import Candidate, list_link_counts, measure_geometry
from .centroids import run_kmeans
from .mixture import FLAT_LIKELIHOOD_GAIN, learn_mixture
from .representations import Representation
from .settings import Settings

RETRY_CONDUCTANCE = 0.02
HIGH_EFFORT = 4
"""Above that conductance, a promising mixture is learned again with this much more effort."""
FLATNESS_GAIN = 5.0
"""With this gain and `FLAT_LIKELIHOOD_GAIN`, the clusters are subspaces, and the mixture wins."""
MAX_CONDUCTANCE_RATIO = 2.0
"""With any smaller gain, it wins if its clusters cut the graph at most this much more."""


def build_mixture_candidate(rows: Table, rival: Candidate, settings: Settings) -> Candidate | None:
    """The clusters of a mixture, if they are better than those of `rival` or were requested."""
    required, n_clusters = settings.representation == "mixture", int(rival.cut.labels.max()) + 1
    labelings, coordinates = [rival.cut.labels], rival.geometry.centroid_points
    if coordinates is not None and rival.groups is not None:
        labelings.append(run_kmeans(coordinates, rival.groups, n_clusters))
    fit = learn_mixture(rows, labelings, required=required)
    is_promising = fit is not None and fit.flatness_gain >= FLATNESS_GAIN**0.5
    if is_promising and rival.cut.boundary_conductance > RETRY_CONDUCTANCE:
        # Some flats were found, and the graph gives no good start for the others.
        fit = learn_mixture(rows, labelings, required=required, effort=HIGH_EFFORT)
    if fit is None or not (required or fit.likelihood_gain > 0):
        return None
    points = fit.embedding(rows)
    labels = fit.embedding.label_points(points).astype(np.intp)
    if len(np.unique(labels)) < n_clusters:
        return None
    if not required and len(np.unique(labels * n_clusters + labelings[0])) == n_clusters:
        return None  # The same clusters.

    is_flat = fit.likelihood_gain >= FLAT_LIKELIHOOD_GAIN and fit.flatness_gain >= FLATNESS_GAIN
    # A graph of few links has cheap cuts by chance, so the densest one judges.
    judge = rival.geometry.build_graph(list_link_counts(rival.geometry, n_clusters, settings)[0])
    own, other = (
        evaluate_cut(judge, each, None, 0).boundary_conductance for each in (labels, labelings[0])
    )
    if not (required or is_flat or own < MAX_CONDUCTANCE_RATIO * other):
        return None
    geometry = measure_geometry(Representation("mixture", fit.embedding), points, settings)
    n_links = list_link_counts(geometry, n_clusters, settings)[0]
    graph = geometry.build_graph(n_links)
    cut = evaluate_cut(graph, labels, None, rival.cut.interior_conductance)
    return Candidate(geometry, n_links, graph, cut, is_fixed=True)
