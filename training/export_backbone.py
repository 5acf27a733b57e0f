"""Write the ONNX graph of DINOv2-small, without weights, and transformers' output to test it by.

python -m training.export_backbone
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from skimage import data

from sklearn_lowrank._image.dinov2 import TOKEN_SIZE, convert_weights, find_weights_file
from sklearn_lowrank._image.sessions import WEIGHTS_DIRECTORY

from .backbone import BLOCKS, CELL_SIZE, PATCH_SIZE, Backbone

REFERENCE_PATH = Path(__file__).parents[1] / "tests" / "images" / "transformers_output.npz"
HEAD_COUNT = 6
CONTRIB = "com.microsoft"


class GraphBuilder:
    def __init__(self) -> None:
        self.weights = convert_weights(find_weights_file())
        self.nodes: list[onnx.NodeProto] = []
        self.initializers = [self._declare_external(*item) for item in self.weights.items()]

    @staticmethod
    def _declare_external(name: str, array: np.ndarray) -> TensorProto:
        """The library supplies its value when it opens the graph."""
        return TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
            external_data=[onnx.StringStringEntryProto(key="location", value="external")],
        )

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        """Return the name of the node's output. An array becomes a constant input."""
        output, names = f"{operator}{len(self.nodes)}", []
        for index, value in enumerate(inputs):
            if isinstance(value, np.ndarray):
                self.initializers.append(numpy_helper.from_array(value, f"{output}.{index}"))
            names.append(value if isinstance(value, str) else f"{output}.{index}")
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_linear(self, x: str, name: str) -> str:
        weight, scales, bias = (f"{name}.{part}" for part in ("weight", "scales", "bias"))
        if scales not in self.weights:
            return self.add_node("Add", self.add_node("MatMul", x, weight), bias)
        return self.add_node("DynamicQuantizeMatMul", x, weight, scales, "", bias, domain=CONTRIB)

    def add_positions(self, x: str) -> str:
        """Add the bicubic position embedding. Resize on its 384 channels would take 45 ms."""
        identity = np.eye(self.weights["positions"].shape[-1], dtype=np.float32)
        matrices = []
        for axis in (2, 3):
            length = self.add_node("Shape", x, start=axis, end=axis + 1)
            size = self.add_node("Concat", length, np.array([len(identity)]), axis=0)
            matrices.append(self.add_node("Resize", identity, "", "", size, mode="cubic"))
        positions = self.add_node("MatMul", "positions", self.add_node("Transpose", matrices[1]))
        return self.add_node("Add", x, self.add_node("MatMul", matrices[0], positions))

    def add_layer_norm(self, x: str, name: str) -> str:
        return self.add_node(
            "LayerNormalization", x, f"{name}.weight", f"{name}.bias", epsilon=1e-6
        )

    def add_block(self, x: str, name: str) -> str:
        normalized = self.add_layer_norm(x, f"{name}.norm1")
        projections = [
            self.add_linear(normalized, f"{name}.attention.attention.{part}")
            for part in ("query", "key", "value")
        ]
        y = self.add_node("MultiHeadAttention", *projections, domain=CONTRIB, num_heads=HEAD_COUNT)
        y = self.add_linear(y, f"{name}.attention.output.dense")
        x = self.add_node("Add", x, self.add_node("Mul", y, f"{name}.layer_scale1.lambda1"))
        y = self.add_linear(self.add_layer_norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        y = self.add_linear(self.add_node("Gelu", y), f"{name}.mlp.fc2")
        return self.add_node("Add", x, self.add_node("Mul", y, f"{name}.layer_scale2.lambda1"))


def build_model(backbone: Backbone) -> onnx.ModelProto:
    builder = GraphBuilder()
    add = builder.add_node
    grid = add("Div", add("Shape", "image", start=1, end=3), np.array([CELL_SIZE]))
    x = add("Cast", add("Transpose", "image", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    size = add("Mul", grid, np.array([PATCH_SIZE]))
    x = add("Resize", x, "", "", add("Concat", np.array([1, 3]), size, axis=0), mode="linear")
    x = add("Div", add("Sub", x, 255 * backbone.mean.numpy()), 255 * backbone.deviation.numpy())
    projection = "embeddings.patch_embeddings.projection"
    x = add("Conv", x, f"{projection}.weight", f"{projection}.bias", strides=[PATCH_SIZE] * 2)
    x = builder.add_positions(x)
    x = add("Transpose", add("Reshape", x, np.array([1, TOKEN_SIZE, -1])), perm=[0, 2, 1])
    x, outputs = add("Concat", "class_token", x, axis=1), []
    for block in range(max(BLOCKS)):
        x = builder.add_block(x, f"encoder.layer.{block}")
        if block + 1 in BLOCKS:
            outputs.append(builder.add_layer_norm(x, "layernorm"))
    x = add("Slice", add("Concat", *outputs, axis=2), *np.array([[1], [2**31], [1]]))
    x = add("Reshape", x, add("Concat", np.array([1]), grid, np.array([-1]), axis=0))
    graph = helper.make_graph(
        builder.nodes,
        "dinov2-small",
        [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, "rows", "columns", 3])],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)],
        builder.initializers,
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def main() -> None:
    backbone = Backbone()
    model = build_model(backbone)
    (WEIGHTS_DIRECTORY / "backbone.onnx").write_bytes(model.SerializeToString())
    image = torch.tensor(data.astronaut()[64:160, 160:288]).permute(2, 0, 1)[None] / 255
    np.savez_compressed(REFERENCE_PATH, tokens=backbone(image)[0].permute(1, 2, 0).half())


if __name__ == "__main__":
    main()
