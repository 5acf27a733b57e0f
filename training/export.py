"""Write a checkpoint as the ONNX file that the package ships, and torch's output to test it by.

python -m training.export photo photo.pt
"""

import argparse
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from skimage import data
from torch import Tensor, nn

from sklearn_lowrank._image.sessions import WEIGHTS_DIRECTORY

from .augmentation import degrade_photos
from .backbone import Backbone
from .network import INPUT_OFFSET, Prediction
from .sources import MicrographSource, PhotoSource
from .weights import load_network

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "tests" / "images" / "torch_output"
QUANTIZED_NETWORKS = ("photo", "microscopy")
CALIBRATION_BATCH_COUNT = 12


class ShippedNetwork(nn.Module):
    """Probabilities in place of logits; the tokens and the embedding have channels last."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, centered: Tensor, tokens: Tensor | None = None) -> tuple[Tensor, ...]:
        if tokens is not None:
            tokens = tokens.permute(0, 3, 1, 2)
        fine, nearby, embedding, moments = self.network(centered, tokens)
        return fine.sigmoid(), nearby.sigmoid(), embedding.permute(0, 2, 3, 1), moments


class CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, name: str) -> None:
        self.batches = self._generate_batches(name)

    @staticmethod
    def _generate_batches(name: str) -> Iterator[Tensor]:
        source = MicrographSource(48) if name == "microscopy" else PhotoSource()
        for _ in range(CALIBRATION_BATCH_COUNT):
            if isinstance(source, MicrographSource):
                yield source.sample_batch(8, 256).images
            else:
                yield degrade_photos(source.sample_batch(8, 336, 1).images, 1)

    def get_next(self) -> dict[str, np.ndarray] | None:
        images = next(self.batches, None)
        return None if images is None else {"centered": (images - INPUT_OFFSET).numpy()}


def find_coarse_head_nodes(graph: onnx.GraphProto) -> list[str]:
    """They stay float: on one 8-bit grid with the nearby logits, the embedding is 12% wrong."""
    names, outputs = [], set()
    for node in graph.node:
        if node.name.startswith(("/network/coarse", "/network/context")) or outputs & {*node.input}:
            names.append(node.name)
            outputs.update(node.output)
    return names


def quantize_model(model: onnx.ModelProto, name: str) -> onnx.ModelProto:
    """Static int8, with 7-bit weights because larger ones saturate AVX2's 16-bit sums."""
    pixel_grid = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(128, np.uint8)}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "quantized.onnx")
        quantization.quantize_static(
            model,
            path,
            CalibrationReader(name),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "Slice"],
            nodes_to_exclude=find_coarse_head_nodes(model.graph),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={
                "CalibMovingAverage": True,
                "TensorQuantOverrides": {"centered": [pixel_grid]},
            },
        )
        return onnx.load(path)


def store_as_float16(graph: onnx.GraphProto) -> None:
    """Halve the file. The runtime widens the weights once, as it loads them."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name = tensor.name
            halves = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, f"{name}_half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)


def accept_pixels(graph: onnx.GraphProto) -> None:
    """Replace the float input by the 8-bit image with its channels last."""
    graph.initializer.append(numpy_helper.from_array(np.float32(1 / 255), "pixel_scale"))
    graph.initializer.append(numpy_helper.from_array(np.uint8(128), "pixel_zero"))
    inputs = ["planes", "pixel_scale", "pixel_zero"]
    graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, ["centered"]))
    graph.node.insert(0, helper.make_node("Transpose", ["image"], ["planes"], perm=[0, 3, 1, 2]))
    shape = [1, "rows", "columns", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
    del graph.value_info[:]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["photo", "dinov2", "microscopy"])
    parser.add_argument("checkpoint", type=Path)
    options = parser.parse_args()
    name = options.network
    torch.manual_seed(0)
    shipped = ShippedNetwork(load_network(name, options.checkpoint)).eval()
    pixels = data.coins()[..., None].repeat(3, 2) if name == "microscopy" else data.astronaut()
    image = torch.tensor(pixels[64:160, 160:288]).permute(2, 0, 1)[None] / 255
    inputs = {"centered": image - INPUT_OFFSET}
    axes = {"centered": {0: "count", 2: "rows", 3: "columns"}}
    if name == "dinov2":
        inputs["tokens"] = Backbone()(image).permute(0, 2, 3, 1)
        axes["tokens"] = {1: "token_rows", 2: "token_columns"}
    output_names = list(Prediction._fields)

    buffer = io.BytesIO()
    torch.onnx.export(
        shipped,
        tuple(inputs.values()),
        buffer,
        input_names=list(inputs),
        output_names=output_names,
        dynamic_axes=axes,
        opset_version=20,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    if name in QUANTIZED_NETWORKS:
        model = quantize_model(model, name)
    else:
        store_as_float16(model.graph)
    accept_pixels(model.graph)
    onnx.save(model, WEIGHTS_DIRECTORY / f"{name}.onnx")

    outputs = zip(output_names, shipped(*inputs.values()), strict=True)
    REFERENCE_DIRECTORY.mkdir(exist_ok=True)
    np.savez_compressed(REFERENCE_DIRECTORY / name, **{key: x[0].half() for key, x in outputs})


if __name__ == "__main__":
    main()
