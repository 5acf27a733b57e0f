"""The resolution at which an image is segmented."""

import math

from .._utils.limits import MAX_WORKING_PIXELS

OVERVIEW_SIDE = 512  # The size of the photographs that the networks were trained on.
_OBJECT_DIAMETER = 40  # Objects are not reduced below this; it leaves room for smaller ones.
_MAX_ASPECT_RATIO = 4  # A longer image keeps the pixel count of one with this ratio.
_MIN_SIDE_FRACTION = 1 / 8  # Of max_side. The shorter side is not reduced below it.


def compute_working_shape(shape: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    rows, columns = shape
    scale = 1.0
    if max_side is not None:
        area_scale = max_side / math.sqrt(_MAX_ASPECT_RATIO * rows * columns)
        short_side_scale = _MIN_SIDE_FRACTION * max_side / min(shape)
        scale = min(1, max(max_side / max(shape), area_scale, short_side_scale))
    rows, columns = max(round(rows * scale), 1), max(round(columns * scale), 1)
    if rows * columns > MAX_WORKING_PIXELS:
        raise ValueError(
            f"Working at {rows} x {columns} is past the limit of {MAX_WORKING_PIXELS:,} pixels; "
            "set a smaller max_side."
        )
    return rows, columns


def compute_object_shape(
    shape: tuple[int, int], overview_shape: tuple[int, int], object_diameter: float
) -> tuple[int, int]:
    """The working shape of a micrograph whose objects have this diameter in its overview."""
    scale = overview_shape[0] / shape[0] * max(1, _OBJECT_DIAMETER / object_diameter)
    if scale > 0.7:  # So slight a reduction saves less than placing the boundaries costs.
        scale = 1
    scale = min(scale, math.sqrt(MAX_WORKING_PIXELS / math.prod(shape)))
    return max(int(shape[0] * scale), 1), max(int(shape[1] * scale), 1)
