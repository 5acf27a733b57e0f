"""Cross-validation for estimators that do not learn from ``y``."""

from collections.abc import Iterator, Sized

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

__all__ = ["NoSplit"]


class NoSplit(BaseCrossValidator):
    """One split that fits on every sample and scores every sample.

    A clusterer never sees the truth, so a search needs no held-out set, and can tune on a
    single image. The best score is still optimistic for new data, as any tuned score is.

    Examples
    --------
    >>> list(NoSplit().split(["a", "b"]))
    [(array([0, 1]), array([0, 1]))]
    """

    def split(
        self, X: Sized, y: object = None, groups: object = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield all the indices of ``X``, as both the training and the test set."""
        n_samples = X.shape[0] if hasattr(X, "shape") else len(X)
        yield np.arange(n_samples), np.arange(n_samples)

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """Return 1."""
        return 1
