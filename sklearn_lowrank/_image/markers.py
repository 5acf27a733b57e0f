"""Segmentation from markers: a random walk on the superpixel graph."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.label_propagation import propagate_labels
from .._core.masked_image import MaskedImage
from .._core.region_merging import MergeTree
from .._utils.threads import limit_blas_threads
from .._utils.typing import FloatArray, IndexArray
from .._utils.union_find import merge_disjoint_sets
from .marker_graph import WeightedEdges, build_marker_graph
from .marker_splitting import MarkedPixels, SuperpixelSplitter
from .record import SuperpixelRecord

_MAX_DENSE_NODES = 450
_MAX_PROBABILITIES = 20_000_000  # Nodes times labels, for the random walk.


class Markers(NamedTuple):
    """The nonzero, unmasked pixels of a marker map."""

    flat_indices: NDArray[np.intp]
    values: IndexArray


def check_markers(markers: ArrayLike, image: MaskedImage | SuperpixelRecord) -> Markers:
    """Validate a marker map against the image's shape and mask."""
    shape = image.shape if isinstance(image, MaskedImage) else image.runs.shape
    array = np.ma.filled(markers, 0) if np.ma.isMaskedArray(markers) else np.asarray(markers)
    if array.shape != shape:
        raise ValueError(
            f"markers must have the image's height and width, {shape}; got the shape {array.shape}."
        )
    if array.dtype.kind not in "biu":
        raise TypeError(f"markers must be an integer array; got dtype {array.dtype}.")
    flat_indices = np.flatnonzero(array != 0)
    if len(flat_indices) == 0:
        raise ValueError("markers is 0 everywhere. Set at least one pixel to a nonzero label.")
    if isinstance(image, SuperpixelRecord):
        flat_indices = flat_indices[_look_up_superpixels(image, flat_indices) >= 0]
    elif image.invalid_mask is not None:
        flat_indices = flat_indices[~image.invalid_mask.flat[flat_indices]]
    if len(flat_indices) == 0:
        raise ValueError("Every nonzero pixel of markers is masked in the image.")
    return Markers(flat_indices, array.flat[flat_indices])


def _look_up_superpixels(record: SuperpixelRecord, flat_indices: NDArray[np.intp]) -> IndexArray:
    """The row index of each pixel's superpixel, or -1 where it is masked."""
    runs = record.runs
    return runs.labels[np.searchsorted(runs.starts, flat_indices.astype(np.int32), "right") - 1] - 1


class MarkerPropagator:
    """Holds what does not depend on the markers, so that each further stroke is cheap."""

    def __init__(self, record: SuperpixelRecord, affinity: FloatArray, tree: MergeTree) -> None:
        self._record, self._affinity, self._tree = record, affinity, tree

    @cached_property
    def _graph(self) -> tuple[WeightedEdges, WeightedEdges]:
        return build_marker_graph(self._record, self._affinity, self._tree)

    @cached_property
    def _splitter(self) -> SuperpixelSplitter:
        return SuperpixelSplitter(self._record)

    def propagate(self, markers: Markers) -> IndexArray:
        """Return the label map of the markers' values, 0 at masked pixels."""
        record = self._record
        values, classes = np.unique(markers.values, return_inverse=True)
        superpixels = _look_up_superpixels(record, markers.flat_indices)
        split = self._splitter.split(MarkedPixels(markers.flat_indices, superpixels, classes))
        with limit_blas_threads():
            spatial, similar = self._graph
            if split.contacts is not None:
                spatial = _attach_pieces(record, spatial, split.is_divided, split.contacts)
            node_classes = _label_nodes(spatial, similar, split.node_classes)

        fits_int32 = int(values[0]) >= -(2**31) and int(values[-1]) < 2**31
        palette = np.zeros(len(values) + 1, dtype=np.int32 if fits_int32 else values.dtype)
        palette[1:] = values
        node_values = palette[np.append(0, node_classes + 1)]
        labels = record.runs.paint(node_values)
        if split.pieces is not None:
            np.copyto(labels, node_values.take(split.pieces), where=split.pieces > 0)
        labels.flat[markers.flat_indices] = markers.values
        return labels


def _attach_pieces(
    record: SuperpixelRecord,
    spatial: WeightedEdges,
    is_divided: NDArray[np.bool_],
    contacts: IndexArray,
) -> WeightedEdges:
    """Distribute each edge of a divided superpixel over its pieces, by boundary length.

    A row of ``contacts`` is a piece's node, its superpixel, and an adjacent superpixel.
    """
    n_superpixels = record.n_superpixels
    codes = spatial.first * n_superpixels + spatial.second
    order = np.argsort(codes)
    ends = contacts[:, 1:].astype(np.intp)
    edges = order[
        np.searchsorted(codes[order], ends.min(axis=1) * n_superpixels + ends.max(axis=1))
    ]
    is_kept = ~(is_divided[spatial.first] | is_divided[spatial.second])
    return WeightedEdges(
        np.append(spatial.first[is_kept], contacts[:, 0]),
        np.append(spatial.second[is_kept], contacts[:, 2]),
        np.append(spatial.weights[is_kept], (spatial.weights / record.edge_lengths)[edges]),
    )


def _label_nodes(spatial: WeightedEdges, similar: WeightedEdges, classes: IndexArray) -> IndexArray:
    n_nodes = len(classes)
    present, compact = np.unique(np.append(classes, -1), return_inverse=True)
    first, second, weights = WeightedEdges._make(
        map(np.concatenate, zip(spatial, similar, strict=True))
    )
    if n_nodes * len(present) > _MAX_PROBABILITIES:
        # The maximum spanning forest, which the walk approaches as the weights grow more uneven.
        pairs = np.column_stack([first, second])[np.argsort(-weights, kind="stable")]
        trees, _ = merge_disjoint_sets(n_nodes, pairs, classes >= 0)
        tree_classes = np.zeros(n_nodes, dtype=classes.dtype)
        tree_classes[trees[classes >= 0]] = classes[classes >= 0]
        return tree_classes[trees]
    if n_nodes <= _MAX_DENSE_NODES:
        graph = np.bincount(first * n_nodes + second, weights, n_nodes**2).reshape(n_nodes, -1)
    else:
        from scipy import sparse

        graph = sparse.csr_array((weights, (first, second)), shape=(n_nodes, n_nodes))
    return present[propagate_labels(graph + graph.T, compact[:-1] - 1).argmax(axis=1) + 1]
