"""Wiring a BERT model that has no ONNX export to ONNX Runtime's own layers."""

import json
from pathlib import Path
from typing import Any

from onnx import TensorProto, helper
from onnxruntime import InferenceSession, SessionOptions

_FUSED = "com.microsoft"
_FOLDER_OF_WEIGHTS = "session.model_external_initializers_file_folder_path"
_PARTS = ("query", "key", "value")


def _weights(path: Path) -> dict[str, TensorProto]:
    """Each points into the file, since most of that is words that are never looked up."""
    with path.open("rb") as file:
        header, start = json.loads(file.read(int.from_bytes(file.read(8), "little"))), file.tell()
    found = {}
    for key, entry in header.items():
        if entry.get("dtype") == "F32":
            name, (first, last) = key.removeprefix("bert."), entry["data_offsets"]
            place = {"location": path.name, "offset": start + first, "length": last - first}
            found[name] = TensorProto(
                name=name,
                dims=entry["shape"],
                data_type=TensorProto.FLOAT,
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": k, "value": str(v)} for k, v in place.items()],
            )
    return found


def session_from_weights(folder: Path) -> InferenceSession:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    stored = _weights(path := (folder / "model.safetensors").resolve())
    if config["model_type"] != "bert" or not stored:
        raise ValueError("it has no onnx/model.onnx, and is not a BERT model with 32-bit weights")
    nodes: list[Any] = []
    weights: list[Any] = []

    def weight(name: str) -> str:
        weights.append(stored[name])
        return name

    def node(kind: str, *inputs: str, **options: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [output := f"x{len(nodes)}"], **options))
        return output

    def dense(name: str, x: str) -> str:
        product = node("MatMul", x, node("Transpose", weight(f"{name}.weight")))
        return node("Add", product, weight(f"{name}.bias"))

    def norm(name: str, *summed: str) -> str:
        scaling = (weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return node("LayerNormalization", node("Sum", *summed), *scaling, epsilon=1e-12)

    def look_up(table: str, ids: str) -> str:
        return node("Gather", weight(f"embeddings.{table}_embeddings.weight"), ids)

    before_each = node("CumSum", "attention_mask", node("Constant", value_int=1), exclusive=1)
    tables = {"word": "input_ids", "position": before_each, "token_type": "token_type_ids"}
    x = norm("embeddings", *(look_up(*pair) for pair in tables.items()))
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        views = [dense(f"{layer}.attention.self.{part}", x) for part in _PARTS]
        heads = config["num_attention_heads"]
        mixed = node("MultiHeadAttention", *views, num_heads=heads, domain=_FUSED)
        x = norm(f"{layer}.attention.output", x, dense(f"{layer}.attention.output.dense", mixed))
        wide = node("Gelu", dense(f"{layer}.intermediate.dense", x))
        x = norm(f"{layer}.output", x, dense(f"{layer}.output.dense", wide))

    names = ("input_ids", "attention_mask", "token_type_ids")
    inputs = [helper.make_tensor_value_info(n, TensorProto.INT64, [1, "tokens"]) for n in names]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    versions = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
    graph = helper.make_graph(nodes, "bert", inputs, [output], weights)
    model = helper.make_model(graph, opset_imports=versions, ir_version=9)
    options = SessionOptions()
    options.add_session_config_entry(_FOLDER_OF_WEIGHTS, str(path.parent))
    return InferenceSession(model.SerializeToString(), options)
