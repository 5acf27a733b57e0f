"""Splitting, at pixel level, the superpixels that one label cannot describe."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import ByteImage, FloatArray, IndexArray, LabelMap, Mask
from .denoising import remove_impulses, smooth_noise
from .normalization import normalize_image
from .pooling import Pooler, compute_cell_centers
from .record import SuperpixelRecord

# A marker is on an object of its own if its color is this far from its superpixel's mean.
_OUTLIER_DEVIATIONS, _OUTLIER_LEVELS = 8.0, 24.0
_COLOR_TOLERANCE = 36.0  # The squared difference of levels, in each channel, that costs nothing.
_MIN_SWEEPS = 3
_OVERSHOOT_DISTANCE = 2  # In working pixels.
_LARGE_FRACTION = 0.03  # Of the image. A smaller superpixel follows any stroke that touches it.
_DENSE_FRACTION = 0.02  # Of the image, marked with one class.


class MarkedPixels(NamedTuple):
    flat_indices: NDArray[np.intp]
    superpixels: IndexArray  # Row indices.
    classes: IndexArray  # From 0.


class Split(NamedTuple):
    """The nodes are the superpixels followed by the pieces: one a class in a split superpixel."""

    node_classes: IndexArray  # -1 if the walk decides.
    is_divided: Mask  # The superpixels that are all pieces.
    pieces: LabelMap | None = None  # Each pixel's node plus 1; 0 outside the split superpixels.
    contacts: IndexArray | None = None  # Rows of (piece, its superpixel, an adjacent superpixel).


class SuperpixelSplitter:
    """Splits a superpixel that holds several labels, or markers on a small object inside it."""

    def __init__(self, record: SuperpixelRecord) -> None:
        self._record = record
        groups = [group for group in (record.pixels, record.extra_pixels) if group is not None]
        self._pixels = np.dstack(groups)
        sample = self._pixels[::3, ::3]
        pooler = Pooler(record.runs, sample.shape)
        self._means = pooler.compute_means(sample)
        centers = map(compute_cell_centers, sample.shape[:2], record.runs.shape, strict=True)
        residuals = sample - self._means[record.runs.sample_grid(*centers) - 1]
        # The mean distance, which a small object inflates less than it does the variance.
        distances = np.sqrt(np.einsum("ijk,ijk->ij", residuals, residuals))
        self._deviations = pooler.compute_means(distances[..., None])[:, 0]

    @cached_property
    def _levels(self) -> ByteImage:
        levels = self._pixels
        if levels.shape[:2] != self._record.runs.shape:
            levels = remove_impulses(normalize_image(self._record.masked_image))
        return np.array(smooth_noise(levels), order="C")

    def split(self, marked: MarkedPixels) -> Split:
        n_superpixels, n_classes = self._record.n_superpixels, int(marked.classes.max()) + 1
        codes = marked.superpixels.astype(np.intp) * n_classes + marked.classes
        codes, groups, counts = np.unique(codes, return_inverse=True, return_counts=True)
        owners, classes = np.divmod(codes, n_classes)
        colors = _average_rows(self._read_working_pixels(marked.flat_indices), groups)
        distances = np.linalg.norm(colors - self._means[owners], axis=1)
        is_typical = distances <= _OUTLIER_DEVIATIONS * self._deviations[owners] + _OUTLIER_LEVELS
        is_seed = ~self._find_stray_groups(marked, groups, counts, owners, classes)

        n_groups = np.bincount(owners[is_seed], minlength=n_superpixels)
        is_labeled = np.bincount(owners[is_typical & is_seed], minlength=n_superpixels) > 0
        if not is_labeled.any():
            is_labeled = n_groups > 0  # No label would be left for the surroundings.
        has_remainder, is_divided = ~is_labeled & (n_groups > 0), is_labeled & (n_groups > 1)
        node_classes = np.full(n_superpixels, -1)
        by_distance = np.argsort(-distances, kind="stable")  # The most typical class is set last.
        by_distance = by_distance[is_seed[by_distance]]
        node_classes[owners[by_distance]] = classes[by_distance]
        node_classes[has_remainder] = -1
        is_piece = (has_remainder | is_divided)[owners] & is_seed
        if not is_piece.any():
            return Split(node_classes, is_divided)

        # A small object may extend into the adjacent superpixels.
        edges = self._record.edges
        neighbors = edges[has_remainder[edges][:, ::-1]]
        has_remainder[neighbors[~is_divided[neighbors]]] = True
        in_piece = is_piece[groups]
        seeds, seed_pieces = (
            marked.flat_indices[in_piece],
            (np.cumsum(is_piece) - 1)[groups[in_piece]],
        )
        pieces, contacts = self._grow_pieces(seeds, seed_pieces, has_remainder, is_divided)
        return Split(np.append(node_classes, classes[is_piece]), is_divided, pieces, contacts)

    def _find_stray_groups(
        self,
        marked: MarkedPixels,
        groups: IndexArray,
        counts: IndexArray,
        owners: IndexArray,
        classes: IndexArray,
    ) -> Mask:
        """Find the groups (one class's pixels in one superpixel) that must not label a superpixel.

        They are the edge of a stroke that overshoots into a large superpixel, or a few pixels
        of a class whose markers cover superpixels densely, as those from a threshold do.
        """
        coverage = counts / self._record.areas[owners]
        class_coverage = np.bincount(classes, coverage * counts) / np.bincount(classes, counts)
        expected = class_coverage[classes]
        is_dense = np.bincount(classes, counts) > _DENSE_FRACTION * self._record.areas.sum()
        is_sparse = is_dense[classes] & (expected > 0.25) & (coverage < 0.2 * expected)

        n_rows, n_columns = self._record.runs.shape
        distance = round(_OVERSHOOT_DISTANCE * n_rows / self._pixels.shape[0])
        is_interior = self._record.areas[owners] < _LARGE_FRACTION * self._record.areas.sum()
        offsets = np.array([-n_columns, -1, 1, n_columns]) * distance
        _find_interior_groups(marked.flat_indices, groups, counts, classes, offsets, is_interior)
        return is_sparse | ~is_interior

    def _read_working_pixels(self, flat_indices: NDArray[np.intp]) -> ByteImage:
        (n_rows, n_columns), pixels = self._record.runs.shape, self._pixels
        if pixels.shape[:2] != (n_rows, n_columns):
            y, x = np.divmod(flat_indices, n_columns)
            y, x = y * pixels.shape[0] // n_rows, x * pixels.shape[1] // n_columns
            flat_indices = y * pixels.shape[1] + x
        return pixels.reshape(-1, pixels.shape[2]).take(flat_indices, axis=0)

    def _grow_pieces(
        self,
        seeds: NDArray[np.intp],
        seed_pieces: IndexArray,
        has_remainder: Mask,
        is_divided: Mask,
    ) -> tuple[LabelMap, IndexArray]:
        """Give each pixel the geodesically nearest seed; a step costs its color's deviation."""
        record, levels = self._record, self._levels
        flat_levels = levels.reshape(-1, levels.shape[2])
        labels, runs = record.labels, record.runs
        is_split = np.append(False, has_remainder | is_divided)[runs.labels]
        spans = np.column_stack([runs.starts[is_split], runs.lengths[is_split]])
        piece_colors = _average_rows(flat_levels[seeds], seed_pieces)
        colors = np.vstack([np.zeros(levels.shape[2]), self._means, piece_colors], dtype=np.float32)

        pieces, costs = np.zeros(runs.shape, np.int32), np.empty(runs.shape, np.float32)
        if has_remainder.any():  # The superpixel's own node competes, from its typical pixels.
            inside = np.flatnonzero(runs.paint(np.append(False, has_remainder)))
            owners = labels.flat[inside] - 1
            differences = self._read_working_pixels(inside) - colors[owners + 1]
            inside = inside[np.linalg.norm(differences, axis=1) <= self._deviations[owners] + 1]
            pieces.flat[inside], costs.flat[inside] = labels.flat[inside], 0
        pieces.flat[seeds], costs.flat[seeds] = record.n_superpixels + 1 + seed_pieces, 0
        _sweep_costs(spans, labels, has_remainder, levels, colors, costs, pieces)

        spans = spans[is_divided[runs.labels[is_split] - 1]]
        n_contacts = record.edge_lengths @ is_divided[record.edges].sum(axis=1)
        contacts = np.empty((int(n_contacts), 3), dtype=np.int32)
        return pieces, contacts[: _list_contacts(spans, labels, pieces, contacts)]


def _average_rows(rows: ByteImage, groups: IndexArray) -> FloatArray:
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return np.asarray(sums / np.bincount(groups)[:, None])


@jit
def _find_interior_groups(
    flat_indices: NDArray[np.intp],
    groups: IndexArray,
    counts: IndexArray,
    classes: IndexArray,
    offsets: NDArray[np.intp],
    is_interior: Mask,
) -> None:
    """Flag the groups with a pixel that has no much larger group of its class at any offset."""
    for pixel in range(len(flat_indices)):
        group = groups[pixel]
        if is_interior[group]:
            continue
        is_interior[group] = True
        for offset in offsets:
            target, low, high = flat_indices[pixel] + offset, 0, len(flat_indices) - 1
            while low < high:  # np.searchsorted takes a second to compile.
                middle = (low + high) // 2
                low, high = (middle + 1, high) if flat_indices[middle] < target else (low, middle)
            other = groups[low]
            is_larger = classes[other] == classes[group] and counts[other] > 3 * counts[group]
            if flat_indices[low] == target and is_larger:
                is_interior[group] = False


@jit(fastmath=True)
def _sweep_costs(
    spans: NDArray[np.intp],
    labels: LabelMap,
    has_remainder: Mask,
    levels: ByteImage,
    colors: NDArray[np.float32],
    costs: NDArray[np.float32],
    pieces: LabelMap,
) -> None:
    """Relax the path costs in alternating raster directions, until every pixel has a piece."""
    n_rows, n_columns = labels.shape
    tolerance = _COLOR_TOLERANCE * levels.shape[2]
    n_sweeps, n_reached = 0, 1
    while n_sweeps < _MIN_SWEEPS or n_reached:
        step, n_reached = 1 - 2 * (n_sweeps % 2), 0
        n_sweeps += 1
        for position in range(len(spans)):
            span = position if step > 0 else len(spans) - 1 - position
            y, start, length = (
                spans[span, 0] // n_columns,
                spans[span, 0] % n_columns,
                spans[span, 1],
            )
            for offset in range(length):
                x = start + offset if step > 0 else start + length - 1 - offset
                own = pieces[index(y), index(x)]
                best, lowest = own, costs[index(y), index(x)] if own else np.float32(np.inf)
                priced, price = 0, 0.0
                for neighbor in range(4):
                    v = y if neighbor == 0 else y - step
                    u = x - step if neighbor == 0 else x + neighbor - 2
                    if not (0 <= v < n_rows and 0 <= u < n_columns):
                        continue
                    piece = pieces[index(v), index(u)]
                    if piece == 0 or costs[index(v), index(u)] + 1 >= lowest:
                        continue
                    label = labels[index(y), index(x)]
                    may_enter = has_remainder[index(label - 1)] and piece > len(has_remainder)
                    if labels[index(v), index(u)] != label and not may_enter:
                        continue
                    if piece != priced:
                        priced, price = piece, -tolerance
                        for channel in range(levels.shape[2]):
                            level = levels[index(y), index(x), channel]
                            price += (level - colors[index(piece), channel]) ** 2
                        price = 1 + max(price, 0.0)
                    cost = costs[index(v), index(u)] + price * (1.4 if neighbor % 2 else 1.0)
                    if cost < lowest:
                        best, lowest = piece, np.float32(cost)
                n_reached += own == 0 and best != 0
                pieces[index(y), index(x)], costs[index(y), index(x)] = best, lowest


@jit
def _list_contacts(
    spans: NDArray[np.intp], labels: LabelMap, pieces: LabelMap, contacts: NDArray[np.int32]
) -> int:
    n_rows, n_columns = labels.shape
    count = 0
    for span in range(len(spans)):
        y, start = spans[span, 0] // n_columns, spans[span, 0] % n_columns
        for x in range(start, start + spans[span, 1]):
            label = labels[index(y), index(x)]
            for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= v < n_rows and 0 <= u < n_columns:
                    other = labels[index(v), index(u)]
                    if other != label and other != 0:
                        contacts[count, 0] = pieces[y, x] - 1
                        contacts[count, 1], contacts[count, 2] = label - 1, other - 1
                        count += 1
    return count
