"""Importing a model from Hugging Face, or from disk, into Ollama."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import httpx
import ollama
from filelock import FileLock

from surestep.errors import ServiceError, UsageError, describe, writing
from surestep.models.local import chat_template
from surestep.models.local.downloads import download
from surestep.models.local.ollama_api import connect, show
from surestep.models.providers import PROVIDERS
from surestep.system.console import note, progress_bar
from surestep.system.files import expanded
from surestep.system.home import home

_FACTS = PROVIDERS["ollama"]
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
            paths = []
            for file in (
                reversed(_local_files(path)) if path.exists() else _download(source, scratch)
            ):
                paths.append(file)
                if file.name == "config.json":
                    _check_convertible(url, file, source)
            _create(url, name, paths[::-1])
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


def _download(repo: str, folder: Path) -> Iterator[Path]:
    """The small files come first, since they may show that the rest is of no use."""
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
    return (download(f"{base}/{name}", folder / commit / name, headers) for name in names[::-1])


def _check_convertible(url: str, config: Path, source: str) -> None:
    try:
        kind = str(json.loads(config.read_bytes())["architectures"][0])
    except (ValueError, LookupError, TypeError):
        return  # Ollama will say what is wrong with it.
    if kind in _FACTS["architectures"].split():
        return
    with connect(url, "give its version") as client:
        version = str(client._request_raw("GET", "/api/version").json().get("version"))
    if [int(n) for n in re.findall(r"\d+", version)[:2]] > _FACTS["converter_version"]:
        note(f"Ollama may not be able to convert {source}. A GGUF of it is safer.", "yellow")
        return
    raise UsageError(
        f"Ollama {version} cannot convert {source}, whose architecture is {kind:.60}.\n"
        f"Use a GGUF of it, such as hf:OWNER/{Path(source).name}-GGUF, or Ollama's own build."
    )


def _create(url: str, name: str, paths: list[Path]) -> None:
    is_gguf = paths[0].suffix.lower() == ".gguf"
    # Quantising in the same request would leave the full-size weights behind.
    first = name if is_gguf else f"{name}:unquantised"
    with connect(url, f"import {name}", timeout=None) as client:
        with progress_bar("Handing the weights to Ollama"):
            blobs = {path.name: client.create_blob(path) for path in paths}
        try:
            with progress_bar("Converting the model (once; it takes a few minutes)"):
                client.create(first, files=blobs, template=chat_template.for_ollama(paths))
                shown = client.show(first)
                _remove_uploads([] if is_gguf else blobs.values(), shown.modelfile or "")
                if _has_no_format(shown):
                    client.delete(first)
                    raise UsageError(
                        f"{paths[0].name} has no chat template that can be used, so it would see "
                        "neither instructions nor tools.\nUse the model's instruct version."
                    )
                if not is_gguf:
                    client.create(name, from_=first, quantize=_QUANTIZATION)
        finally:
            if not is_gguf:
                with suppress(ollama.ResponseError):
                    client.delete(first)


def _has_no_format(shown: ollama.ShowResponse) -> bool:
    built_in = re.search("(?m)^RENDERER", shown.modelfile or "")
    return (shown.template or "").strip() == "{{ .Prompt }}" and not built_in


def _remove_uploads(digests: Iterable[str], modelfile: str) -> None:
    """Ollama has no request for this, so it can be done only where its folder is within reach."""
    if not (weights := re.search(r"(?m)^FROM (.*sha256-\w+)$", modelfile)):
        return
    try:
        for digest in digests:
            Path(weights[1]).with_name(digest.replace(":", "-")).unlink()
    except OSError:
        note("Ollama keeps a copy of the original weights until it is next started.")
