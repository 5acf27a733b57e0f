"""Sizes past which input is refused, before any memory is taken for it."""

MAX_PIXELS = 500_000_000
"""The largest image: above the 400 megapixels that pixel-shifting cameras write."""

MAX_WORKING_PIXELS = 100_000_000
"""The largest working resolution, which only ``max_side`` can raise this far."""
