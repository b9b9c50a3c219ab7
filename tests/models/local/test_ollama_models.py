import json
from pathlib import Path

import pytest

from surestep import ServiceError, SurestepError, UsageError, get_local_ollama

REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
CONTENT = {
    "model.safetensors": b"weights",
    "config.json": b"{}",
    "tokenizer_config.json": json.dumps({"chat_template": TEMPLATE, "eos_token": "<end>"}).encode(),
}


@pytest.fixture
def hub(files, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", files.url)
    names = [*CONTENT, "onnx/model.onnx", "../model-evil.safetensors"]
    files.files[f"/api/models/{REPO}"] = {
        "sha": "c0",
        "siblings": [{"rfilename": n} for n in names],
    }
    files.files |= {f"/{REPO}/resolve/c0/{name}": data for name, data in CONTENT.items()}
    return files


def test_the_default_is_the_best_local_chat_model(ollama, monkeypatch):
    ollama.add("able:4b", "4B", ["completion", "tools"])
    ollama.add("embed:7b", "7B", ["embedding"])
    ollama.add("huge:70b", "70B", ["completion", "tools"])
    ollama.add("far:9b-cloud", "9B", ["completion", "tools"])
    assert get_local_ollama().model == "able:4b"
    monkeypatch.setenv("SURESTEP_MODEL", "ollama:plain:8b")
    assert get_local_ollama().model == "plain:8b"


def test_with_no_model_the_default_is_pulled(ollama):
    ollama.models.clear()
    ollama.pullable.add("qwen3.5:4b")
    assert get_local_ollama().model == "qwen3.5:4b"


def test_if_that_fails_the_fallback_is_announced_and_imported_once(ollama, hub, capsys):
    ollama.models.clear()
    name = get_local_ollama().model
    assert f"Using hf:{REPO} instead" in capsys.readouterr().err
    assert get_local_ollama(f"hf:{REPO}").model == get_local_ollama().model == name
    created, quantised = ollama.bodies("/api/create")
    assert set(created["files"]) == set(CONTENT)
    assert (quantised["quantize"], list(ollama.models)) == ("q4_K_M", [name])
    assert created["template"].startswith('{{ "<system>" }}{{ .System }}{{ "<end><user>" }}')


def test_what_ollama_cannot_convert_is_refused_before_the_weights_are_fetched(ollama, hub):
    hub.files[f"/{REPO}/resolve/c0/config.json"] = b'{"architectures": ["GraniteForCausalLM"]}'
    with pytest.raises(UsageError, match=r"GraniteForCausalLM.\nUse a GGUF"):
        get_local_ollama(f"hf:{REPO}")
    assert not hub.bodies(f"/{REPO}/resolve/c0/model")


def test_a_model_with_no_chat_format_is_refused_and_removed(ollama):
    ollama.own_template = "{{ .Prompt }}"
    Path("base.gguf").write_bytes(b"weights")
    with pytest.raises(UsageError, match="no chat template"):
        get_local_ollama("hf:base.gguf")
    assert list(ollama.models) == ["plain:8b"]


def test_a_folder_is_imported_again_only_when_it_changes(ollama):
    Path("mine").mkdir()
    weights = Path("mine/tiny.Q4_K_M.GGUF")
    weights.write_bytes(b"one")
    first = get_local_ollama("hf:mine").model
    assert get_local_ollama("hf:./mine").model == first
    weights.write_bytes(b"other")
    assert get_local_ollama("hf:mine").model != first
    assert [body.get("quantize") for body in ollama.bodies("/api/create")] == [None, None]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nonesuch:1b", "has no model nonesuch:1b and cannot pull it"),
        ("two words", "not a model name"),
        ("hf:no/such", "Hugging Face has no model no/such"),
        ("hf:../x?y", "no folder, file or repository"),
        ("hf:.", "no safetensors or GGUF"),
    ],
)
def test_an_unknown_model_is_named(ollama, hub, spec, message):
    with pytest.raises(UsageError, match=message):
        get_local_ollama(spec)


def test_a_full_disk_is_named_and_the_download_is_kept(ollama, hub):
    ollama.create_error = {"error": "write blob: no space left on device"}
    with pytest.raises(ServiceError, match="disk is full"):
        get_local_ollama(f"hf:{REPO}")
    ollama.create_error = None
    get_local_ollama(f"hf:{REPO}")
    assert len(hub.bodies(f"/{REPO}/resolve/c0/model")) == 1


def test_a_hub_that_cannot_be_reached_is_named(ollama):
    with pytest.raises(SurestepError, match=r"cannot look up.*\nCheck your network"):
        get_local_ollama(f"hf:{REPO}")
