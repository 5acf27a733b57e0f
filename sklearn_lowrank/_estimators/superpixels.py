"""The pipeline steps that turn images into records."""

from collections.abc import Collection, Iterable, Sized
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
from PIL import Image
from sklearn.utils import check_scalar

from .._core.masked_image import (
    ImageLike,
    MaskedImage,
    as_masked_image,
    check_image_array,
    is_channels_last,
)
from .._image import cache
from .._image.boundary import Gradient
from .._image.record import SuperpixelRecord
from .._image.settings import DEFAULTS, MaxSide, SuperpixelSettings
from .._image.superpixel_count import warn_if_count_differs
from .._image.superpixels import ImageFunction, extract_superpixels
from .._utils.threads import map_images
from .image_step import ImageTransformer

_MIN_STACK_WIDTH = (
    33  # A 3-D array with a shorter last axis is one image, not a stack of gray ones.
)


class _SuperpixelStep(ImageTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    channel_axis: int | None
    n_jobs: int | None

    def transform(self, X: Collection[ImageLike]) -> list[SuperpixelRecord]:
        """Find each image's superpixels.

        Parameters
        ----------
        X : sequence of images
            Of any sizes, each as :func:`~sklearn_lowrank.segment` takes it.

        Returns
        -------
        list of SuperpixelRecord
        """
        images = self._validate_input(X)
        extract = partial(
            _extract_cached,
            channel_axis=self.channel_axis,
            settings=self._get_settings(),
            func=getattr(self, "func", None),
            batch_size=len(images),
        )
        cache.start_batch()
        # The threads of a search pass the same images. Each skips those that another is working on,
        # so that they share the work, and collects them afterward.
        records = map_images(partial(extract, wait=False), images, self.n_jobs, "superpixels")
        return [record or extract(image) for record, image in zip(records, images, strict=True)]  # type: ignore[misc]

    def fit_transform(self, X: Collection[ImageLike], y: object = None) -> list[SuperpixelRecord]:
        """The same as :meth:`transform`; ``y`` is ignored."""
        return self.transform(X)

    def _get_settings(self) -> SuperpixelSettings:
        values = {name: getattr(self, name) for name in DEFAULTS._fields if hasattr(self, name)}
        return SuperpixelSettings(**values).check()

    def _validate_input(self, X: object) -> list[ImageLike]:
        self._get_settings()
        if self.n_jobs is not None:
            check_scalar(self.n_jobs, "n_jobs", Integral)
        images = list(check_image_batch(X))
        for index, image in enumerate(images):
            try:
                if not isinstance(image, MaskedImage | Image.Image):
                    check_image_array(image, self.channel_axis)
            except (TypeError, ValueError) as error:
                raise type(error)(f"X[{index}]: {error}") from None
        return images


def check_image_batch(X: object) -> Iterable[ImageLike]:
    if not (isinstance(X, Iterable) and isinstance(X, Sized)) or _is_single_image(X):
        raise ValueError(
            "X must be a sequence of images. Wrap a single image in a list, or call segment."
        )
    if len(X) == 0:
        raise ValueError("X holds no images.")
    return X


def _is_single_image(X: object) -> bool:
    if not isinstance(X, np.ndarray) or X.dtype == object:
        return False
    return X.ndim < 3 or (X.ndim == 3 and is_channels_last(X.shape, _MIN_STACK_WIDTH - 1))


def _extract_cached(
    image_like: ImageLike,
    channel_axis: int | None,
    settings: SuperpixelSettings,
    func: ImageFunction | None,
    batch_size: int,
    wait: bool = True,
) -> SuperpixelRecord | None:
    """Return None if another thread is computing this record and ``wait`` is false."""
    image = as_masked_image(image_like, channel_axis)
    key = cache.extend_cache_key(cache.compute_image_key(image), *settings, func)
    if not wait and cache.is_being_computed(key):
        return None

    def extract_without_image() -> SuperpixelRecord:
        # The cache must not hold the caller's array, which the caller may change or free.
        record = extract_superpixels(image, settings, func)
        is_custom = func is not None or settings.n_segments is not None
        record = replace(record, image=np.empty((0, 0)), has_custom_superpixels=is_custom)
        if key is not None:
            cache.reserve_batch(record, batch_size)
        return record

    record = cache.get_or_compute(key, extract_without_image)
    if settings.n_segments is not None:
        warn_if_count_differs(record.n_superpixels, settings.n_segments)
    return cache.set_record_key(replace(record, image=image.to_array(), feature_blocks={}), key)


class AMRSuperpixels(_SuperpixelStep):
    """Superpixels from a watershed seeded by adaptive morphological reconstruction (AMR).

    Parameters
    ----------
    min_scale, max_scale : int, default=1, 4
        The smallest and the largest disk radius of AMR, in working pixels. A larger
        ``max_scale`` gives fewer superpixels; lower it for small or faint objects.
    n_segments : int, optional
        Exactly this many superpixels of similar size, as from :func:`compute_superpixels`. The
        two scales are then unused. By default AMR decides the count.
    gradient : {"learned", "dinov2", "photo", "microscopy", "sobel"} or callable, default="learned"
        The boundary map.

        - ``"learned"``: the shipped network, with the weights for photographs or those for
          microscopy, whichever suit the image. The record's ``network`` tells which.
        - ``"dinov2"``: slower and more accurate on photographs, where the network also reads
          DINOv2's features. It needs the extra ``dinov2``.
        - ``"photo"``, ``"microscopy"``: those weights, whatever the image.
        - ``"sobel"``: no trained weights.
        - A callable takes the working image, floats in [0, 1] of shape (rows, columns) or
          (rows, columns, 3), and returns a map of that height and width, high on boundaries.
    max_side : int, "auto" or None, default="auto"
        A larger image is segmented with its longer side reduced to this; the boundaries are then
        placed on its full-resolution edges. An image more than four times as long as wide keeps
        the pixel count of one with that ratio. None works at native resolution. ``"auto"`` is 512,
        or as much more as the objects in a micrograph need.
    channel_axis : int, optional
        The axis of a 3-D image that holds channels. All of them are then data, never alpha. By
        default it is the last axis, if that has at most eight channels.
    denoise : bool, default=True
        Estimate the noise and filter to match. A clean image is left as it is.
    diffusion : int, default=0
        Steps of the FLRSC paper's anisotropic (Perona-Malik) diffusion, before the boundary map.
    n_jobs : int, optional
        How many images to work on at once, through joblib; -1 uses every core.

    See Also
    --------
    SuperpixelTransformer : The same records from another superpixel function.
    sklearn_lowrank.morphology.adaptive_reconstruction : AMR alone.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_lowrank import AMRSuperpixels
    >>> [record] = AMRSuperpixels().transform([data.coins()])
    >>> record.labels.shape
    (303, 384)
    """

    def __init__(
        self,
        min_scale: int = DEFAULTS.min_scale,
        max_scale: int = DEFAULTS.max_scale,
        *,
        n_segments: int | None = None,
        gradient: Gradient = DEFAULTS.gradient,
        max_side: MaxSide = DEFAULTS.max_side,
        channel_axis: int | None = None,
        denoise: bool = DEFAULTS.denoise,
        diffusion: int = DEFAULTS.diffusion,
        n_jobs: int | None = None,
    ) -> None:
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.n_segments = n_segments
        self.gradient = gradient
        self.max_side = max_side
        self.channel_axis = channel_axis
        self.denoise = denoise
        self.diffusion = diffusion
        self.n_jobs = n_jobs


class SuperpixelTransformer(_SuperpixelStep):
    """Records from any superpixel function, such as :func:`skimage.segmentation.slic`.

    Parameters
    ----------
    func : callable
        Takes one image as you passed it, with its channels last, and returns integer labels of
        its height and width. A label in several pieces becomes several superpixels.
    gradient : {"learned", "dinov2", "photo", "microscopy", "sobel"} or callable, default="learned"
        The boundary map that gives the boundaries their strengths.
    max_side : int, "auto" or None, default="auto"
        The working resolution of the boundary map and the features.
    channel_axis, n_jobs : int, optional
        As in :class:`AMRSuperpixels`.

    Examples
    --------
    >>> from skimage import data, segmentation
    >>> from sklearn_lowrank import SuperpixelTransformer
    >>> [record] = SuperpixelTransformer(segmentation.slic).transform([data.chelsea()])
    >>> record.labels.shape
    (300, 451)
    """

    def __init__(
        self,
        func: ImageFunction,
        *,
        gradient: Gradient = DEFAULTS.gradient,
        max_side: MaxSide = DEFAULTS.max_side,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.func = func
        self.gradient = gradient
        self.max_side = max_side
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def _validate_input(self, X: object) -> list[ImageLike]:
        if not callable(self.func):
            raise TypeError(f"func must be callable; got {self.func!r}.")
        return super()._validate_input(X)
