"""Checking the set-up. Nothing here installs, downloads or starts anything."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal

import httpx
import psutil

from surestep.errors import ServiceError, SurestepError, describe
from surestep.models.local import ollama_api, ollama_models, ollama_server
from surestep.models.providers import HOSTED, access
from surestep.models.specs import model_for, resolve_llm
from surestep.protocols.choosing import choose_protocol
from surestep.system import daemons
from surestep.system.home import home
from surestep.system.loops import run_blocking
from surestep.tracing import phoenix
from surestep.tracing.setup import collector_page
from surestep.types import Record

_GB = 1e9
_SECONDS_TO_ANSWER = 10
_DISK_FOR_A_MODEL = 12 * _GB
_SMALLEST_USEFUL_CONTEXT = 4096


class Finding(Record):
    topic: str
    level: Literal["ok", "warning", "error"] = "ok"
    text: str


def check_setup(spec: str | None, context_window: int | None) -> Iterator[Finding]:
    spec = spec or os.environ.get("SURESTEP_MODEL", "").strip() or None
    hosted = bool(spec) and str(spec).partition(":")[0].lower() in HOSTED
    checks = {
        "home": _home(),
        "model": _model(spec, context_window) if hosted else _local(spec, context_window),
        "keys": _keys(),
        "phoenix": _phoenix(),
    }
    for topic, findings in checks.items():
        try:
            yield from findings
        except SurestepError as error:
            yield Finding(topic=topic, level="error", text=" ".join(str(error).splitlines()))


def _home() -> Iterator[Finding]:
    free = shutil.disk_usage(home()).free
    text = f"{home()}, with {free / _GB:.0f} GB free"
    if free < _DISK_FOR_A_MODEL:
        advice = f"Setting up a model takes up to {_DISK_FOR_A_MODEL / _GB:.0f} GB."
        yield Finding(topic="home", level="warning", text=f"{text}. {advice}")
    else:
        yield Finding(topic="home", text=text)


def _local(spec: str | None, context_window: int | None) -> Iterator[Finding]:
    url = ollama_server.find()
    if url is None:
        text = (
            "not running. Any question, or `surestep demo`, starts it and installs it if need be."
        )
        yield Finding(topic="ollama", level="warning", text=text)
        return
    installed = ollama_models.installed(url)
    models = f"{len(installed)} model{'s' * (len(installed) != 1)}"
    yield Finding(topic="ollama", text=f"answers at {url}, and has {models}")
    name = (
        ollama_models.name_in_ollama(spec)
        if spec
        else next(iter(ollama_models.suitable_models(url)), "")
    )
    if not (name and ollama_api.show(url, name)):
        text = f"{spec or 'a suitable model'} is not in Ollama yet. The first question fetches it."
        yield Finding(topic="model", level="warning", text=text)
        return
    yield from _model(f"ollama:{name}", context_window)
    size = next((m.size or 0 for m in installed if m.model in (name, f"{name}:latest")), 0)
    if httpx.URL(url).host in ("127.0.0.1", "localhost", "::1"):
        yield _memory(size)


def _model(spec: str | None, context_window: int | None) -> Iterator[Finding]:
    model = model_for(resolve_llm(spec, context_window))
    try:  # Any status will do. No key is sent, and nothing is paid for.
        httpx.get(model.address, timeout=_SECONDS_TO_ANSWER)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"{model.name} cannot be reached at {model.address} ({describe(error)})."
        raise ServiceError(f"{cause} Check the address, and that the server is running.") from None
    facts = run_blocking(model.facts())
    tuned = " (tuned)" if facts.tuned else ""
    yield Finding(
        topic="model", text=f"{facts.name}; auto uses {choose_protocol('auto', facts).name}{tuned}"
    )
    text = f"{facts.context_window:,} tokens"
    if facts.context_window < _SMALLEST_USEFUL_CONTEXT:
        advice = f"Little will be remembered; use --context-window {_SMALLEST_USEFUL_CONTEXT}."
        yield Finding(topic="context", level="warning", text=f"{text}. {advice}")
    else:
        yield Finding(topic="context", text=text)


def _memory(weights: int) -> Finding:
    memory = psutil.virtual_memory()
    free = f"{memory.available / _GB:.1f} of {memory.total / _GB:.1f} GB free"
    text = f"{free}, for {weights / _GB:.1f} GB of weights"
    if weights + 2 * _GB > memory.total:  # The context and the system need room too.
        return Finding(topic="memory", level="warning", text=f"{text}. Use a smaller model.")
    return Finding(topic="memory", text=text)


def _keys() -> Iterator[Finding]:
    for provider in HOSTED:
        found = access(provider)
        state = "set (it was not tried)" if found.key else "not set"
        text = f"{found.variable} is {state}; only {provider}: models use it"
        yield Finding(topic="keys", text=text)


def _phoenix() -> Iterator[Finding]:
    if endpoint := os.environ.get("PHOENIX_COLLECTOR_ENDPOINT", "").strip():
        page = collector_page(endpoint)
        try:
            httpx.get(page + phoenix.READY_PATH, timeout=3)
        except (httpx.HTTPError, httpx.InvalidURL):
            text = f"nothing answers at {page}. Start it, or unset PHOENIX_COLLECTOR_ENDPOINT."
            yield Finding(topic="phoenix", level="warning", text=text)
        else:
            yield Finding(topic="phoenix", text=f"answers at {page}")
    elif ours := daemons.running("phoenix"):
        yield Finding(topic="phoenix", text=f"running at {ours.url}")
    elif find_spec("phoenix"):
        yield Finding(topic="phoenix", text="installed; --trace starts it")
    else:
        text = "not installed. Run `pip install arize-phoenix`."
        yield Finding(topic="phoenix", level="warning", text=text)
