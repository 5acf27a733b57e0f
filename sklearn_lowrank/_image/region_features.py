"""Features of superpixels. Each block is scaled so that a distance of 1 is a clear difference."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.region_statistics import sum_run_coordinates
from .._utils.typing import FloatArray, IndexArray, NumericArray
from .._utils.validation import check_choice
from .cache import extend_cache_key, get_or_compute, get_record_key, set_record_key
from .network import compute_patch_features
from .pooling import Pooler
from .record import SuperpixelRecord

type Feature = str | Callable[[NumericArray], ArrayLike]
type Features = Feature | Sequence[Feature]

_SAMPLE_STEP = 3  # Every third pixel on each axis describes a superpixel as well as all of them.
_LAB_BINS = (8, 10, 10)
_LAB_UNIT = 28
_GRAY_HISTOGRAM_WEIGHT = 2  # Regions overlap more in gray level than in color.
_STEP_BINS = np.searchsorted([-24, -9, -3, 2, 8, 23], np.arange(-255, 256)).astype(np.uint16)


def check_features(features: Features) -> tuple[Feature, ...]:
    requested = tuple(features) if isinstance(features, list | tuple) else (features,)
    if not requested:
        raise ValueError("features is empty.")
    for feature in requested:
        if not callable(feature):
            choices = ("auto", *_BLOCK_FUNCTIONS)
            check_choice(feature, "features", choices, ", a callable, or a list of those")
    return requested


def add_features(record: SuperpixelRecord, features: Features = "auto") -> SuperpixelRecord:
    requested = check_features(features)
    key = extend_cache_key(get_record_key(record), "features", *requested)
    if "bands" in requested:  # They are read from the caller's array, which may have changed.
        key = None
    matrix, blocks = get_or_compute(key, lambda: _compute_features(record, requested))
    record = replace(
        record,
        features=matrix,
        feature_blocks=dict(blocks),
        feature_request=requested,
        kernels=None,
        nearest_landmark=None,
    )
    return set_record_key(record, key)


def pool_bands(record: SuperpixelRecord) -> FloatArray:
    """Each superpixel's mean of every band, in the image's own units."""
    values = np.atleast_3d(np.asarray(record.image))[..., : record.band_count]
    return Pooler(record.runs, values.shape).compute_means(values)


def pool_custom_feature(
    record: SuperpixelRecord, func: Callable[[NumericArray], ArrayLike]
) -> FloatArray:
    """Each superpixel's mean of the dense map that ``func`` returns, unscaled."""
    dense = np.asarray(func(record.image))
    if dense.ndim not in (2, 3) or dense.size == 0:
        raise ValueError(
            "A features callable must return (rows, columns) or (rows, columns, n_features), at "
            f"any resolution; got the shape {dense.shape}."
        )
    means = Pooler(record.runs, dense.shape).compute_means(np.atleast_3d(dense))
    if not np.isfinite(means).all():
        raise ValueError("A features callable returned NaN or infinite values.")
    return means


def _compute_features(
    record: SuperpixelRecord, requested: tuple[Feature, ...]
) -> tuple[FloatArray, dict[str, slice]]:
    pooler = Pooler(record.runs, record.pixels[::_SAMPLE_STEP, ::_SAMPLE_STEP].shape)
    default_names = ["color" if record.embedding is None else "learned", "histogram", "texture"]
    blocks: dict[str, FloatArray] = {}
    for position, feature in enumerate(requested):
        if callable(feature):
            blocks[f"custom{position}"] = _divide_by_spread(pool_custom_feature(record, feature))
            continue
        for name in default_names if feature == "auto" else [feature]:
            blocks[name] = _BLOCK_FUNCTIONS[name](record, pooler)
    bounds = pairwise(accumulate((block.shape[1] for block in blocks.values()), initial=0))
    matrix = np.concatenate(list(blocks.values()), axis=1, dtype=np.float32)
    return matrix, {name: slice(*pair) for name, pair in zip(blocks, bounds, strict=True)}


def _divide_by_spread(means: FloatArray) -> FloatArray:
    spread = np.sqrt(means.var(axis=0).sum()) if len(means) else 0
    return means / (spread or 1)


def _sample_channel_groups(record: SuperpixelRecord) -> list[NDArray[np.uint8]]:
    groups = (record.pixels, record.extra_pixels)
    return [group[::_SAMPLE_STEP, ::_SAMPLE_STEP] for group in groups if group is not None]


def _compute_colors(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    means = (pooler.compute_means(group) * np.ones(3) for group in _sample_channel_groups(record))
    return np.hstack([_convert_to_lab(rgb) for rgb in means]) / _LAB_UNIT


def _compute_color_histograms(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    histograms = []
    bins: IndexArray
    for group in _sample_channel_groups(record):
        if group.shape[2] == 1:
            bins, n_bins = group[..., 0] >> 4, 16
        else:
            red, green, blue = (group[..., channel].astype(np.uint16) >> 3 for channel in range(3))
            lab_bins, n_bins = _build_lab_bins()
            bins = lab_bins.take(red << 10 | green << 5 | blue)
        weight = _GRAY_HISTOGRAM_WEIGHT if group.shape[2] == 1 else 1
        histograms.append(weight * pooler.compute_histograms(bins, n_bins))
    return np.sqrt(np.hstack(histograms))


def _compute_texture_histograms(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    """A joint histogram of the signed steps to the right and downward, in green."""
    plane, step = record.pixels[..., record.pixels.shape[2] // 2], _SAMPLE_STEP
    center = plane[::step, ::step].astype(np.int16)
    right, below = center.copy(), center.copy()  # At the image's edge the step is 0.
    right[:, : (plane.shape[1] + step - 2) // step] = plane[::step, 1::step]
    below[: (plane.shape[0] + step - 2) // step] = plane[1::step, ::step]
    bins = 7 * _STEP_BINS.take(right - center + 255) + _STEP_BINS.take(below - center + 255)
    return np.sqrt(pooler.compute_histograms(bins, 49))


def _compute_positions(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    runs = record.runs
    coordinate_sums = sum_run_coordinates(*np.divmod(runs.starts, runs.shape[1]), runs.lengths)
    totals = np.stack([np.bincount(runs.labels, sums)[1:] for sums in coordinate_sums], axis=1)
    return totals / record.areas[:, None] / max(runs.shape)


def _get_embedding(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    if record.embedding is None:
        raise ValueError("features='learned' needs superpixels from a network, as by default.")
    return record.embedding


def _compute_band_means(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    return _divide_by_spread(pool_bands(record))


def _pool_backbone_tokens(record: SuperpixelRecord, pooler: Pooler) -> FloatArray:
    tokens = compute_patch_features(record.pixels)
    return _divide_by_spread(Pooler(record.runs, tokens.shape).compute_means(tokens))


_BLOCK_FUNCTIONS = {
    "color": _compute_colors,
    "histogram": _compute_color_histograms,
    "texture": _compute_texture_histograms,
    "position": _compute_positions,
    "learned": _get_embedding,
    "dinov2": _pool_backbone_tokens,
    "bands": _compute_band_means,
}


def _convert_to_lab(rgb: FloatArray) -> FloatArray:
    """CIELAB of sRGB levels. scikit-image has it, but importing that would slow every start."""
    linear = np.where(rgb > 10.31, ((rgb / 255 + 0.055) / 1.055) ** 2.4, rgb / 255 / 12.92)
    to_xyz = [[0.43395, 0.37622, 0.18983], [0.21267, 0.71516, 0.07217], [0.01776, 0.10948, 0.87276]]
    xyz = linear @ np.transpose(to_xyz)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


@cache
def _build_lab_bins() -> tuple[NDArray[np.uint16], int]:
    """The Lab bin of each 15-bit color. Bins outside sRGB's gamut are left out."""
    lab = _convert_to_lab(np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 3.5)
    cells = ((lab - [0, -88, -88]) / [100, 160, 160] * _LAB_BINS).astype(np.intp)
    used, bins = np.unique(np.ravel_multi_index(cells.T, _LAB_BINS, "clip"), return_inverse=True)
    return bins.astype(np.uint16), len(used)
