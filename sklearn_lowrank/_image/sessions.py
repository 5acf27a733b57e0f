"""The onnxruntime sessions of the shipped graphs: opened on first use, and safe across a fork."""

import ctypes
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._utils.threads import get_thread_limit
from .._utils.typing import NumericArray

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

type WeightLoader = Callable[[], dict[str, NumericArray]]

WEIGHTS_DIRECTORY = Path(__file__).with_name("weights")
_MAXIMUM_THREADS = 8  # The layers are too small for more.
_LARGE_INPUT_SIZE = 3 * 512**2

_lock = threading.Lock()
_sessions: dict[tuple[str, int], InferenceSession] = {}
_large_session_keys: set[tuple[str, int]] = set()


def run_graph(
    name: str, inputs: dict[str, NumericArray], load_weights: WeightLoader | None = None
) -> list[NDArray[np.float32]]:
    """Run ``weights/<name>.onnx``. ``load_weights`` supplies weights that the file lacks."""
    key = name, min(get_thread_limit(), _MAXIMUM_THREADS)
    with _lock:
        if key not in _sessions:
            _sessions[key] = _open_session(*key, load_weights() if load_weights else {})
        session = _sessions[key]
        if inputs["image"].size > _LARGE_INPUT_SIZE:
            _large_session_keys.add(key)
    return list(session.run(None, inputs))


def release_large_sessions() -> None:
    """Close the sessions that hold a large image's buffers. The others are slow to reopen."""
    with _lock:
        while _large_session_keys:
            _sessions.pop(_large_session_keys.pop(), None)


def _open_session(
    name: str, thread_count: int, weights: dict[str, NumericArray]
) -> InferenceSession:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Else it reports usage to its makers.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    if values:
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(
        WEIGHTS_DIRECTORY / f"{name}.onnx", options, providers=["CPUExecutionProvider"]
    )


def _abandon_sessions() -> None:
    """Leak inherited sessions: their destructors would wait for threads that a fork omits."""
    global _lock
    _lock = threading.Lock()
    for session in _sessions.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _sessions.clear()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_abandon_sessions)
