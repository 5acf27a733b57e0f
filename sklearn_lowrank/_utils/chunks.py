"""Processing a large image a few rows at a time, so that temporary arrays stay small."""

from collections.abc import Iterator

_CHUNK_PIXELS = 1 << 18


def iter_row_slices(shape: tuple[int, ...]) -> Iterator[slice]:
    """Yield consecutive slices that cover the rows of an image of this shape."""
    height, width = shape[:2]
    step = max(1, _CHUNK_PIXELS // width)
    for top in range(0, height, step):
        yield slice(top, min(top + step, height))
