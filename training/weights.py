"""Loading weights into torch, from a checkpoint or from the shipped ONNX files."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from sklearn_lowrank._image.sessions import WEIGHTS_DIRECTORY

from .network import BoundaryNet, build_network


def load_network(name: str, checkpoint: Path | None = None) -> BoundaryNet:
    """Parameters that a checkpoint of another network lacks keep their initial values."""
    network = build_network(name)
    state = torch.load(checkpoint, "cpu") if checkpoint else _read_shipped_state(network, name)
    for key, parameter in network.state_dict().items():
        if key in state:
            parameter[: len(state[key])] = state[key]
    return network


def _read_shipped_state(network: BoundaryNet, name: str) -> dict[str, Tensor]:
    graph = onnx.load(WEIGHTS_DIRECTORY / f"{name}.onnx").graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Cast" and node.input[0] in arrays:
            arrays[node.output[0]] = arrays[node.input[0]]
        elif node.op_type == "QLinearConv":
            _, input_scale, _, weight, weight_scale, *_, bias = node.input
            scales = {
                weight: arrays[weight_scale],
                bias: arrays[weight_scale] * arrays[input_scale],
            }
            for key, scale in scales.items():
                arrays[key.removesuffix("_quantized")] = (arrays[key].T * scale).T
    return {key: torch.tensor(arrays[f"network.{key}"]) for key in network.state_dict()}
