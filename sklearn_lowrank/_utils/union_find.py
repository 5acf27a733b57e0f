"""Disjoint sets, for compiled loops and for Python."""

import numpy as np
from numpy.typing import NDArray

from .jit import jit
from .typing import IndexArray, Mask


@jit
def find_root(parents: NDArray[np.int32], node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit
def _merge_pairs(
    parents: NDArray[np.int32], has_seed: Mask, pairs: NDArray[np.int32], is_merged: Mask
) -> None:
    for index in range(len(pairs)):
        first, second = find_root(parents, pairs[index, 0]), find_root(parents, pairs[index, 1])
        if first != second and not (has_seed[first] and has_seed[second]):
            if first > second:
                first, second = second, first
            parents[second] = first
            has_seed[first] |= has_seed[second]
            is_merged[index] = True
    set_count = 0
    for node in range(len(parents)):  # A parent precedes its child, so it is numbered first.
        if parents[node] == node:
            parents[node] = set_count
            set_count += 1
        else:
            parents[node] = parents[parents[node]]


def merge_disjoint_sets(
    n_nodes: int, pairs: IndexArray, seeds: Mask | None = None
) -> tuple[NDArray[np.int32], Mask]:
    """Merge the sets of each pair of nodes in order, but never two sets that each hold a seed.

    Returns each node's set, numbered from 0 by first node, and which pairs caused a merge.
    """
    sets = np.arange(n_nodes, dtype=np.int32)
    is_merged = np.zeros(len(pairs), dtype=bool)
    has_seed = np.zeros(n_nodes, dtype=bool) if seeds is None else seeds.copy()
    _merge_pairs(sets, has_seed, np.array(pairs, dtype=np.int32, order="C"), is_merged)
    return sets, is_merged
