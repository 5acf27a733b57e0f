"""What the pipeline steps on images have in common."""

from collections.abc import Sequence
from typing import Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags


class ImageStep(BaseEstimator):
    """A step whose samples are images or their records, and that learns nothing across them."""

    def fit(self, X: object, y: object = None) -> Self:
        """Check the parameters and ``X``. There is nothing to learn; ``y`` is ignored."""
        self._validate_input(X)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept the call from a pipeline. The output is never a table, so nothing changes."""
        return self

    def _validate_input(self, X: object) -> Sequence[object]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags


class ImageTransformer(TransformerMixin, ImageStep, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """An image step that returns records."""

    set_output = ImageStep.set_output  # The mixin's would take precedence, and needs column names.
