"""The label-free criterion that compares cuts, whichever graphs they come from."""

from collections.abc import Sequence

import numpy as np

from .._core.diffusion_cut import GraphCut

STRAY_LINK_WEIGHT = 0.1
"""The weight, in degrees, that may leave a cluster before it counts against the cut."""
MAX_CONDUCTANCE_FLOOR = 1e-3
"""The limit on that weight's share of a small cluster."""
MODULARITY_WEIGHT = 3.5
"""Beside the score, which alone would prefer to cut off small, tight sets of nodes."""
DECISIVE_SCORE = 4.0
"""A cut with this score ends the search: the remaining representations are not learned."""


def compute_cut_score(cut: GraphCut) -> float:
    """The log of how much more it costs to split the clusters than to separate them."""
    floor = _compute_conductance_floor(cut)
    return float(np.log((cut.interior_conductance + floor) / (cut.boundary_conductance + floor)))


def assign_score(cut: GraphCut, score: float) -> GraphCut:
    """The cut with the interior conductance that gives `score`, which comes from other evidence."""
    floor = _compute_conductance_floor(cut)
    interior = (cut.boundary_conductance + floor) * np.exp(score) - floor
    return cut._replace(interior_conductance=float(interior))


def choose_cut(cuts: Sequence[GraphCut]) -> int:
    """The index of the best cut, by its score and its modularity."""
    # Between few clusters, modularity measures little but how even their sizes are.
    weight = MODULARITY_WEIGHT * (1 - 1 / (cuts[0].labels.max() + 1))
    merits = [compute_cut_score(cut) + weight * cut.modularity for cut in cuts]
    return int(np.argmax(merits))


def _compute_conductance_floor(cut: GraphCut) -> float:
    cluster_size = len(cut.labels) / (int(cut.labels.max()) + 1)
    return min(STRAY_LINK_WEIGHT / cluster_size, MAX_CONDUCTANCE_FLOOR)
