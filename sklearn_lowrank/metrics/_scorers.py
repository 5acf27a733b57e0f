"""Objects for ``scoring=``. On images each is a mean over images; greater is better."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from ._clustering import clustering_accuracy
from ._contingency import Truth
from ._segmentation import probabilistic_rand_index, segmentation_covering, variation_of_information


def compute_mean_score(
    truths: Sequence[ArrayLike],
    predictions: Sequence[ArrayLike],
    *,
    metric: Callable[[Truth, ArrayLike], float],
) -> float:
    """Score the labels of a table's rows, or average over a batch of label maps."""
    if np.ndim(predictions[0]) == 0:
        return metric(truths, np.asarray(predictions))
    if len(truths) != len(predictions):
        raise ValueError(f"y has truths for {len(truths)} images, but X has {len(predictions)}.")
    return float(np.mean(list(map(metric, truths, predictions, strict=True))))


pri_scorer = make_scorer(compute_mean_score, metric=probabilistic_rand_index)
voi_scorer = make_scorer(
    compute_mean_score, metric=variation_of_information, greater_is_better=False
)
covering_scorer = make_scorer(compute_mean_score, metric=segmentation_covering)
clustering_accuracy_scorer = make_scorer(compute_mean_score, metric=clustering_accuracy)
