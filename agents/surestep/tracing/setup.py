"""Turning tracing on."""

import atexit
import os
import threading
from contextlib import suppress

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.util.re import parse_env_headers

from surestep.core.console import note
from surestep.core.errors import UsageError
from surestep.local import daemons, phoenix
from surestep.tracing import spans
from surestep.tracing.export import Sender

_PATH = "/v1/traces"
_lock = threading.Lock()
_current: tuple[tuple[str, str], Sender] | None = None


def trace(endpoint: str | None = None, *, project: str | None = None) -> str:
    """Trace every turn from now on, and give Phoenix's URL. It does not wait for Phoenix.

    Args:
        endpoint: A Phoenix or other OTLP/HTTP collector. By default PHOENIX_COLLECTOR_ENDPOINT;
            if that is not set either, a local Phoenix is started.
        project: The Phoenix project. By default PHOENIX_PROJECT, or else "surestep".
    """
    global _current  # noqa: PLW0603
    env = os.environ
    project = project or env.get("PHOENIX_PROJECT") or env.get("PHOENIX_PROJECT_NAME") or "surestep"
    endpoint = (endpoint or env.get("PHOENIX_COLLECTOR_ENDPOINT", "")).strip()
    with _lock:
        ours = None if endpoint else _local_phoenix()
        page = ours.url if ours else collector_page(endpoint)
        if _current is None or _current[0] != (page, project):
            stop_tracing()
            sender = Sender(page + _PATH, {} if ours else _headers(), ours)
            provider = TracerProvider(
                resource=Resource({"openinference.project.name": project, "service.name": project}),
                # The default keeps 128 attributes, and a long prompt has two for each message.
                span_limits=SpanLimits(max_span_attributes=4096),
                shutdown_on_exit=False,
            )
            provider.add_span_processor(sender)
            spans.destination = spans.Destination(provider.get_tracer("surestep"), page)
            _current = ((page, project), sender)
    return page


def flush() -> bool:
    """Wait for the spans so far to be sent, and tell whether all were."""
    return _current is None or _current[1].force_flush()


@atexit.register
def stop_tracing() -> None:
    global _current  # noqa: PLW0603
    with suppress(KeyboardInterrupt):
        flush()
    spans.destination = _current = None


def _local_phoenix() -> daemons.Daemon:
    if daemon := daemons.running("phoenix"):
        return daemon
    daemon = phoenix.start()
    note(f"Starting Phoenix at {daemon.url}. `surestep stop` stops it.")
    return daemon


def collector_page(endpoint: str) -> str:
    url = endpoint if "://" in endpoint else f"http://{endpoint}"
    if not url.startswith(("http://", "https://")):
        raise UsageError(f"the collector's address is {endpoint}. Write it as http://HOST:PORT.")
    return url.rstrip("/").removesuffix(_PATH)


def _headers() -> dict[str, str]:
    headers = dict(parse_env_headers(os.environ.get("PHOENIX_CLIENT_HEADERS", ""), liberal=True))
    if key := os.environ.get("PHOENIX_API_KEY", "").strip():
        headers.setdefault("authorization", f"Bearer {key}")
    return headers
