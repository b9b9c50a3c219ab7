"""A sentence model from Hugging Face or a folder, as a LlamaIndex embedding on ONNX Runtime."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic import PrivateAttr

from surestep_tools.common.errors import ToolError, needing_extra
from surestep_tools.common.text import short

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LONGEST = 128
_EXPORT = "onnx/model.onnx"


def _folder(model: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import hf_hub_download

    def fetch(weights: str, *, cached: bool) -> Path:
        names = (weights, "config.json", "tokenizer.json")
        return Path([hf_hub_download(model, n, local_files_only=cached) for n in names][-1]).parent

    for weights, cached in ((_EXPORT, True), ("model.safetensors", True), (_EXPORT, False)):
        with suppress(Exception):
            return fetch(weights, cached=cached)
    try:
        return fetch("model.safetensors", cached=False)
    except Exception as error:
        raise ToolError(
            f"cannot fetch the embedding model {model} ({short(error, 160)}).\n"
            "Check the name and the network, or give a folder that holds it as the model."
        ) from None


class SentenceEmbedding(BaseEmbedding):
    """The mean of a text's token vectors."""

    _tokenizer: Any = PrivateAttr()
    _session: Any = PrivateAttr()

    def __init__(self, model: str) -> None:
        super().__init__(model_name=model)
        with needing_extra("documents"):
            from onnxruntime import InferenceSession
            from tokenizers import Tokenizer

            from surestep_tools.documents.bert import session_from_weights

            folder = _folder(model)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            export = folder / _EXPORT
            self._session = (
                InferenceSession(export) if export.exists() else session_from_weights(folder)
            )
        except Exception as error:
            raise ToolError(f"cannot use {model}: {short(error, 160)}. Choose another.") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _get_text_embedding(self, text: str) -> list[float]:
        found = self._tokenizer.encode(text[: LONGEST * 40]).ids
        ids = np.array([[*found[:-1][: LONGEST - 1], *found[-1:]]], np.int64)
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        return list(self._session.run(None, inputs)[0][0].mean(0).tolist())

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)


@cache
def shared(model: str) -> SentenceEmbedding:
    """One for all the sets of documents in a process, since each takes half a gigabyte."""
    return SentenceEmbedding(model)
