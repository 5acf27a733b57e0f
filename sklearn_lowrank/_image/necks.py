"""Boundaries at the necks of a foreground mask, between touching objects that show no seam."""

import numpy as np
from numpy.typing import NDArray

from ..morphology._adaptive import compute_adaptive_watershed

_MAX_STRENGTH = 0.4  # Enough to survive the default threshold; a visible seam still ranks higher.


def compute_neck_map(foreground: NDArray[np.float32]) -> NDArray[np.float32]:
    """On each watershed line of the distance transform: 1 - its depth / the smaller side's depth.

    The network sees few objects large or regular enough to learn this from shape alone.
    """
    from scipy.ndimage import distance_transform_edt, uniform_filter

    is_inside, neck_map = foreground > 0.5, np.zeros(foreground.shape, np.float32)
    if is_inside.all() or not is_inside.any():
        return neck_map
    depths = uniform_filter(distance_transform_edt(is_inside).astype(np.float32), 3)
    basins = compute_adaptive_watershed(-depths, 0, 0) * is_inside
    peaks = np.zeros(basins.max() + 1, np.float32)
    np.maximum.at(peaks, basins[is_inside], depths[is_inside])

    pixel_pairs = []
    for step in ((1, 0), (0, 1)):
        first = basins[: basins.shape[0] - step[0], : basins.shape[1] - step[1]]
        second = basins[step[0] :, step[1] :]
        rows, columns = np.nonzero((first != second) & (first > 0) & (second > 0))
        coordinates = np.stack([rows, rows + step[0]]), np.stack([columns, columns + step[1]])
        pixel_pairs.append(np.ravel_multi_index(coordinates, basins.shape).T)
    flat_indices = np.concatenate(pixel_pairs)
    edges, edge_indices = np.unique(np.sort(basins.take(flat_indices)), axis=0, return_inverse=True)
    saddles = np.zeros(len(edges), np.float32)
    np.maximum.at(saddles, edge_indices, depths.take(flat_indices).min(axis=1))
    strengths = np.clip(1 - saddles / peaks[edges].min(axis=1), 0, _MAX_STRENGTH)
    neck_map.flat[flat_indices] = strengths[edge_indices, None].repeat(2, axis=1)
    return neck_map
