"""The default pipeline on one image."""

import numpy as np
from numpy.typing import ArrayLike

from .._core.masked_image import ImageLike, as_masked_image
from .._core.solvers.parameters import IMAGE_PRESETS
from .._utils.typing import IndexArray
from .._utils.validation import check_choice, check_number
from .boundary import Gradient
from .markers import check_markers
from .settings import DEFAULTS, MaxSide, SuperpixelSettings
from .solve import check_cut, solve_image
from .superpixels import extract_superpixels


def segment(
    image: ImageLike,
    n_clusters: int | None = None,
    *,
    n_classes: int | None = None,
    markers: ArrayLike | None = None,
    method: str = "flrsc",
    merge_threshold: float | None = None,
    gradient: Gradient = DEFAULTS.gradient,
    min_scale: int = DEFAULTS.min_scale,
    max_scale: int = DEFAULTS.max_scale,
    max_side: MaxSide = DEFAULTS.max_side,
    channel_axis: int | None = None,
) -> IndexArray:
    """Divide an image into its main regions.

    The result is that of a pipeline of :class:`AMRSuperpixels`, :class:`SuperpixelFeatures`,
    :class:`MultiKernelGram` and :class:`FLRSC` or :class:`WTSPSC`.

    Parameters
    ----------
    image : array-like of shape (rows, columns) or (rows, columns, channels), or PIL image
        Of any real type and range: it is read by its own contrast. Three channels are RGB, and
        every band of any other number is used. Without ``channel_axis``, a fourth channel that
        looks like opacity is alpha. Pixels that are NaN, fully transparent or masked by
        ``numpy.ma`` are left out.
    n_clusters : int, optional
        The number of regions. By default the image decides.
    n_classes : int, optional
        Return this many classes in place of regions. A class is one material or tissue, and may
        have many parts. The result is that of ``FLRSC(n_classes, assign_labels="spectral")``.
    markers : array-like of shape (rows, columns), optional
        Strokes or clicks, as integers: 0 is unmarked, and any other value is a label to extend to
        the whole image. Pass at most one of ``n_clusters``, ``n_classes``, ``markers`` and
        ``merge_threshold``.
    method : {"flrsc", "wtspsc"}, default="flrsc"
        The low-rank model that judges which superpixels belong together.
    merge_threshold : float, optional
        A coarseness in place of a count, from 0 (the superpixels) to 1 (one region).
    gradient, min_scale, max_scale, max_side, channel_axis
        As in :class:`AMRSuperpixels`.

    Returns
    -------
    labels : ndarray of shape (rows, columns)
        Connected regions, numbered from 1 in raster order; 0 marks masked pixels. With
        ``markers``, their values: marked pixels keep theirs.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_lowrank import segment
    >>> labels = segment(data.coffee(), n_clusters=6)
    >>> labels.shape, int(labels.max())
    ((400, 600), 6)
    """
    # The functions under the estimators, because importing scikit-learn would double a first call.
    check_choice(method, "method", IMAGE_PRESETS)
    check_cut(n_clusters, merge_threshold, "merge_threshold")
    options = {"n_clusters": n_clusters, "merge_threshold": merge_threshold}
    options |= {"n_classes": n_classes, "markers": None if markers is None else 1}
    if len(given := [name for name, value in options.items() if value is not None]) > 1:
        raise ValueError(f"{' and '.join(given)} exclude each other; pass only one.")
    if n_classes is not None:
        check_number(n_classes, "n_classes", 1, integer=True)
    settings = SuperpixelSettings(min_scale, max_scale, gradient, max_side).check()
    masked_image = as_masked_image(image, channel_axis)
    if markers is not None:
        check_markers(markers, masked_image)  # Before the solve, which may take seconds.
    solution = solve_image(extract_superpixels(masked_image, settings), IMAGE_PRESETS[method])
    if markers is not None:
        return solution.propagate_markers(markers)
    if n_classes is not None:
        from .classes import compute_class_map  # It imports SciPy's sparse and cluster packages.

        seed = np.random.RandomState(0).randint(2**31 - 1)  # That of the estimators' default.
        return compute_class_map(solution, n_classes, IMAGE_PRESETS[method], seed, rank=False)
    return solution.cut(n_clusters, merge_threshold)
