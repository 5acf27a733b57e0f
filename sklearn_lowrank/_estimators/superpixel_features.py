"""The pipeline step that describes superpixels."""

from collections.abc import Sequence

from .._image.record import SuperpixelRecord, check_records
from .._image.region_features import Features, add_features, check_features
from .image_step import ImageTransformer


class SuperpixelFeatures(ImageTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Add ``features``, one row a superpixel, to each record.

    Parameters
    ----------
    features : str, callable or list of those, default="auto"
        - ``"color"``: the mean color, in CIELAB.
        - ``"histogram"``: the square root of a CIELAB histogram, or of a doubled gray one.
        - ``"texture"``: the square root of a histogram of steps between adjacent pixels.
        - ``"bands"``: the mean of every band, divided by one number, their spread.
        - ``"position"``: the centroid.
        - ``"learned"``: the boundary network's embedding, which needs ``gradient="learned"``.
        - ``"dinov2"``: the mean of DINOv2's patch features, which needs the extra ``dinov2``.
        - ``"auto"``: the mix that segmented best, with ``"learned"`` where there is one.
        - A callable takes the image as you passed it, with its channels last, and returns
          (rows, columns, n_features) at any resolution, such as a deep network's patch grid.
          It is averaged over each superpixel and divided by one number, its spread.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_lowrank import AMRSuperpixels, SuperpixelFeatures
    >>> records = AMRSuperpixels().transform([data.chelsea()])
    >>> [record] = SuperpixelFeatures(["color", "position"]).transform(records)
    >>> record.features.shape == (record.n_superpixels, 5)
    True
    """

    def __init__(self, features: Features = "auto") -> None:
        self.features = features

    def transform(self, X: Sequence[SuperpixelRecord]) -> list[SuperpixelRecord]:
        """New records with features, from a list of records."""
        return [add_features(record, self.features) for record in self._validate_input(X)]

    def _validate_input(self, X: object) -> list[SuperpixelRecord]:
        check_features(self.features)
        return check_records(X, self)
