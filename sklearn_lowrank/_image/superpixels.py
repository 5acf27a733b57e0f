"""From an image to its record."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._core.masked_image import MaskedImage
from .._utils.typing import ByteImage, LabelMap, NumericArray
from ..morphology._adaptive import compute_adaptive_watershed
from .adjacency import apply_foreground, build_region_graph
from .boundary import BoundaryMaps
from .masking import MIN_FRAGMENT_AREA, apply_mask, remove_rim_fragments
from .normalization import split_channels
from .pooling import Pooler
from .record import SuperpixelRecord
from .runs import Contacts, LabelRuns, label_components
from .settings import SuperpixelSettings
from .snapping import snap_boundaries
from .superpixel_count import find_basins, partition_evenly
from .upsampling import upsample_labels
from .working_image import WorkingImage, prepare_image

type ImageFunction = Callable[[NumericArray], ArrayLike]


def label_even_superpixels(image: MaskedImage, working: WorkingImage, n_segments: int) -> LabelMap:
    levels, pixels, _, maps = working
    basins = upsample_labels(snap_boundaries(find_basins(maps.strength), pixels), pixels, levels)
    return partition_evenly(
        basins, maps.strength, levels, image.invalid_mask, n_segments, is_rgb=image.band_count == 3
    )


def extract_superpixels(
    image: MaskedImage, settings: SuperpixelSettings, func: ImageFunction | None = None
) -> SuperpixelRecord:
    """The record of an image: by AMR and watershed, or by ``func``."""
    levels, pixels, working_mask, maps = working = prepare_image(image, settings)
    if settings.n_segments is not None:
        runs = LabelRuns.encode(label_even_superpixels(image, working, settings.n_segments))
        return build_record(image, pixels, maps, runs, runs.find_contacts())

    if func is None:
        labels = compute_adaptive_watershed(maps.strength, settings.min_scale, settings.max_scale)
        labels = snap_boundaries(labels, pixels)
        if working_mask is not None:
            labels = remove_rim_fragments(labels, working_mask)
        runs, min_area = LabelRuns.encode(upsample_labels(labels, pixels, levels)), math.inf
    else:
        runs, min_area = _call_superpixel_function(func, image), MIN_FRAGMENT_AREA
    del levels, working
    contacts = runs.find_contacts()
    runs = label_components(runs, contacts, min_area=min_area)
    if image.invalid_mask is not None:
        working_pixel_area = math.prod(image.shape) / math.prod(pixels.shape[:2])
        runs, contacts = apply_mask(
            runs, image.invalid_mask, MIN_FRAGMENT_AREA * working_pixel_area
        )
    return build_record(image, pixels, maps, runs, contacts)


def build_record(
    image: MaskedImage, pixels: ByteImage, maps: BoundaryMaps, runs: LabelRuns, contacts: Contacts
) -> SuperpixelRecord:
    """``runs`` holds connected superpixels, numbered from 1 in raster order."""
    embedding = None
    if maps.embedding is not None:
        pooler = Pooler(runs, maps.embedding.shape)
        embedding = pooler.compute_means(maps.embedding).astype(np.float32)
    graph = build_region_graph(runs, contacts, maps.strength, maps.nearby)
    if maps.foreground is not None:
        graph = apply_foreground(graph, runs, maps.foreground)
    first_channels, *extra_channels = split_channels(pixels)
    return SuperpixelRecord(
        image=image.to_array(),
        band_count=image.band_count,
        runs=runs,
        pixels=first_channels,
        extra_pixels=extra_channels[0] if extra_channels else None,
        boundary=(maps.strength * 255).astype(np.uint8),
        areas=graph.sizes,
        edges=graph.edges,
        edge_lengths=graph.boundary_lengths,
        edge_strengths=graph.boundary_strengths,
        embedding=embedding,
        network=maps.network,
    )


def _call_superpixel_function(func: ImageFunction, image: MaskedImage) -> LabelRuns:
    labels = np.asarray(func(image.to_array()))
    if labels.shape != image.shape or labels.dtype.kind not in "biu":
        raise ValueError(
            f"func must return integer labels of shape {image.shape}; got {labels.dtype} of "
            f"shape {labels.shape}."
        )
    runs = LabelRuns.encode(labels)
    # Here 0 is a superpixel like any other.
    return runs._replace(labels=np.unique(runs.labels, return_inverse=True)[1].astype(np.int32) + 1)
