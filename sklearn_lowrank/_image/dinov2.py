"""The DINOv2 backbone: its published weights, in a graph that onnxruntime runs."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._io.extras import import_extra
from .._utils.typing import ByteImage, NumericArray
from .sessions import run_graph

MODEL_NAME = "facebook/dinov2-small"
DIRECTORY_VARIABLE = "SKLEARN_LOWRANK_DINOV2"
TOKEN_SIZE = 384
_FILE_NAME = "model.safetensors"
_POSITIONS_SHAPE = (1, 1370, TOKEN_SIZE)
_FLOAT_BLOCKS = ("encoder.layer.0.", "encoder.layer.1.")  # Their activations have outliers.
_MAXIMUM_WEIGHT = 64  # Larger int8 weights saturate AVX2's 16-bit sums.


def compute_tokens(batch: ByteImage) -> NDArray[np.float32]:
    """The patch tokens of blocks 5, 9 and 12, of shape (1, rows / 16, columns / 16, 1152).

    ``batch`` has the shape (1, rows, columns, 3), and its sides are multiples of 16.
    """
    return run_graph("backbone", {"image": batch}, lambda: convert_weights(find_weights_file()))[0]


def find_weights_file() -> Path:
    """The file in the user's directory, else in the hub's cache, else freshly downloaded."""
    for module in ("huggingface_hub", "safetensors"):
        import_extra(module, "dinov2", "the DINOv2 backbone")
    if directory := os.environ.get(DIRECTORY_VARIABLE):
        path = Path(directory, _FILE_NAME).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f"{DIRECTORY_VARIABLE}={directory} must name a directory that holds "
                f"{_FILE_NAME} from {MODEL_NAME}."
            )
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(MODEL_NAME, _FILE_NAME), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(MODEL_NAME, _FILE_NAME))
    except Exception as error:  # The hub client also lets its HTTP library's errors through.
        raise OSError(
            f"Could not download {_FILE_NAME} of {MODEL_NAME} (88 MB) from huggingface.co. Check "
            f"the connection, or set {DIRECTORY_VARIABLE} to a directory that holds the file. "
            f"The cause: {error}"
        ) from error


def convert_weights(path: Path) -> dict[str, NumericArray]:
    """The initializers of ``backbone.onnx``. Most linear layers become int8."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        published = load_file(path)
    except SafetensorError as error:
        raise OSError(f"{path} is damaged; delete it and download it again: {error}") from error
    positions = published.pop("embeddings.position_embeddings", np.empty(0))
    if positions.shape != _POSITIONS_SHAPE:
        raise OSError(f"{path} does not hold the weights of {MODEL_NAME}.")
    published.pop("embeddings.mask_token", None)
    side = math.isqrt(positions.shape[1])
    published["class_token"] = published.pop("embeddings.cls_token") + positions[:, :1]
    published["positions"] = positions[0, 1:].T.reshape(1, TOKEN_SIZE, side, side)

    weights: dict[str, NumericArray] = {}
    for name, array in published.items():
        if array.ndim == 2:
            array = array.T
        weights[name] = array = np.ascontiguousarray(array, dtype=np.float32)
        if array.ndim == 2 and not name.startswith(_FLOAT_BLOCKS):
            scales = np.maximum(np.abs(array).max(axis=0), 1e-12) / _MAXIMUM_WEIGHT
            weights[name] = np.rint(array / scales).astype(np.int8)
            weights[name.replace(".weight", ".scales")] = scales
    return weights
