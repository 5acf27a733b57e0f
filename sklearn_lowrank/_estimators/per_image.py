"""Any scikit-learn transformer or clusterer, run on each image's superpixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from .._image.record import SuperpixelRecord, check_records
from .._image.solve import clip_cluster_count
from .._utils.threads import map_images
from .._utils.typing import LabelMap
from .image_step import ImageStep


def _require_method[Method](name: str) -> Callable[[Method], Method]:
    """Expose the decorated method only if the wrapped estimator has the method ``name``."""
    decorator = available_if(lambda self: hasattr(self.estimator, name))
    return cast(Callable[[Method], Method], decorator)


class PerImage(ImageStep):
    """Fit a fresh copy of an estimator to each record's features.

    Parameters
    ----------
    estimator : transformer or clusterer
        A transformer's output becomes the records' new features. A clusterer's labels become
        label maps, in which its noise (-1) is one class more.
    n_jobs : int, optional
        How many images to work on at once, through joblib.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_lowrank import AMRSuperpixels, PerImage, SuperpixelFeatures
    >>> kmeans = PerImage(KMeans(3, random_state=0))
    >>> pipe = make_pipeline(AMRSuperpixels(), SuperpixelFeatures("color"), kmeans)
    >>> int(pipe.fit_predict([data.coffee()])[0].max())
    3
    """

    def __init__(self, estimator: BaseEstimator, *, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs

    @_require_method("fit_transform")
    def transform(self, X: Sequence[SuperpixelRecord]) -> list[SuperpixelRecord]:
        """New records with transformed features."""
        return map_images(
            self._transform_record, self._validate_input(X), self.n_jobs, "transforming"
        )

    @_require_method("fit_transform")
    def fit_transform(
        self, X: Sequence[SuperpixelRecord], y: object = None
    ) -> list[SuperpixelRecord]:
        """The same as :meth:`transform`; ``y`` is ignored."""
        return self.transform(X)

    @_require_method("fit_predict")
    def predict(self, X: Sequence[SuperpixelRecord]) -> list[LabelMap]:
        """A label map for each record."""
        return map_images(self._label_record, self._validate_input(X), self.n_jobs, "clustering")

    @_require_method("fit_predict")
    def fit_predict(self, X: Sequence[SuperpixelRecord], y: object = None) -> list[LabelMap]:
        """The same as :meth:`predict`; ``y`` is ignored."""
        return self.predict(X)

    def _validate_input(self, X: object) -> list[SuperpixelRecord]:
        if not (hasattr(self, "transform") or hasattr(self, "predict")):
            raise TypeError(
                f"estimator must be a transformer or a clusterer; got {self.estimator!r}."
            )
        records = check_records(X, self)
        if any(record.features is None for record in records):
            raise ValueError(
                "The records have no features. Put SuperpixelFeatures before PerImage."
            )
        return records

    def _transform_record(self, record: SuperpixelRecord) -> SuperpixelRecord:
        if record.n_superpixels < 2:
            return record
        table = clone(self.estimator).fit_transform(np.array(record.features))
        features = np.asarray(table.toarray() if sparse.issparse(table) else table)
        return replace(
            record,
            features=features,
            feature_blocks={},
            feature_request=None,
            kernels=None,
            nearest_landmark=None,
        )

    def _label_record(self, record: SuperpixelRecord) -> LabelMap:
        requested = getattr(self.estimator, "n_clusters", None) or 1
        if clip_cluster_count(requested, 0, record.n_superpixels) == record.n_superpixels:
            return record.labels
        return record.paint(clone(self.estimator).fit_predict(np.array(record.features)))
