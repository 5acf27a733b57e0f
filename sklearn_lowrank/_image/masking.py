"""Applying a mask to superpixels that were found without it."""

import numpy as np

from .._utils.typing import ByteImage, IndexArray, LabelMap, Mask
from .runs import Contacts, LabelRuns, label_components

MIN_FRAGMENT_AREA = 16  # In working pixels.
_RIM_WIDTH = 3


def _find_nearest_valid(invalid_mask: Mask) -> tuple[IndexArray, IndexArray]:
    """The row and the column of the valid pixel nearest to each pixel."""
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(
        invalid_mask, return_distances=False, return_indices=True
    )
    return rows, columns


def fill_masked_pixels(pixels: ByteImage, invalid_mask: Mask) -> ByteImage:
    """Copy the nearest valid pixel into each masked one, so that the mask makes no edge.

    The rim of a masked area is often mixed with the background that the mask excludes. Copying it
    would restore that edge, so it is filled from the interior too, where there is one nearby.
    """
    from scipy.ndimage import maximum_filter, minimum_filter

    is_filled = invalid_mask | maximum_filter(minimum_filter(invalid_mask, 3), 2 * _RIM_WIDTH + 3)
    is_filled &= invalid_mask | maximum_filter(~is_filled, 4 * _RIM_WIDTH + 1)
    return pixels[_find_nearest_valid(is_filled)]


def remove_rim_fragments(labels: LabelMap, invalid_mask: Mask) -> LabelMap:
    """Give the slivers of mostly masked superpixels to the superpixels beside them.

    A mask seldom follows an object's edge exactly. What lies between the two would otherwise remain
    as thin regions with strong boundaries.
    """
    from scipy.ndimage import maximum_filter

    runs = LabelRuns.encode(np.where(invalid_mask, np.int32(0), labels))
    fragments = label_components(runs, runs.find_contacts(), min_area=0)
    original_areas = np.zeros(fragments.labels.max() + 1)
    original_areas[fragments.labels] = np.bincount(labels.ravel())[runs.labels]
    fragment_map = fragments.decode()
    is_interior = ~maximum_filter(invalid_mask, 2 * _RIM_WIDTH - 1)
    interior_areas = np.bincount(fragment_map[is_interior], minlength=len(original_areas))
    is_sliver = (2 * fragments.compute_areas() < original_areas) & (
        interior_areas < MIN_FRAGMENT_AREA
    )
    is_removed = is_sliver[fragment_map] | invalid_mask
    if is_removed.all():
        return labels
    # A narrow unmasked strip has nothing but slivers, and they keep their labels.
    is_reassigned = is_removed & maximum_filter(~is_removed, 4 * _RIM_WIDTH + 1)
    return np.where(is_reassigned, labels[_find_nearest_valid(is_removed)], labels)


def apply_mask(runs: LabelRuns, invalid_mask: Mask, min_area: float) -> tuple[LabelRuns, Contacts]:
    """Set masked pixels to 0. Fragments that this cuts off, under ``min_area``, join a neighbor."""
    labels = runs.decode()
    labels[invalid_mask] = 0
    masked_runs = LabelRuns.encode(labels)
    contacts = masked_runs.find_contacts()
    components = label_components(
        masked_runs, contacts, min_area=min_area, reference_areas=runs.compute_areas()
    )
    return components, contacts
