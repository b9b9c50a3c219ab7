"""Sentence embeddings from a BERT model, run with NumPy alone."""

import json
import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surestep_tools.common.errors import ToolError, needing_extra
from surestep_tools.common.text import short

Array = NDArray[np.float32]

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LONGEST = 128
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def _folder(model: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import hf_hub_download

    with suppress(Exception):
        return [Path(hf_hub_download(model, n, local_files_only=True)).parent for n in _FILES][-1]
    try:
        return [Path(hf_hub_download(model, name)).parent for name in _FILES][-1]
    except Exception as error:
        raise ToolError(
            f"cannot fetch the embedding model {model} ({short(error, 160)}).\n"
            "Check the name and the network, or give a folder that holds it as the model."
        ) from None


def _weights(path: Path) -> dict[str, Array]:
    """Mapped, and not read: most of the file is a table of words that are never looked up."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") == "F32":
            first, last = (start + offset for offset in entry["data_offsets"])
            array = np.frombuffer(data[first:last], np.float32).reshape(entry["shape"])
            weights[name.removeprefix("bert.")] = array if "word_emb" in name else array.copy()
    return weights


class Encoder:
    def __init__(self, model: str) -> None:
        with needing_extra("documents"):
            from tokenizers import Tokenizer

            folder = _folder(model)
        try:
            self._config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._weights = _weights(folder / "model.safetensors")
            if self._config["model_type"] != "bert" or not self._weights:
                raise ValueError("it is not a BERT model with 32-bit weights")
        except Exception as error:
            raise ToolError(f"cannot use {model}: {short(error, 160)}. Choose another.") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    @cached_property
    def _heads(self) -> int:
        return int(self._config["num_attention_heads"])

    def _dense(self, name: str, x: Array) -> Any:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, x: Array) -> Any:
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12)
        return (
            x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )

    def _layer(self, name: str, x: Array) -> Any:
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", x)
            .reshape(len(x), self._heads, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1])
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (scores @ value / scores.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(x.shape)
        x = self._norm(
            f"{name}.attention.output", x + self._dense(f"{name}.attention.output.dense", mixed)
        )
        wide = self._dense(f"{name}.intermediate.dense", x)
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
        return self._norm(f"{name}.output", x + self._dense(f"{name}.output.dense", wide))

    def embed(self, text: str) -> Array:
        ids = self._tokenizer.encode(text[: LONGEST * 40]).ids
        ids = ids if len(ids) <= LONGEST else [*ids[: LONGEST - 1], ids[-1]]
        x = self._weights["embeddings.word_embeddings.weight"][ids]
        x = x + self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        x = self._norm(
            "embeddings", x + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        for layer in range(self._config["num_hidden_layers"]):
            x = self._layer(f"encoder.layer.{layer}", x)
        return np.asarray(x.mean(0), np.float32)
