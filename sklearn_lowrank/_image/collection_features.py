"""Superpixel features that are comparable between the images of a collection."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.contrast import ContrastLimits, compute_contrast_limits, quantize_image
from .._core.masked_image import MaskedImage
from .._utils.typing import FloatArray, IndexArray, LabelMap
from .band_space import BandSpace
from .band_superpixels import compute_band_superpixels, compute_label_means, count_fine_superpixels
from .downsampling import downsample_image
from .mixture import MIN_VARIANCE
from .potts import IMPOSSIBLE, Scorer, relabel_pixels
from .record import SuperpixelRecord
from .region_features import Feature, add_features, pool_bands, pool_custom_feature

type Item = SuperpixelRecord | MaskedImage

_STRETCHED_FEATURES = ("color", "histogram", "texture")
_TEXTURE_COMPONENTS = 3
_VARIANCE_FACTOR = 2.0  # Superpixels follow the noise, so their own variance is too low.


def get_image(item: Item) -> MaskedImage:
    return item if isinstance(item, MaskedImage) else item.masked_image


def get_feature_request(item: Item) -> tuple[Feature, ...] | None:
    """The features that the caller chose; None if `SuperpixelFeatures` did not make them."""
    if isinstance(item, MaskedImage) or item.features is None:
        return ("auto",)
    return cast("tuple[Feature, ...] | None", item.feature_request)


class BandStatistics(NamedTuple):
    values: NDArray[np.float32]  # (rows, columns, n_components)
    means: FloatArray
    variances: FloatArray
    contacts: sparse.csr_array  # The boundary length between each two superpixels.

    @classmethod
    def compute(cls, values: NDArray[np.float32], labels: LabelMap) -> Self:
        means = compute_label_means(labels, values)[1]
        variances = np.maximum(compute_label_means(labels, values**2)[1] - means**2, 0)
        sides = ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))
        pairs = np.hstack([np.stack([a[a != b], b[a != b]]) for a, b in sides])
        contacts = sparse.csr_array((np.ones(pairs.shape[1]), pairs), (len(means) + 1,) * 2)[1:, 1:]
        return cls(values, means, variances, contacts + contacts.T)


class SuperpixelTable(NamedTuple):
    """One image's superpixels, with a row of features for each."""

    labels: LabelMap
    areas: FloatArray
    blocks: list[FloatArray]
    statistics: BandStatistics | None = None  # Only with the default features.

    def paint(self, classes: IndexArray) -> LabelMap:
        """The map of one class, from 1, for each superpixel."""
        labels = np.append(0, classes).astype(np.int32).take(self.labels)
        if self.statistics is None:
            return labels
        return relabel_pixels(labels, int(classes.max()), self._make_scorer(classes))

    def _make_scorer(self, classes: IndexArray) -> Scorer:
        """Score a pixel against the mean of each class in its own and the adjacent superpixels.

        Local means suit any estimator: a class need not be one cluster of values.
        """
        assert self.statistics is not None
        values, means, variances, contacts = self.statistics
        n_superpixels, n_classes = len(classes), int(classes.max())
        nearby = contacts + sparse.diags_array(contacts.sum(axis=1) + 1)
        local_means = np.zeros((n_classes, n_superpixels + 1, means.shape[1]), dtype=np.float32)
        offsets = np.zeros((n_classes, n_superpixels + 1), dtype=np.float32)
        for k in range(n_classes):
            members = (classes == k + 1).astype(np.float64)
            totals = nearby @ members
            local_means[k, 1:] = (
                nearby @ (means * members[:, None]) / np.maximum(totals, 1)[:, None]
            )
            offsets[k, 1:] = np.where(totals > 0, 0, IMPOSSIBLE)
        noise = nearby @ variances / nearby.sum(axis=1)[:, None] + MIN_VARIANCE
        precisions = np.vstack([noise[:1], noise], dtype=np.float32) ** -1 / (2 * _VARIANCE_FACTOR)

        def compute_scores(rows: slice) -> NDArray[np.float32]:
            labels = self.labels[rows].astype(np.intp)
            weights = precisions.take(labels, axis=0)
            scores = np.empty((*labels.shape, n_classes), dtype=np.float32)
            for k in range(n_classes):
                squares = (values[rows] - local_means[k].take(labels, axis=0)) ** 2
                scores[..., k] = offsets[k].take(labels) - np.einsum(
                    "ijk,ijk->ij", squares, weights
                )
            return scores

        return compute_scores


class CollectionFeatures(NamedTuple):
    """The scale that all images share."""

    request: tuple[Feature, ...] | None
    space: BandSpace
    limits: ContrastLimits
    with_context: bool  # Whether the default features include texture and the surroundings.

    @classmethod
    def fit(
        cls,
        iter_images: Callable[[], Iterable[MaskedImage]],
        n_images: int,
        request: tuple[Feature, ...] | None,
        *,
        with_context: bool,
    ) -> Self:
        space, limits = BandSpace.fit(iter_images(), n_images), ContrastLimits(0, 255)
        if any(feature in _STRETCHED_FEATURES for feature in request or ()):
            if len(space.mean) not in (1, 3):
                raise ValueError(
                    f"The features {_STRETCHED_FEATURES} are not comparable between images of "
                    f"{len(space.mean)} bands. Use features='auto' or 'bands'."
                )
            lows, highs, _ = zip(*map(compute_contrast_limits, iter_images()), strict=True)
            limits = ContrastLimits(min(lows), max(highs))
        return cls(request, space, limits, with_context)

    def describe_image(self, item: Item) -> SuperpixelTable:
        """``item`` has a valid pixel, and is a record unless the features are the default."""
        image = get_image(item)
        if self.request != ("auto",):
            assert isinstance(item, SuperpixelRecord)
            return SuperpixelTable(item.labels, item.areas, self._compute_blocks(item, image))
        values = self.space.project(image)
        if isinstance(item, SuperpixelRecord) and item.has_custom_superpixels:
            labels = item.labels
        else:
            n_invalid = 0 if image.invalid_mask is None else np.count_nonzero(image.invalid_mask)
            count = count_fine_superpixels(values[..., 0].size - int(n_invalid))
            labels = compute_band_superpixels(values, image.invalid_mask, count)
        statistics = BandStatistics.compute(values, labels)
        areas = np.bincount(labels.ravel())[1:].astype(np.float64)
        return SuperpixelTable(labels, areas, [self._stack_statistics(statistics)], statistics)

    def _stack_statistics(self, statistics: BandStatistics) -> FloatArray:
        _, means, variances, contacts = statistics
        if not self.with_context:
            return means
        nearby = contacts + sparse.eye_array(len(means))
        nearby = sparse.diags_array(1 / nearby.sum(axis=1)) @ nearby
        deviations = np.sqrt(variances[:, :_TEXTURE_COMPONENTS])
        own = np.hstack([means[:, :_TEXTURE_COMPONENTS], deviations])
        return np.hstack([means, deviations, nearby @ own, nearby @ (nearby @ own)])

    def _compute_blocks(self, record: SuperpixelRecord, image: MaskedImage) -> list[FloatArray]:
        if self.request is None:
            assert record.features is not None
            return [record.features]
        if any(feature in _STRETCHED_FEATURES for feature in self.request):
            levels, (n_rows, n_columns) = (
                quantize_image(image, self.limits),
                record.pixels.shape[:2],
            )
            pixels, _ = downsample_image(levels, image.invalid_mask, (n_rows, n_columns))
            record = replace(record, pixels=pixels)
        blocks: list[FloatArray] = []
        for feature in self.request:
            if callable(feature):
                blocks.append(pool_custom_feature(record, feature))
            elif feature == "bands":
                blocks.append(pool_bands(record))
            elif feature == "auto":
                statistics = BandStatistics.compute(self.space.project(image), record.labels)
                blocks.append(self._stack_statistics(statistics))
            else:
                blocks.append(cast("FloatArray", add_features(record, feature).features))
        return blocks
