"""The back end of FLRSC and WTSPSC for a batch of superpixel records."""

from collections.abc import Sequence
from functools import partial

from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from .._core.solvers.parameters import IMAGE_PRESETS
from .._image.classes import compute_class_map
from .._image.record import SuperpixelRecord
from .._image.solve import ImageSolution, check_cut, solve_image
from .._utils.threads import map_images
from .._utils.typing import LabelMap
from ..metrics._scorers import compute_mean_score
from ..metrics._segmentation import segmentation_covering
from .backend import Backend, ClustererParameters

_TABLE_ONLY_DEFAULTS = {
    "views": None,
    "representation": "auto",
    "preprocess": "auto",
    "n_links": "auto",
    "n_landmarks": "auto",
}


class ImageBackend(Backend):
    """Solves each image independently, so `fit` learns nothing."""

    def __init__(self, estimator: ClustererParameters, records: Sequence[SuperpixelRecord]) -> None:
        super().__init__(estimator, IMAGE_PRESETS)
        self.records = records
        check_cut(estimator.n_clusters, estimator.merge_threshold, "merge_threshold")
        for name, default in _TABLE_ONLY_DEFAULTS.items():
            value = getattr(estimator, name)
            if not isinstance(value, type(default)) or value != default:
                raise ValueError(
                    f"{name}={value!r} applies to tables only, but the input is superpixel "
                    f"records. Leave {name} at {default!r}."
                )

    def fit(self, partial_labels: ArrayLike | None) -> None:
        if partial_labels is not None:
            raise ValueError("partial_labels applies to tables only. For images, use markers.")
        self.estimator.n_images_ = len(self.records)  # Marks a pipeline that ends here as fitted.

    def fit_predict(self, partial_labels: ArrayLike | None) -> list[LabelMap]:
        self.fit(partial_labels)
        return self.predict()

    def predict(self) -> list[LabelMap]:
        # One seed for all, so that an image's labels do not depend on its index in the batch.
        seed = check_random_state(self.estimator.random_state).randint(2**31 - 1)
        label_record = partial(self._label_record, seed=seed)
        return map_images(label_record, self.records, self.estimator.n_jobs, "solving")

    def score(self, truths: Sequence[ArrayLike] | None) -> float:
        if truths is None:
            raise ValueError("To score images, pass their true segmentations as y.")
        return compute_mean_score(truths, self.predict(), metric=segmentation_covering)

    def solve(self, record: SuperpixelRecord) -> ImageSolution:
        solution = solve_image(record, self.solver, self.estimator.kernel)
        self.warn_if_unconverged(solution.converged, solution.n_iter)
        return solution

    def _label_record(self, record: SuperpixelRecord, seed: int) -> LabelMap:
        estimator, solution = self.estimator, self.solve(record)
        if estimator.assign_labels in ("auto", "merge"):
            return solution.cut(estimator.n_clusters, estimator.merge_threshold)
        rank = estimator.assign_labels == "rank"
        return compute_class_map(solution, estimator.n_clusters, self.solver, seed, rank=rank)
