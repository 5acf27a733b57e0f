"""The validated parameters of superpixel extraction."""

from typing import Literal, NamedTuple, Self

import numpy as np

from .._utils.validation import check_choice, check_number
from ..morphology._adaptive import check_scales
from .boundary import Gradient
from .choices import GRADIENTS

type MaxSide = int | Literal["auto"] | None


class SuperpixelSettings(NamedTuple):
    """The parameters of `AMRSuperpixels`, and their defaults."""

    min_scale: int = 1
    max_scale: int = 4
    gradient: Gradient = "learned"
    max_side: MaxSide = "auto"
    denoise: bool = True
    diffusion: int = 0
    n_segments: int | None = None

    def check(self) -> Self:
        check_scales(self.min_scale, self.max_scale)
        if not callable(self.gradient):
            check_choice(self.gradient, "gradient", GRADIENTS, " or a callable")
        if isinstance(self.max_side, str):
            check_choice(self.max_side, "max_side", ["auto"], ", None or an integer")
        elif self.max_side is not None:
            check_number(self.max_side, "max_side", 1, integer=True)
        if not isinstance(self.denoise, bool | np.bool_):
            raise TypeError(f"denoise must be True or False; got {self.denoise!r}.")
        check_number(self.diffusion, "diffusion", 0, integer=True)
        if self.n_segments is not None:
            check_number(self.n_segments, "n_segments", 1, integer=True)
        return self


DEFAULTS = SuperpixelSettings()
