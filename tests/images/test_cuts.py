"""From a record to labels: merging, the hierarchy and the papers' cuts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

from sklearn_lowrank import (
    FLRSC,
    WTSPSC,
    AMRSuperpixels,
    MultiKernelGram,
    SuperpixelFeatures,
    SuperpixelTransformer,
    segment,
)
from sklearn_lowrank._core.region_graph import RegionGraph
from sklearn_lowrank._core.region_merging import MergeCost, build_merge_tree


def compute_reference_heights(graph, descriptors, cost, update_growth=1.0):
    """Merge with dictionaries. A region's costs are all updated once it grows by the factor."""
    groups, heights = np.arange(graph.n_regions), []
    fractions = graph.sizes / graph.sizes.sum()

    def compute_cost(pair):
        on_boundary = (np.sort(groups[graph.edges]) == sorted(pair)).all(axis=1)
        strength = np.average(
            graph.boundary_strengths[on_boundary], weights=graph.boundary_lengths[on_boundary]
        )
        a, b = (fractions[groups == group].sum() for group in pair)
        u, v = ((fractions * (groups == group)) @ descriptors for group in pair)
        size, dissimilarity = a * b / (a + b), distance.cosine(u, v)
        dissimilarity += cost.min_dissimilarity * (1 - dissimilarity)
        size_factor = (size / (size + cost.size_scale)) ** cost.size_power
        product = strength * size_factor * dissimilarity**cost.dissimilarity_power
        return max(product, strength**cost.floor_power)

    costs = {frozenset(edge): compute_cost(edge) for edge in graph.edges.tolist()}
    sizes, sizes_at_update = fractions.copy(), fractions.copy()
    while costs:
        merged = min(costs, key=costs.get)
        heights.append(costs.pop(merged))
        source, target = sorted(merged, key=sizes.__getitem__)
        groups[groups == source] = target
        sizes[target] += sizes[source]
        outdated = set()
        for pair in [pair for pair in costs if source in pair]:
            del costs[pair]
            outdated.add(pair - {source} | {target})
        if sizes[target] > update_growth * sizes_at_update[target]:
            sizes_at_update[target] = sizes[target]
            outdated |= {pair for pair in costs if target in pair}
        costs |= {pair: compute_cost(pair) for pair in outdated}
    return np.maximum.accumulate(heights)


def make_grid_graph(rows, columns, rng, background_size=None):
    """A grid of random regions and, if it has a size, a background that touches each of them."""
    nodes = np.arange(rows * columns).reshape(rows, columns)
    edges = [np.c_[a[:-1].ravel(), a[1:].ravel()] for a in (nodes, nodes.T)]
    sizes = rng.uniform(1, 2, nodes.size)
    if background_size:
        edges.append(np.c_[nodes.ravel(), np.full(nodes.size, nodes.size)])
        sizes = np.append(sizes, background_size)
    edges = np.concatenate(edges)
    return RegionGraph(sizes, edges, rng.uniform(1, 9, len(edges)), rng.random(len(edges)))


@given(st.integers(1, 4), st.integers(2, 5), st.integers(0, 99))
def test_merging_regions_of_similar_size_is_exact(rows, columns, seed):
    rng = np.random.default_rng(seed)
    graph = make_grid_graph(rows, columns, rng)
    descriptors, cost = (
        rng.random((graph.n_regions, 4)),
        MergeCost(*rng.uniform(0.05, 1, 4), rng.uniform(1, 9)),
    )
    heights = build_merge_tree(graph, descriptors, cost).heights
    assert_allclose(heights, compute_reference_heights(graph, descriptors, cost), rtol=1e-6)
    assert 0 < heights[0] <= heights[-1] <= 1


@pytest.mark.parametrize("seed", range(3))
def test_a_large_region_updates_its_costs_each_time_it_grows_by_two_percent(seed):
    rng = np.random.default_rng(seed)
    graph = make_grid_graph(6, 6, rng, background_size=400)
    descriptors, cost = rng.random((graph.n_regions, 4)), MergeCost()
    heights = build_merge_tree(graph, descriptors, cost).heights
    assert_allclose(heights, compute_reference_heights(graph, descriptors, cost, 1.02), rtol=1e-6)
    exact = compute_reference_heights(graph, descriptors, cost)
    assert 1e-6 < np.abs(heights / exact - 1).mean() < 0.1


@pytest.mark.parametrize("model", [FLRSC, WTSPSC])
def test_one_solve_gives_every_count_and_they_nest(photo, model, assert_regions):
    [record] = AMRSuperpixels().transform([photo])
    solution = model().solve(record)
    n = record.n_superpixels
    assert solution.affinity.shape == (n, n)
    assert len(solution.history) == solution.n_iter
    finer = record.labels
    for count in range(n, 0, -1):
        labels = solution.cut(count)
        assert_regions(labels, photo.shape)
        assert labels.max() == count
        assert len(np.unique(finer * (n + 1) + labels)) == finer.max()
        finer = labels
    assert_array_equal(solution.cut(threshold=0), record.labels)
    assert solution.cut(threshold=1).max() == 1
    assert_array_equal(solution.cut(5), model(5).fit_predict([record])[0])


@pytest.mark.parametrize("cut", ["merge", "spectral", "rank"])
def test_too_many_clusters_warn_and_the_batch_goes_on(photo, cut):
    records = AMRSuperpixels().transform([np.ones((20, 20)), photo])
    with pytest.warns(UserWarning, match="1 superpixels"):
        maps = FLRSC(4, assign_labels=cut).fit_predict(records)
    assert [labels.max() for labels in maps] == [1, 4]


def test_thousands_of_superpixels_are_solved_on_landmarks(assert_regions):
    image = np.random.default_rng(0).random((200, 200))
    options = {"gradient": "sobel", "min_scale": 0, "max_scale": 0, "denoise": False}
    [record] = AMRSuperpixels(**options).transform([image])
    solution = FLRSC().solve(record)
    assert record.n_superpixels > 2000
    assert len(solution.affinity) == 400
    assert_regions(solution.cut(1000), image.shape)
    assert solution.cut(1000).max() == 1000


def test_landmarks_represent_a_rare_kind_of_superpixel():
    tiles = np.arange(900).reshape(30, 30).repeat(4, axis=0).repeat(4, axis=1)
    image = np.random.default_rng(0).random(900)[tiles] + 5 * (tiles == 899)
    records = SuperpixelTransformer(lambda image: tiles, gradient="sobel").transform([image])
    [record] = MultiKernelGram().transform(SuperpixelFeatures("bands").transform(records))
    assert len(np.unique(record.nearest_landmark)) == 400
    assert np.count_nonzero(record.nearest_landmark == record.nearest_landmark[-1]) == 1


def test_a_higher_threshold_is_coarser(photo):
    counts = [segment(photo, merge_threshold=t).max() for t in (0.02, 0.2, 0.9)]
    assert counts[0] > counts[1] > counts[2]
