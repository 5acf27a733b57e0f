"""Running the boundary network."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import ByteImage
from .dinov2 import TOKEN_SIZE, compute_tokens
from .downsampling import downsample_image
from .resolution import OVERVIEW_SIDE, compute_working_shape
from .sessions import run_graph

CELL_SIZE = 4  # Pixels on a side of one cell of the coarse maps.
TILE_SIZE = 1024
TILE_MARGIN = 128
_SIDE_MULTIPLE = 16


class NetworkMaps(NamedTuple):
    """Channels last. Probabilities, except the embedding."""

    fine: NDArray[np.float32]  # A border is exactly here; for microscopy, also foreground, depth.
    nearby: NDArray[np.float32]  # For each cell: a border is within a few pixels.
    embedding: NDArray[np.float32]  # For each cell: close vectors lie in one region.
    moments: NDArray[np.float32]  # Of the encoder's features, for the gate.


def run_network(pixels: ByteImage, name: str) -> NetworkMaps:
    """The maps of the named network. Overlapping tiles bound the memory."""
    rows, columns = pixels.shape[:2]
    if max(rows, columns) <= TILE_SIZE + 2 * TILE_MARGIN:
        return _run_tile(pixels, name)
    cell_sizes, outputs = (1, CELL_SIZE, CELL_SIZE), list[NDArray[np.float32]]()
    tile_moments = []
    for top, left in product(range(0, rows, TILE_SIZE), range(0, columns, TILE_SIZE)):
        top_margin, left_margin = min(top, TILE_MARGIN), min(left, TILE_MARGIN)
        bottom, right = top + TILE_SIZE + TILE_MARGIN, left + TILE_SIZE + TILE_MARGIN
        *tiles, moments = _run_tile(
            pixels[top - top_margin : bottom, left - left_margin : right], name
        )
        tile_moments.append(moments)
        outputs = outputs or [
            np.empty((-(-rows // size), -(-columns // size), tile.shape[2]), np.float32)
            for tile, size in zip(tiles, cell_sizes, strict=True)
        ]
        for output, tile, size in zip(outputs, tiles, cell_sizes, strict=True):
            side = TILE_SIZE // size
            interior = tile[top_margin // size :, left_margin // size :][:side, :side]
            output[top // size :, left // size :][:side, :side] = interior
    return NetworkMaps._make([*outputs, np.mean(tile_moments, axis=0)])


def compute_patch_features(pixels: ByteImage) -> NDArray[np.float32]:
    """The last DINOv2 block's tokens, on a grid that spans the image: (rows, columns, 384)."""
    overview_shape = compute_working_shape((pixels.shape[0], pixels.shape[1]), OVERVIEW_SIDE)
    rows, columns = (-(-side // _SIDE_MULTIPLE) * _SIDE_MULTIPLE for side in overview_shape)
    resized, _ = downsample_image(pixels, None, (rows, columns))
    return compute_tokens(_pad_to_batch(resized))[0, ..., -TOKEN_SIZE:]


def _pad_to_batch(pixels: ByteImage) -> ByteImage:
    """RGB of shape (1, rows, columns, 3), padded at the bottom and right to multiples of 16."""
    rows, columns, channels = pixels.shape
    padding = (0, -rows % _SIDE_MULTIPLE), (0, -columns % _SIDE_MULTIPLE), (0, 0)
    # Repeating the edge would stretch noise into stripes.
    padded = np.pad(pixels, padding, mode="symmetric")
    return np.ascontiguousarray(padded if channels == 3 else np.dstack([padded] * 3))[None]


def _run_tile(pixels: ByteImage, name: str) -> NetworkMaps:
    rows, columns = pixels.shape[:2]
    batch = _pad_to_batch(pixels)
    tokens = {"tokens": compute_tokens(batch)} if name == "dinov2" else {}
    fine, nearby, embedding, moments = run_graph(name, {"image": batch, **tokens})
    cells = slice(-(-rows // CELL_SIZE)), slice(-(-columns // CELL_SIZE))
    return NetworkMaps(
        np.moveaxis(fine[0], 0, 2)[:rows, :columns],
        np.moveaxis(nearby[0], 0, 2)[cells],
        embedding[0][cells],
        moments[0],
    )
