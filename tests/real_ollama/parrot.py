"""A model so small that it can only recite, to put text through Ollama's real parsers.

Its one layer does nothing, so the next token depends on the last alone. Each piece of the script
is a token of its own that leads to the next, and any other token leads to the first.
"""

import json
from pathlib import Path

import httpx
import numpy as np
import ollama
from safetensors.numpy import save_file

SIZE, END = 64, "<|end|>"


def _alphabet():
    """Byte-level BPE writes each byte as a printable character."""
    shown = [b for b in range(256) if chr(b).isprintable() and b != ord(" ")]
    hidden = [b for b in range(256) if b not in shown]
    return {b: chr(b) for b in shown} | {b: chr(256 + n) for n, b in enumerate(hidden)}


def _weights(count, script):
    def matrix(rows=SIZE):
        return np.zeros((rows, SIZE), np.float32)

    state = np.zeros(count, int)
    state[script[:-1]] = np.arange(1, len(script))
    head = matrix(count)
    head[script, np.arange(len(script))] = 4
    layer = "model.layers.0"
    parts = [f"self_attn.{name}" for name in "qkvo"] + ["mlp.gate", "mlp.up", "mlp.down"]
    norms = ["model.norm", f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"]
    return {
        "model.embed_tokens.weight": np.eye(SIZE, dtype=np.float32)[state],
        "lm_head.weight": head,
        **{f"{layer}.{part}_proj.weight": matrix() for part in parts},
        **{f"{norm}.weight": np.ones(SIZE, np.float32) for norm in norms},
    }


def write(folder, pieces, **tokenizer_config):
    letters = _alphabet()
    words = ["".join(letters[b] for b in piece.encode()) for piece in pieces]
    tokens = list(dict.fromkeys([*map(letters.get, range(256)), "ĀĀ", *words]))
    end = len(tokens)
    shape = dict.fromkeys(["hidden_size", "intermediate_size"], SIZE)
    shape |= dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1)
    shape |= {"vocab_size": end + 1, "max_position_embeddings": 8192, "rms_norm_eps": 1e-6}
    vocabulary = {token: number for number, token in enumerate(tokens)}
    files = {
        "config": {"architectures": ["LlamaForCausalLM"], "rope_theta": 1e4, **shape},
        "tokenizer": {
            "model": {"type": "BPE", "vocab": vocabulary, "merges": ["Ā Ā"]},
            "added_tokens": [{"id": end, "content": END, "special": True}],
        },
        "tokenizer_config": {"bos_token": END, "eos_token": END, **tokenizer_config},
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    save_file(_weights(end + 1, [*map(vocabulary.get, words), end]), folder / "model.safetensors")


def create(url, name, pieces, **settings):
    write(folder := Path(name), pieces)
    blobs = {file.name: ollama.Client(url).create_blob(file) for file in folder.iterdir()}
    request = {"model": name, "files": blobs, "template": "{{ .Prompt }}", "stream": False}
    httpx.post(f"{url}/api/create", json=request | settings, timeout=60).raise_for_status()
