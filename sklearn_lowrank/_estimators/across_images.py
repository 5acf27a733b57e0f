"""Any scikit-learn clusterer or classifier, fitted to the superpixels of a whole collection."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._core.masked_image import ImageLike, MaskedImage, as_masked_image
from .._core.sampling import PrioritySample, resample_by_weight
from .._image.collection_features import (
    CollectionFeatures,
    Item,
    SuperpixelTable,
    get_feature_request,
    get_image,
)
from .._image.normalization import check_finite
from .._image.record import SuperpixelRecord
from .._utils.threads import map_images
from .._utils.typing import FloatArray, IndexArray, RandomStateLike
from .._utils.validation import check_number
from .base import LowRankClusterer
from .superpixels import check_image_batch

type Batch = Collection[ImageLike] | Collection[SuperpixelRecord]
type LabelMaps = Sequence[ArrayLike | None]

_MIN_RESAMPLED_ROWS = 1000
_LEVELS_PER_DEVIATION = 6


class AcrossImages(MetaEstimatorMixin, BaseEstimator):
    """Fit one estimator to the superpixels of all images, so that their classes correspond.

    By default each image is divided into superpixels of about 24 pixels, described by their band
    values on one scale for the whole collection, and class boundaries are then placed at pixel
    level. A classifier also gets the texture and the surroundings of each superpixel.

    In a pipeline, superpixels from ``AMRSuperpixels(n_segments=...)`` or
    :class:`SuperpixelTransformer` are used as they are. So are the records' superpixels if
    :class:`SuperpixelFeatures` names other features than ``"auto"``; those features are computed
    again on the collection's scale.

    Parameters
    ----------
    estimator : clusterer or classifier
        Superpixels are weighted by area (for a classifier, by labeled area): through
        ``sample_weight``, or for a clusterer without it by resampling. If a clusterer has no
        ``predict``, each superpixel takes the label of the nearest training row.
    max_samples : int, default=5000
        The most superpixels to fit to; for a classifier, of each class. It bounds the memory.
    channel_axis : int, optional
        As in :class:`AMRSuperpixels`, where ``X`` holds images and not records.
    n_jobs : int, optional
        How many images :meth:`predict` works on at once, through joblib.
    random_state : int, RandomState instance or None, default=0
        Chooses the sample of superpixels.

    Attributes
    ----------
    estimator_ : estimator
        The fitted copy of ``estimator``.
    classes_ : ndarray of shape (n_classes,)
        The values in the predicted maps: those of ``y``, or a clusterer's labels plus 1. Its
        noise (-1) is the last class.

    See Also
    --------
    PerImage : A separate fit for each image.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn_lowrank import AcrossImages
    >>> from sklearn_lowrank.datasets import make_noisy_scene
    >>> image, truth = make_noisy_scene(gaussian=0.01, random_state=0)
    >>> first, second = AcrossImages(KMeans(4, random_state=0)).fit_predict([image, image[::-1]])
    >>> bool((first == second[::-1]).mean() > 0.99)
    True
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        max_samples: int = 5000,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.estimator = estimator
        self.max_samples = max_samples
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Batch, y: LabelMaps | None = None) -> Self:
        """Fit the estimator, reading one image at a time.

        Parameters
        ----------
        X : sequence of images or of records
            Of any sizes, with the same bands in the same units.
        y : sequence of label maps, optional
            For a classifier: an integer map for each image, 0 where unlabeled, or None for an
            image without labels. A clusterer ignores it.

        Returns
        -------
        self
        """
        check_number(self.max_samples, "max_samples", 1, integer=True)
        is_supervised = hasattr(self.estimator, "fit") and is_classifier(self.estimator)
        if not (is_supervised or hasattr(self.estimator, "fit_predict")):
            raise TypeError(
                f"estimator must be a clusterer or a classifier; got {self.estimator!r}."
            )
        batch = self._check_batch(X)
        truths = _check_truths(y, len(batch)) if is_supervised else [None] * len(batch)
        first = self._read_item(batch, 0)
        request, band_count = get_feature_request(first), first.band_count
        feature_names = _name_features(first)

        def iter_items() -> Iterator[tuple[int, Item]]:
            is_empty = True
            for index in range(len(batch)):
                item = self._read_item(batch, index)
                _check_compatible(item, index, band_count, feature_names)
                if _has_valid_pixel(get_image(item)):
                    is_empty = False
                    yield index, item
            if is_empty:
                raise ValueError("Every pixel of every image in X is masked.")

        features = CollectionFeatures.fit(
            lambda: (get_image(item) for _, item in iter_items()),
            len(batch),
            request,
            with_context=is_supervised,
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        samples: dict[int, PrioritySample] = defaultdict(
            lambda: PrioritySample(self.max_samples, rng)
        )
        for index, item in iter_items():
            truth = _read_truth(truths[index], index, get_image(item).shape)
            if is_supervised and not truth.any():
                continue
            table = features.describe_image(item)
            block_widths, rows = [block.shape[1] for block in table.blocks], np.hstack(table.blocks)
            for value, weights in (
                _count_labels(table, truth) if is_supervised else [(0, table.areas)]
            ):
                samples[value].add_rows(rows[weights > 0], weights[weights > 0])
        if not samples:
            raise ValueError(
                "y labels no unmasked pixel. Set at least one pixel to a nonzero class."
            )

        tables, weight_arrays = zip(
            *(sample.get_rows() for sample in samples.values()), strict=True
        )
        rows, weights = np.vstack(tables), np.concatenate(weight_arrays)
        self._features, self._scales = features, _compute_block_scales(rows, block_widths)
        self._feature_names = feature_names
        targets = np.repeat(list(samples), [len(table) for table in tables])
        self._step = 0.0
        if isinstance(self.estimator, LowRankClusterer):
            # Superpixel means form a continuum, which a neighbor graph would cut into equal counts.
            # Rounded, its nodes are spaced by value instead, and a rare phase keeps its own.
            n_levels = max(_LEVELS_PER_DEVIATION, self.estimator.n_clusters or 0)
            self._step = float((rows * self._scales).std(axis=0).max()) / n_levels
        self._fit_estimator(self._scale_rows(rows), weights, targets if is_supervised else None)
        return self

    def predict(self, X: Batch) -> list[IndexArray]:
        """Return a map of the values in `classes_` for each image; 0 marks masked pixels."""
        check_is_fitted(self)
        batch = self._check_batch(X)
        return map_images(
            lambda index: self._label_image(batch, index),
            range(len(batch)),
            self.n_jobs,
            "labeling",
        )

    def fit_predict(self, X: Batch, y: LabelMaps | None = None) -> list[IndexArray]:
        """:meth:`fit`, then :meth:`predict`."""
        return self.fit(X, y).predict(X)

    def score(self, X: Batch, y: LabelMaps) -> float:
        """Return the accuracy over the nonzero pixels of ``y``.

        A clusterer's classes are first matched to those of ``y``, once for all images.
        """
        check_is_fitted(self)
        batch = self._check_batch(X)
        counts: dict[int, IndexArray] = defaultdict(lambda: np.zeros(len(self.classes_), np.intp))
        for index, given in enumerate(_check_truths(y, len(batch))):
            truth = _read_truth(given, index, get_image(self._read_item(batch, index)).shape)
            if truth.any():
                labels = self._label_image(batch, index)
                for value in np.unique(truth[truth != 0]).tolist():
                    found = np.searchsorted(self.classes_, labels[(truth == value) & (labels != 0)])
                    counts[value] += np.bincount(found, minlength=len(self.classes_))
        table = np.array(list(counts.values()))
        if not table.any():
            raise ValueError("y labels no unmasked pixel, so there is nothing to score.")
        if is_classifier(self.estimator_):
            return float(
                table[np.array(list(counts))[:, None] == self.classes_].sum() / table.sum()
            )
        return float(table[linear_sum_assignment(-table)].sum() / table.sum())

    def _check_batch(self, X: Batch) -> Sequence[ImageLike | SuperpixelRecord]:
        if isinstance(X, SuperpixelRecord):
            raise ValueError("X is a single record; wrap it in a list.")
        check_image_batch(X)
        # A sequence is not copied, so that it may load its images on demand.
        return X if isinstance(X, Sequence) else list(X)

    def _read_item(self, batch: Sequence[ImageLike | SuperpixelRecord], index: int) -> Item:
        item = batch[index]
        if isinstance(item, SuperpixelRecord):
            return item
        try:
            image = as_masked_image(item, self.channel_axis)
            check_finite(image)
        except (TypeError, ValueError) as error:
            raise type(error)(f"X[{index}]: {error}") from None
        return image

    def _scale_rows(self, rows: FloatArray) -> FloatArray:
        scaled = rows * self._scales
        return np.round(scaled / self._step) * self._step if self._step else scaled

    def _fit_estimator(
        self, rows: FloatArray, weights: FloatArray, targets: IndexArray | None
    ) -> None:
        estimator, options = clone(self.estimator), {}
        if has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = weights / weights.mean()
        elif targets is None:
            count = max(len(rows), min(_MIN_RESAMPLED_ROWS, self.max_samples))
            rows = rows[resample_by_weight(weights, count)]
        self.estimator_ = self._predictor = estimator
        if targets is not None:
            estimator.fit(rows, targets, **options)
            self.classes_ = self._estimator_classes = np.unique(targets)
            return
        labels = estimator.fit_predict(rows, **options)
        if not hasattr(estimator, "predict"):
            from sklearn.neighbors import KNeighborsClassifier

            self._predictor = KNeighborsClassifier(1).fit(rows, labels)
        self._estimator_classes = np.append(
            np.arange(labels.max() + 1), np.unique(labels[labels < 0])
        )
        self.classes_ = np.arange(1, len(self._estimator_classes) + 1)

    def _label_image(self, batch: Sequence[ImageLike | SuperpixelRecord], index: int) -> IndexArray:
        item, features = self._read_item(batch, index), self._features
        _check_compatible(item, index, len(features.space.mean), self._feature_names)
        palette = np.append(0, self.classes_)
        palette = palette.astype(np.int32) if np.abs(palette).max() < 2**31 else palette
        if not _has_valid_pixel(image := get_image(item)):
            return np.zeros(image.shape, palette.dtype)
        table = features.describe_image(item)
        predicted = self._predictor.predict(self._scale_rows(np.hstack(table.blocks)))
        classes = (predicted[:, None] == self._estimator_classes).argmax(axis=1) + 1
        return palette.take(table.paint(classes))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _has_valid_pixel(image: MaskedImage) -> bool:
    return image.invalid_mask is None or not image.invalid_mask.all()


def _name_features(item: Item) -> list[str]:
    """Names that are equal between images only if their features are comparable."""
    # Functions are not compared, because a pickled or cloned one is another object.
    names = [
        name if isinstance(name, str) else "callable" for name in get_feature_request(item) or ()
    ]
    if isinstance(item, SuperpixelRecord):
        return [f"learned, gradient={item.network!r}" if n == "learned" else n for n in names]
    return names


def _check_compatible(item: Item, index: int, band_count: int, feature_names: list[str]) -> None:
    if item.band_count != band_count:
        raise ValueError(
            f"X[{index}] has {item.band_count} bands, but the collection has {band_count}."
        )
    if (names := _name_features(item)) != feature_names:
        raise ValueError(
            f"X[{index}] has the features {names}, but the collection has {feature_names}."
        )


def _check_truths(y: LabelMaps | None, n_images: int) -> LabelMaps:
    if y is None or len(y) != n_images:
        raise ValueError(
            f"y must hold a label map for each of the {n_images} images, 0 where unlabeled; got "
            f"{'None' if y is None else f'{len(y)} items'}."
        )
    return y if isinstance(y, Sequence) else list(y)


def _read_truth(truth: ArrayLike | None, index: int, shape: tuple[int, int]) -> IndexArray:
    if truth is None:
        return np.zeros(shape, dtype=np.uint8)
    array = np.ma.filled(truth, 0) if np.ma.isMaskedArray(truth) else np.asarray(truth)
    if array.shape != shape or array.dtype.kind not in "iu":
        raise ValueError(
            f"y[{index}] must be an integer map of its image's height and width, {shape}; got "
            f"{array.dtype} of shape {array.shape}."
        )
    return array


def _count_labels(table: SuperpixelTable, truth: IndexArray) -> Iterator[tuple[int, FloatArray]]:
    """Yield each class, and its number of labeled pixels in each superpixel."""
    is_labeled = (truth != 0) & (table.labels != 0)
    values, superpixels = truth[is_labeled], table.labels[is_labeled] - 1
    for value in np.unique(values).tolist():
        counts = np.bincount(superpixels[values == value], minlength=len(table.areas))
        yield value, counts.astype(np.float64)


def _compute_block_scales(rows: FloatArray, block_widths: list[int]) -> FloatArray:
    """Give several kinds of feature equal total variance. A single kind keeps its units."""
    if len(block_widths) == 1:
        return np.ones(rows.shape[1])
    variances = np.add.reduceat(rows.var(axis=0), np.cumsum([0, *block_widths[:-1]]))
    return np.repeat(np.where(variances > 0, variances, 1) ** -0.5, block_widths)
