"""Reading a clusterer's solution in one form, for a table or for an image."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.masked_image import ImageLike
from .._image.record import SuperpixelRecord
from .._utils.typing import FloatArray, IndexArray, LabelMap


class Solution(NamedTuple):
    affinity: FloatArray | sparse.sparray
    labels: IndexArray  # Of the affinity's rows.
    kernel_weights: FloatArray
    objective_history: FloatArray


def get_final_step(estimator: BaseEstimator) -> BaseEstimator:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def predict_image(
    estimator: BaseEstimator, image: ImageLike | SuperpixelRecord
) -> tuple[SuperpixelRecord, LabelMap]:
    """Return the record that reaches the final step, and the label map that it predicts."""
    record = image
    for _, step in getattr(estimator, "steps", [])[:-1]:
        if step not in (None, "passthrough"):
            [record] = step.transform([record])
    if not isinstance(record, SuperpixelRecord):
        raise TypeError(
            "image must be an image, if estimator is a pipeline that starts with AMRSuperpixels or "
            "SuperpixelTransformer, or else a SuperpixelRecord. For a table, omit image."
        )
    return record, get_final_step(estimator).predict([record])[0]


def get_solution(estimator: BaseEstimator, image: ImageLike | SuperpixelRecord | None) -> Solution:
    """Return the solution for ``image``, or for the fitted table if ``image`` is None."""
    model = get_final_step(estimator)
    if not hasattr(model, "solve"):
        raise TypeError(
            f"estimator must be FLRSC, WTSPSC or a pipeline that ends in one; got {model!r}."
        )
    if image is None:
        message = "Fit this %(name)s on a table first, or pass the image to solve."
        check_is_fitted(model, "affinity_matrix_", msg=message)
        return Solution(
            model.affinity_matrix_,
            model.node_labels_,
            model.kernel_weights_,
            model.objective_history_,
        )
    record, label_map = predict_image(estimator, image)
    solution = model.solve(record)
    regions = np.zeros(record.n_superpixels + 1, label_map.dtype)
    regions[record.labels] = label_map
    # A landmark may represent several superpixels; it takes the region of the largest.
    order = np.argsort(-record.areas, kind="stable")
    landmarks = solution.hierarchy.record.nearest_landmark[order]
    largest = order[np.unique(landmarks, return_index=True)[1]]
    return Solution(solution.affinity, regions[largest + 1], solution.weights, solution.history)
