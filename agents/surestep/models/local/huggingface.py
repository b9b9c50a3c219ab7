"""Importing a model from Hugging Face, or from disk, into Ollama."""

import hashlib
import os
import re
import shutil
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import httpx
from filelock import FileLock

from surestep.errors import ServiceError, UsageError, describe, writing
from surestep.models.local.downloads import download
from surestep.models.local.ollama_api import connect, show
from surestep.system.console import progress_bar
from surestep.system.files import expanded
from surestep.system.home import home

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_BESIDE_WEIGHTS = re.compile(
    r"(generation_)?config\.json|tokenizer(_config)?\.json|tokenizer\.model"
    r"|special_tokens_map\.json|added_tokens\.json|chat_template\.jinja"
)
_QUANTIZATION = "q4_K_M"


def ollama_name(source: str) -> str:
    """The name under which a repository, folder or GGUF file is kept in Ollama."""
    path = expanded(source)
    if path.exists():
        # The files' sizes and times are part of the name, so that new weights are imported again.
        stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in _local_files(path)]
        source = (
            f"{path.resolve().name[-50:]}-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]}"
        )
    elif not _REPO.fullmatch(source):
        raise UsageError(f"hf:{source} is no folder, file or repository. Write hf:OWNER/NAME.")
    return "hf-" + re.sub(r"[^a-z0-9.]+", "-", source.lower()).strip("-")[-75:]


def import_model(url: str, source: str) -> None:
    name, path = ollama_name(source), expanded(source)
    scratch = home("downloads") / name
    with writing(scratch), FileLock(home("downloads") / f"{name}.lock"):
        if show(url, name) is None:  # Another process may have done it while this one waited.
            _create(url, name, _local_files(path) if path.exists() else _download(source, scratch))
        shutil.rmtree(scratch, ignore_errors=True)


def _needed(names: Iterable[str], source: object) -> list[str]:
    names = sorted(name for name in names if not re.search(r"[/\\]", name))
    if weights := [name for name in names if re.fullmatch(r"model.*\.safetensors", name)]:
        return weights + [name for name in names if _BESIDE_WEIGHTS.fullmatch(name)]
    ggufs = [n for n in names if n.lower().endswith(".gguf") and "mmproj" not in n.lower()]
    if not ggufs:
        raise UsageError(f"{source} has no safetensors or GGUF weights. Choose a model that has.")
    return [next((name for name in ggufs if _QUANTIZATION.lower() in name.lower()), ggufs[0])]


def _local_files(path: Path) -> list[Path]:
    path = path.absolute()
    folder, present = (path, path.iterdir()) if path.is_dir() else (path.parent, [path])
    return [folder / name for name in _needed((file.name for file in present), path)]


def _download(repo: str, folder: Path) -> list[Path]:
    # Not huggingface_hub, which starts a file again from nothing after an interruption.
    site = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    token = os.environ.get("HF_TOKEN", "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        response = httpx.get(
            f"{site}/api/models/{repo}", headers=headers, follow_redirects=True, timeout=60
        )
        if response.status_code in (401, 403, 404):
            raise UsageError(
                f"Hugging Face has no model {repo} that you may read.\n"
                "Check the name; a gated or private model needs HF_TOKEN."
            )
        listing = response.raise_for_status().json()
        names = _needed((file["rfilename"] for file in listing["siblings"]), repo)
        commit = re.sub(r"\W", "", listing["sha"])
    except (httpx.HTTPError, ValueError, KeyError) as error:
        raise ServiceError(
            f"cannot look up {repo} at {site} ({describe(error)[:200]}).\n"
            "Check your network, or set HF_ENDPOINT to a mirror."
        ) from error
    base = f"{site}/{repo}/resolve/{commit}"
    return [download(f"{base}/{name}", folder / commit / name, headers) for name in names]


def open_ended_template(model_template: str) -> str | None:
    """An Ollama template in the model's chat format, if that format is known."""
    table = files("surestep.models.local").joinpath("chat_formats.toml").read_text(encoding="utf-8")
    forms: dict[str, dict[str, str]] = tomllib.loads(table)
    for form in forms.values():
        if form["marker"] in model_template:
            return (
                "{{- range $i, $m := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"
                + form["open"].replace("ROLE", "{{ .Role }}")
                + '{{ .Content }}{{ if not (and $last (eq .Role "assistant")) }}'
                + form["close"]
                + "{{ if $last }}"
                + form["open"].replace("ROLE", "assistant")
                + "{{ end }}{{ end }}{{ end }}"
            )
    return None


def _create(url: str, name: str, paths: list[Path]) -> None:
    is_gguf = paths[0].suffix.lower() == ".gguf"
    configs = [path for path in paths if re.match("tokenizer_config|chat_template", path.name)]
    template = "".join(path.read_text(encoding="utf-8", errors="replace") for path in configs)
    with connect(url, f"import {name}", timeout=None) as client:
        with progress_bar("Handing the weights to Ollama"):
            blobs = {path.name: client.create_blob(path) for path in paths}
        with progress_bar("Converting the model (once; it takes a few minutes)") as update:
            for state in client.create(
                name,
                files=blobs,
                template=open_ended_template(template),
                quantize=None if is_gguf else _QUANTIZATION,
                stream=True,
            ):
                if state.total:
                    update(total=state.total, completed=state.completed or 0)
        # A GGUF file carries its own template, so its format is known only after the import.
        detected = client.show(name).template or ""
        if "slice" not in detected and (better := open_ended_template(detected)):
            client.create(name, from_=name, template=better)
