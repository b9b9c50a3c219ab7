"""Spans from inside a tool: LlamaIndex's, by way of OpenInference, and the user's own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from opentelemetry import context, trace
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from surestep.tracing import spans

# A tool's own call has our span, and a private method only repeats the span of its caller.
_REPEATS = re.compile(r"\w*Tool\.(a?call|__call__)|\w+\._\w+")


class _ToolsOnly(trace.NoOpTracer):
    def start_span(self, name: str, context: Any = None, *args: Any, **kwargs: Any) -> trace.Span:
        destination, session = spans.destination, spans.tool_session()
        if not (destination and session) or _REPEATS.fullmatch(name):
            # Its children then go under its parent.
            return trace.NonRecordingSpan(trace.get_current_span(context).get_span_context())
        span = destination.tracer.start_span(name, context, *args, **kwargs)
        span.set_attribute(spans.SESSION, session)
        return span

    @contextmanager
    def start_as_current_span(  # type: ignore[override]
        self, name: str, *args: Any, end_on_exit: bool = True, **kwargs: Any
    ) -> Iterator[trace.Span]:
        span = self.start_span(name, *args, **kwargs)
        with trace.use_span(span, end_on_exit=end_on_exit):
            yield span


class _Provider(trace.TracerProvider):
    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _ToolsOnly()


class _Copier(SpanProcessor):
    """For a program with a provider of its own: what it traces in a tool goes to ours as well."""

    def __init__(self) -> None:
        self._in_tools: set[int] = set()

    def on_start(self, span: Span, parent_context: Any = None) -> None:
        if spans.tool_session():
            self._in_tools.add(span.context.span_id)

    def on_end(self, span: ReadableSpan) -> None:
        if span.context.span_id in self._in_tools:
            self._in_tools.discard(span.context.span_id)
            if spans.destination:
                spans.destination.on_end(span)


@cache
def instrument() -> None:
    """Once for the process. While tracing is off, or outside a tool, it records nothing."""
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    provider = trace.get_tracer_provider()
    if isinstance(provider, TracerProvider):
        provider.add_span_processor(_Copier())
    elif isinstance(provider, trace.ProxyTracerProvider):
        trace.set_tracer_provider(_Provider())
    if not (instrumentor := LlamaIndexInstrumentor()).is_instrumented_by_opentelemetry:
        instrumentor.instrument(tracer_provider=_Provider())


def unobserved() -> Any:
    """Keep LlamaIndex's spans away from work that has a span of ours."""
    return _suppressed() if instrument.cache_info().currsize else nullcontext()


@contextmanager
def _suppressed() -> Iterator[None]:
    token = context.attach(context.set_value(spans.SUPPRESSED, True))
    try:
        yield
    finally:
        context.detach(token)
