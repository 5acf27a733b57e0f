"""The region graph of a label map."""

import numpy as np
from numpy.typing import NDArray

from .._core.region_graph import RegionGraph
from .._utils.jit import jit
from .._utils.typing import FloatArray
from .pooling import Pooler, compute_cell_centers
from .runs import Contacts, Int32Array, LabelRuns

_OUTLINE_STRENGTH = 0.6  # What the smoothed boundary map reaches along a certain outline.


def build_region_graph(
    runs: LabelRuns, contacts: Contacts, strength: FloatArray, nearby: FloatArray | None = None
) -> RegionGraph:
    """The graph of labels 1 and up. The maps span the image, at any resolution.

    A boundary's strength is the mean of ``strength`` along it or, with ``nearby``, the geometric
    mean of both maps' means: a blurred boundary is weak at each pixel, but certainly nearby.
    """
    areas = runs.compute_areas()[1:]
    capacity = len(contacts.starts)
    edges, next_edge = np.empty((capacity, 2), np.int32), np.empty(capacity, np.int32)
    contact_edges = np.empty(len(contacts.starts), np.int32)
    first_edge = np.full(len(areas), -1, np.int32)
    sides = runs.labels.take(contacts.runs) - np.int32(1)
    n_edges = _number_edges(sides, first_edge, next_edge, edges, contact_edges)

    def sum_along_edges(values: FloatArray) -> NDArray[np.float64]:
        sums = np.zeros((n_edges, 2))
        rows, columns = map(compute_cell_centers, runs.shape, values.shape, strict=True)
        values = np.array(values, np.float32, order="C")
        _sum_along_edges(
            contact_edges, contacts.starts, contacts.lengths, values, rows, columns, sums
        )
        return sums

    lengths, totals = sum_along_edges(strength).T
    if nearby is not None:
        totals = np.sqrt(totals * sum_along_edges(nearby)[:, 1])
    order = np.lexsort(edges[:n_edges].T[::-1])
    return RegionGraph(areas, edges[order], lengths[order], (totals / lengths)[order])


def apply_foreground(graph: RegionGraph, runs: LabelRuns, foreground: FloatArray) -> RegionGraph:
    """Weaken the boundaries within the background, and strengthen those around objects."""
    means = Pooler(runs, foreground.shape).compute_means(foreground[..., None])[:, 0]
    first, second = means[graph.edges.T]
    strengths = graph.boundary_strengths * np.minimum(2 * np.maximum(first, second), 1)
    contrasts = _OUTLINE_STRENGTH * np.abs(first - second)
    return graph._replace(boundary_strengths=np.maximum(strengths, contrasts))


@jit
def _number_edges(
    sides: Int32Array,
    first_edge: Int32Array,
    next_edge: Int32Array,
    edges: Int32Array,
    contact_edges: Int32Array,
) -> int:
    """Give each contact its edge, or -1. Each region has a linked list of its lower neighbors."""
    n_edges = 0
    for contact in range(len(sides)):
        low = min(sides[contact, 0], sides[contact, 1])
        high = max(sides[contact, 0], sides[contact, 1])
        edge = -1
        if 0 <= low < high:
            edge = first_edge[high]
            while edge >= 0 and edges[edge, 0] != low:
                edge = next_edge[edge]
            if edge < 0:
                edge, n_edges = n_edges, n_edges + 1
                edges[edge, 0], edges[edge, 1] = low, high
                next_edge[edge], first_edge[high] = first_edge[high], edge
        contact_edges[contact] = edge
    return n_edges


@jit
def _sum_along_edges(
    contact_edges: Int32Array,
    starts: Int32Array,
    lengths: Int32Array,
    values: NDArray[np.float32],
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    sums: NDArray[np.float64],
) -> None:
    """For each edge, count its pixel pairs and sum the larger of each pair's two values."""
    for contact in range(len(starts)):
        edge = contact_edges[contact]
        if edge < 0:
            continue
        y = starts[contact] // len(columns)
        left = starts[contact] - y * len(columns)
        is_vertical = int(lengths[contact] > 0)
        for x in range(left, left + max(lengths[contact], 1)):
            neighbor = values[rows[y + is_vertical], columns[x + 1 - is_vertical]]
            sums[edge, 0] += 1
            sums[edge, 1] += max(values[rows[y], columns[x]], neighbor)
