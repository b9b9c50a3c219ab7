"""Turning tracing on."""

import atexit
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from opentelemetry.util.re import parse_env_headers

from surestep.errors import UsageError
from surestep.system import daemons, settings
from surestep.system.console import note
from surestep.tracing import inner, phoenix, spans
from surestep.tracing.destination import Destination
from surestep.tracing.export import Sender

_PATH = "/v1/traces"
_LANGSMITH = "https://api.smith.langchain.com"
_ON = ("1", "true", "yes", "on")


@dataclass(frozen=True)
class _Target:
    page: str
    url: str
    headers: Mapping[str, str] = field(repr=False)
    variables: str
    """What to check if it takes no spans."""
    ours: daemons.Daemon | None = None


_lock = threading.Lock()
_current: tuple[list[_Target], str, bool] | None = None
_senders: list[Sender] = []


def trace(
    endpoint: str | None = None,
    *,
    project: str | None = None,
    phoenix: bool = True,
    langsmith: bool | None = None,
    content: bool = True,
) -> str:
    """Trace every turn from now on, and give Phoenix's URL. It does not wait for Phoenix.

    Args:
        endpoint: A Phoenix or other OTLP/HTTP collector. By default PHOENIX_COLLECTOR_ENDPOINT;
            if that is not set either, a local Phoenix is started.
        project: The project. By default PHOENIX_PROJECT or LANGSMITH_PROJECT, or else "surestep".
        phoenix: False sends to LangSmith alone.
        langsmith: Whether to send to LangSmith too. No variable turns that on.
        content: False keeps prompts, answers, arguments and results out of every trace.
    """
    global _current  # noqa: PLW0603
    env = settings.environment
    switches = ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2")
    if langsmith is None and phoenix and any(env(name).lower() in _ON for name in switches):
        note("Nothing is sent to LangSmith unless you pass --langsmith, or langsmith=True.")
    hiding = ("SURESTEP_HIDE_CONTENT", "OPENINFERENCE_HIDE_INPUTS", "OPENINFERENCE_HIDE_OUTPUTS")
    content = content and not any(env(name).lower() in _ON for name in hiding)
    with _lock:
        targets = [_langsmith(project)] if langsmith or not phoenix else []
        targets = [_phoenix(endpoint), *targets] if phoenix else targets
        project = project or env("PHOENIX_PROJECT") or env("PHOENIX_PROJECT_NAME") or "surestep"
        if _current != (targets, project, content):
            stop_tracing()
            _senders.extend(Sender(t.url, t.headers, t.ours, t.variables) for t in targets)
            page = targets[0].page if phoenix else None
            spans.destination = Destination(project, [*_senders], page, content=content)
            inner.instrument()
            _current = (targets, project, content)
    return targets[0].page


def flush() -> bool:
    """Wait for the spans so far to be sent, and tell whether all were."""
    return False not in [sender.force_flush() for sender in _senders]


def wait_for_phoenix() -> None:
    for target in _current[0] if _current else ():
        if target.ours:
            target.ours.wait_until_ready(phoenix.READY_PATH, phoenix.START_SECONDS)


@atexit.register
def stop_tracing() -> None:
    global _current  # noqa: PLW0603
    with suppress(KeyboardInterrupt):
        flush()
    _senders.clear()
    spans.destination = _current = None


def collector_page(endpoint: str) -> str:
    url = endpoint if "://" in endpoint else f"http://{endpoint}"
    if not url.startswith(("http://", "https://")):
        raise UsageError(f"the collector's address is {endpoint}. Write it as http://HOST:PORT.")
    return url.rstrip("/").removesuffix(_PATH)


def _phoenix(endpoint: str | None) -> _Target:
    variables = "the collector, PHOENIX_COLLECTOR_ENDPOINT and PHOENIX_API_KEY"
    if endpoint := (endpoint or "").strip() or settings.environment("PHOENIX_COLLECTOR_ENDPOINT"):
        given = os.environ.get("PHOENIX_CLIENT_HEADERS", "")
        headers = dict(parse_env_headers(given, liberal=True))
        if key := settings.environment("PHOENIX_API_KEY"):
            headers.setdefault("authorization", f"Bearer {key}")
        page = collector_page(endpoint)
        return _Target(page, page + _PATH, headers, variables)
    if not (daemon := daemons.running("phoenix")):
        daemon = phoenix.start()
        note(f"Starting Phoenix at {daemon.url}. `surestep stop` stops it.")
    return _Target(daemon.url, daemon.url + _PATH, {}, variables, daemon)


def _langsmith(project: str | None) -> _Target:
    key, variable, source = settings.find_key("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
    if not key:
        raise UsageError(
            "tracing to LangSmith needs a key, and LANGSMITH_API_KEY is not set.\n"
            "Set it, or leave out --langsmith."
        )

    def setting(name: str) -> str:
        places = (settings.environment, source)
        values = (at(f"{prefix}_{name}") for at in places for prefix in ("LANGSMITH", "LANGCHAIN"))
        return next(filter(None, values), "")

    address = setting("ENDPOINT") or _LANGSMITH
    page = collector_page(address if "://" in address else f"https://{address}")
    page = page.removesuffix("/otel")
    # A header cannot carry a name in Chinese as it is.
    name = quote(project or setting("PROJECT") or "surestep", safe=" /:()")
    headers = {"x-api-key": key, "Langsmith-Project": name}
    return _Target(page, f"{page}/otel{_PATH}", headers, f"{variable} and LANGSMITH_ENDPOINT")
