"""Synthetic scenes with a known truth, for measuring robustness to noise."""

from collections.abc import Callable
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray
from skimage.util import random_noise
from sklearn.utils import check_random_state, check_scalar

from .._utils.typing import LabelMap, Mask, RandomStateLike

type Grid = NDArray[np.float64]
type Shapes = list[tuple[int, Mask]]


def make_noisy_scene(
    scene: int = 0,
    *,
    gaussian: float = 0.0,
    salt_pepper: float = 0.0,
    size: int = 256,
    random_state: RandomStateLike = None,
) -> tuple[NDArray[np.float64], LabelMap]:
    """Draw a scene in four flat colors, and add noise.

    Each scene has curves, corners, a bar 12 pixels wide at the default size, and a class in
    several parts.

    Parameters
    ----------
    scene : {0, 1, 2}, default=0
        Shapes on a background; a landscape; or a ring across two halves.
    gaussian : float, default=0.0
        Variance of the Gaussian noise, on a scale of 0 to 1. The result is clipped.
    salt_pepper : float, default=0.0
        Fraction of the values, channel by channel, that are then set to 0 or 1.
    size : int, default=256
        Height and width. The shapes scale with it.
    random_state : int, RandomState instance or None, default=None
        Seeds the noise.

    Returns
    -------
    image : ndarray of shape (size, size, 3)
        RGB, from 0 to 1.
    truth : ndarray of shape (size, size)
        The classes, 1 to 4.

    Examples
    --------
    >>> image, truth = make_noisy_scene(1, gaussian=0.1, random_state=0)
    >>> image.shape, np.unique(truth).tolist()
    ((256, 256, 3), [1, 2, 3, 4])
    """
    check_scalar(scene, "scene", Integral, min_val=0, max_val=len(_SCENES) - 1)
    check_scalar(gaussian, "gaussian", Real, min_val=0)
    check_scalar(salt_pepper, "salt_pepper", Real, min_val=0, max_val=1)
    check_scalar(size, "size", Integral, min_val=16)
    draw_scene, colors = _SCENES[scene]
    centers = (np.arange(size) + 0.5) * 256 / size
    truth = np.ones((size, size), np.int32)
    for label, inside in draw_scene(*np.meshgrid(centers, centers)):
        truth[inside] = label
    image = np.array(colors)[truth - 1]
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    if gaussian:
        image = random_noise(image, "gaussian", rng=rng, var=gaussian)
    if salt_pepper:
        image = random_noise(image, "s&p", rng=rng, amount=salt_pepper)
    return image, truth


def _draw_shapes(x: Grid, y: Grid) -> Shapes:
    return [
        (2, np.hypot(x - 72, y - 70) < 50),
        (3, (abs(x - 190) < 42) & (abs(y - 70) < 46)),
        (4, (y < 236) & (y - 160 > 1.1 * abs(x - 88))),
        (3, (abs(x - 128) < 104) & (abs(y - 142) < 6)),
        (2, np.hypot((x - 202) / 32, (y - 204) / 38) < 1),
    ]


def _draw_landscape(x: Grid, y: Grid) -> Shapes:
    return [
        (2, np.hypot(x - 196, y - 52) < 34),
        (3, y > 140 + 18 * np.sin(x / 26)),
        (4, (abs(x - 76) < 38) & (abs(y - 140) < 44)),
        (4, (y < 98) & (y - 50 > 0.9 * abs(x - 76))),
        (2, (abs(x - 128) < 100) & (abs(y - 222) < 6)),
    ]


def _draw_ring(x: Grid, y: Grid) -> Shapes:
    radius = np.hypot(x - 112, y - 104)
    return [
        (2, x > 128 + 0.25 * (y - 128)),
        (3, radius < 80),
        (4, radius < 46),
        (4, abs(x - 176) + abs(y - 214) < 34),
        (3, (abs(x - 230) < 6) & (abs(y - 128) < 100)),
    ]


_SCENES: list[tuple[Callable[[Grid, Grid], Shapes], list[tuple[float, float, float]]]] = [
    (_draw_shapes, [(0.2, 0.3, 0.75), (0.85, 0.2, 0.2), (0.2, 0.75, 0.25), (0.9, 0.85, 0.2)]),
    (_draw_landscape, [(0.45, 0.7, 0.95), (0.95, 0.85, 0.2), (0.15, 0.55, 0.2), (0.75, 0.2, 0.2)]),
    (_draw_ring, [(0.85, 0.85, 0.8), (0.2, 0.2, 0.3), (0.9, 0.45, 0.1), (0.1, 0.65, 0.7)]),
]
