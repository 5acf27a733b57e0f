"""Choosing each view's representation and weight, without labels."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._utils.typing import FloatArray, IndexArray, Mask, Table
from .representations import Representation
from .view_agreement import (
    compute_overlap,
    find_neighborhoods,
    has_own_structure,
    is_overlap_significant,
)

HALF_WEIGHT_PURITY = 0.5
"""The purity, relative to the best view's, at which a view's weight is half of its limit."""


class ViewChoice(NamedTuple):
    """One representation for each view, and the subsets of the views that are worth a cut."""

    representations: list[Representation]
    subsets: list[Mask]
    """All informative views; then, if these differ, only the views that agree with another."""


def choose_views(
    blocks: Sequence[Table], candidates: Sequence[Sequence[Representation]]
) -> ViewChoice:
    """Keep each view in the representation that agrees best with the others, unless it is noise.

    Parameters
    ----------
    blocks : sequence of tables
        The same few distinct rows, in each view.
    candidates : sequence of sequences of Representation
        Each view's candidates, the default first.
    """
    all_views, rng = np.ones(len(blocks), dtype=bool), np.random.default_rng(0)
    if blocks[0].shape[0] < 3:
        return ViewChoice([own[0] for own in candidates], [all_views])
    neighborhoods = [
        [find_neighborhoods(candidate.transform(block), rng) for candidate in own]
        for block, own in zip(blocks, candidates, strict=True)
    ]
    agreements = [np.zeros(len(own)) for own in candidates]
    for first, second in combinations(range(len(blocks)), 2):
        overlaps = np.array(
            [[compute_overlap(a, b) for b in neighborhoods[second]] for a in neighborhoods[first]]
        )
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        if is_overlap_significant(neighborhoods[first][row], neighborhoods[second][column], rng):
            agreements[first] += overlaps.max(axis=1)
            agreements[second] += overlaps.max(axis=0)
    representations = [own[int(a.argmax())] for own, a in zip(candidates, agreements, strict=True)]
    agrees = np.array([agreement.any() for agreement in agreements])

    # A view that is independent of all others is noise, or separates clusters that they merge.
    is_informative = np.array(
        [
            agreed or has_own_structure(block, rng)
            for agreed, block in zip(agrees, blocks, strict=True)
        ]
    )
    subsets = [is_informative if is_informative.any() else all_views]
    if agrees.any() and (agrees != is_informative).any():
        subsets.append(agrees)
    return ViewChoice(representations, subsets)


def compute_view_weights(neighborhoods: Sequence[IndexArray], labels: IndexArray) -> FloatArray:
    """Weigh views by their purity: how often a neighbor is in the same cluster, beyond chance.

    The weight saturates. Good views complement each other best at about equal weights.
    """
    chance = np.sum((np.bincount(labels) / len(labels)) ** 2)
    purities = np.array(
        [np.sum(labels[each] == labels[:, None]) / max(each.size, 1) for each in neighborhoods]
    )
    purities = np.maximum(purities - chance, 1e-3)
    weights: FloatArray = 1 / (1 + (HALF_WEIGHT_PURITY * purities.max() / purities) ** 2)
    weights /= weights.sum()
    return weights
