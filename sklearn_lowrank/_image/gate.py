"""The gate: whether an image is a micrograph, and how large its objects are."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .sessions import WEIGHTS_DIRECTORY

WEIGHTS_PATH = WEIGHTS_DIRECTORY / "gate.npz"
# The gate trains on equal classes, but photographs are more common. The threshold rises with the
# object diameter, because the photo weights also find large objects.
_DIAMETERS, _LOGIT_THRESHOLDS = (24, 48), (3.0, 6.0)


class GateDecision(NamedTuple):
    microscopy_logit: float
    object_diameter: float  # In pixels of the gate's input. Meaningless for a photograph.

    @property
    def is_microscopy(self) -> bool:
        threshold = np.interp(self.object_diameter, _DIAMETERS, _LOGIT_THRESHOLDS)
        return bool(self.microscopy_logit > threshold)


def run_gate(moments: NDArray[np.float32]) -> GateDecision:
    """Classify an image by the photo network's feature moments on its overview."""
    weights = _load_weights()
    hidden = weights["hidden_weight"] @ transform_moments(moments) + weights["hidden_bias"]
    logit, log_diameter = weights["output_weight"] @ hidden.clip(0) + weights["output_bias"]
    return GateDecision(float(logit), float(2**log_diameter))


def transform_moments(moments: NDArray[np.float32]) -> NDArray[np.float32]:
    """Compress the moments, whose sizes span orders of magnitude."""
    return np.log(moments + np.float32(0.003))


@cache
def _load_weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS_PATH) as archive:
        return dict(archive)
