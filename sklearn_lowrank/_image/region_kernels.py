"""Kernels between an image's superpixels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._core.kernels import KERNEL_BANKS, compute_kernel_bank
from .._utils.typing import FloatArray
from .._utils.validation import check_choice
from .cache import extend_cache_key, get_or_compute, get_record_key, set_record_key
from .record import SuperpixelRecord
from .region_features import add_features

MAX_LANDMARKS = 400
_JOINT_WEIGHT = 0.35  # The "auto" bank has a Gaussian on each block of features, and one on all.


def add_kernels(record: SuperpixelRecord, kernels: str = "auto") -> SuperpixelRecord:
    """The record with a bank of kernels; with the default features, if it has none."""
    check_choice(kernels, "kernels", KERNEL_BANKS)
    if record.features is None:
        record = add_features(record)
    key = extend_cache_key(get_record_key(record), "kernels", kernels)
    stack, nearest_landmark = get_or_compute(key, lambda: _compute_kernels(record, kernels))
    return set_record_key(replace(record, kernels=stack, nearest_landmark=nearest_landmark), key)


def _compute_kernels(record: SuperpixelRecord, bank: str) -> tuple[FloatArray, NDArray[np.intp]]:
    assert record.features is not None
    landmarks, nearest_landmark = _select_landmarks(record.features, record.areas)
    features = record.features[landmarks]
    if len(features) == 0:
        stack = np.zeros((1, 0, 0), dtype=np.float32)
    elif bank == "auto":
        stack = _compute_block_kernels(features, [*record.feature_blocks.values()] or [slice(None)])
    else:
        stack = compute_kernel_bank(features, bank)
    return np.moveaxis(stack, 0, 2), nearest_landmark


def _compute_block_kernels(features: FloatArray, blocks: list[slice]) -> FloatArray:
    n_blocks, dtype = len(blocks), np.result_type(features, np.float32)
    exponents = np.empty((n_blocks + (n_blocks > 1), len(features), len(features)), dtype)
    for exponent, block in zip(exponents, blocks, strict=False):  # Minus the squared distances.
        np.matmul(features[:, block], features[:, block].T, out=exponent)
        squared_norms = exponent.diagonal().copy()
        exponent *= 2
        exponent -= squared_norms[:, None] + squared_norms
    if n_blocks > 1:
        exponents[-1] = _JOINT_WEIGHT * exponents[:-1].sum(axis=0)
    exponents.clip(-30, 0, out=exponents)  # The lower bound avoids slow subnormal numbers.
    return np.exp(exponents, out=exponents)


def _select_landmarks(
    features: FloatArray, areas: FloatArray
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Superpixels that represent the rest, which bounds a solve's cost, and each one's nearest.

    This is farthest-point sampling, weighted by size. The k-means landmarks of tables follow the
    density instead, and would leave a rare kind of superpixel without one.
    """
    if len(features) <= MAX_LANDMARKS:
        return np.arange(len(features)), np.arange(len(features))
    features = features.compress(features.any(axis=0), axis=1)  # Most histogram bins are empty.
    squared_norms, weights = (features**2).sum(axis=1), np.sqrt(areas)
    min_distances = np.full(len(features), np.finfo(np.float32).max, dtype=np.float64)
    nearest = np.zeros(len(features), dtype=np.intp)
    landmarks = np.zeros(MAX_LANDMARKS, dtype=np.intp)
    for number in range(MAX_LANDMARKS):
        row = landmarks[number] = np.argmax(min_distances * weights)
        distances = np.maximum(
            squared_norms + squared_norms[row] - 2 * (features @ features[row]), 0
        )
        distances[row] = -1
        nearest[distances < min_distances] = number
        min_distances = np.minimum(min_distances, distances)
    return landmarks, nearest
