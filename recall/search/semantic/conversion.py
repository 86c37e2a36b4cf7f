"""Writes a BERT encoder's weights as an 8-bit ONNX graph, with no torch.

The graph is made of onnxruntime's fused operators, so nothing is left to optimise when it loads. It takes one text at a
time, so it needs no padding and no mask. Its weights lie in a file beside it, which is mapped and not read: of the
vocabulary's table, most of a multilingual model, a query touches a few rows.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"
_WORDS = "embeddings.word_embeddings.weight"
_MATRIX_LEVELS = 63
"""Seven bits: processors without VNNI add products in 16 bits, which eight would overflow."""


def knows(architecture: dict[str, Any]) -> bool:
    return (
        architecture.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and architecture.get("hidden_act") == "gelu"
        and architecture.get("position_embedding_type", "absolute") == "absolute"
    )


def _quantise(rows: NDArray[np.float32], levels: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / levels
    return np.rint(rows / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _Graph:
    def __init__(self, weights: Any, architecture: dict[str, Any]) -> None:
        self.weights, self.architecture = weights, architecture
        self.prefix = next(name for name in weights.keys() if name.endswith(_WORDS)).removesuffix(_WORDS)  # noqa: SIM118
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def read(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.weights.get_tensor(self.prefix + name), np.float32)

    def add(self, operator: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def dense(self, value: str, name: str) -> str:
        matrix, scales = _quantise(self.read(f"{name}.weight"), _MATRIX_LEVELS)
        return self.add("DynamicQuantizeMatMul", value, matrix.T, scales, "", self.read(f"{name}.bias"), domain=_FUSED)

    def normalised_sum(self, first: str, second: str, name: str) -> str:
        scale, bias = self.read(f"{name}.LayerNorm.weight"), self.read(f"{name}.LayerNorm.bias")
        epsilon = self.architecture.get("layer_norm_eps", 1e-12)
        return self.add("LayerNormalization", self.add("Add", first, second), scale, bias, epsilon=epsilon)

    def embeddings(self) -> str:
        whole = self.weights.get_slice(self.prefix + _WORDS)
        count = whole.get_shape()[0]
        parts = [_quantise(whole[at : min(at + 8192, count)].astype(np.float32), 127) for at in range(0, count, 8192)]
        table, scales = (np.concatenate(column) for column in zip(*parts, strict=True))
        rows = self.add("Cast", self.add("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self.add("Mul", rows, self.add("Gather", scales[:, None], "input_ids"))
        first = 0 if self.architecture["model_type"] == "bert" else self.architecture["pad_token_id"] + 1
        places = self.read("embeddings.position_embeddings.weight")[first:]
        places = places + self.read("embeddings.token_type_embeddings.weight")[0]
        used = self.add("Slice", places, np.array([0]), self.add("Shape", "input_ids", start=1))
        return self.normalised_sum(words, used, "embeddings")

    def layer(self, value: str, name: str) -> str:
        views = [self.dense(value, f"{name}.attention.self.{view}") for view in ("query", "key", "value")]
        heads = self.add(
            "MultiHeadAttention", *views, domain=_FUSED, num_heads=self.architecture["num_attention_heads"]
        )
        attended = self.dense(heads, f"{name}.attention.output.dense")
        value = self.normalised_sum(attended, value, f"{name}.attention.output")
        wide = self.add("Gelu", self.dense(value, f"{name}.intermediate.dense"), domain=_FUSED)
        return self.normalised_sum(self.dense(wide, f"{name}.output.dense"), value, f"{name}.output")


def convert(weights: Path, architecture: dict[str, Any], target: Path) -> None:
    with safe_open(weights, "np") as file:
        graph = _Graph(file, architecture)
        value = graph.embeddings()
        for number in range(architecture["num_hidden_layers"]):
            value = graph.layer(value, f"encoder.layer.{number}")
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    outputs = [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, "tokens", architecture["hidden_size"]])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    onnx.save(model, target, save_as_external_data=True, location="weights.bin")


def adopt(graph: Path, target: Path) -> None:
    """Takes a publisher's own graph, optimised once here instead of at each load."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
