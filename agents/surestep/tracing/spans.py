"""A turn's events as one AGENT span, with a span under it for each model call and tool call."""

import asyncio
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from opentelemetry.context import Context
from opentelemetry.trace import Span, StatusCode, Tracer, get_current_span, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from surestep.core import events
from surestep.core.errors import cause_of
from surestep.core.events import Event
from surestep.core.secrets import redact
from surestep.tracing import attributes

# No call id or member's name can be mistaken for these.
_TURN = "\0turn"
_MODEL = "\0model"
_W3C = TraceContextTextMapPropagator()
SESSION_HEADER = "surestep-session"


@dataclass(frozen=True)
class Destination:
    tracer: Tracer
    page: str | None
    """Where Phoenix shows its pages."""
    content: bool

    def allowed(self, details: attributes.Attributes) -> attributes.Attributes:
        return attributes.capped(details if self.content else attributes.without_content(details))


destination: Destination | None = None
"""Set while tracing is on."""


class TurnTrace:
    """Give it each event inside a `with` block. It does nothing while tracing is off."""

    def __init__(self, caller: "TurnTrace | None" = None, under: Span | None = None) -> None:
        self.url: str | None = None
        self._destination: Destination | None = caller._destination if caller else destination
        self._under = under
        self._open: dict[str, Span] = {}
        self._nested: dict[str, TurnTrace] = {}
        self._session: str = caller._session if caller else ""
        self._links: dict[tuple[str, float], asyncio.Future[dict[str, str]]] = (
            caller._links if caller else {}
        )

    @classmethod
    def continuing(cls, headers: Mapping[str, str]) -> Self:
        """Under the span of another process, if a request's headers name one."""
        span = get_current_span(_W3C.extract(headers, Context()))
        trace = cls(under=span if span.get_span_context().is_valid else None)
        trace._session = headers.get(SESSION_HEADER, "")[:64]
        return trace

    def link(self, started: events.TurnStarted) -> "asyncio.Future[dict[str, str]]":
        """The headers that put a peer's spans under that turn's, once the event has got here."""
        future = self._links[started.conversation, started.at] = asyncio.Future()
        return future

    def _linked(self, started: events.TurnStarted) -> None:
        future = self._links.pop((started.conversation, started.at), None)
        if future and not future.done():
            headers = {SESSION_HEADER: self._session} if self._session.isascii() else {}
            # With tracing off, a caller's trace is still passed on.
            if span := self._open.get(_TURN, self._under):
                _W3C.inject(headers, set_span_in_context(span))
            future.set_result({name: value for name, value in headers.items() if value})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.abandon(error)

    def add(self, event: Event) -> None:
        if self._destination is not None:
            self._record(event, self._destination)
        elif self._links and isinstance(event, events.Nested):
            event = event.innermost
        if isinstance(event, events.TurnStarted):
            self._linked(event)

    def _record(self, event: Event, destination: Destination) -> None:
        match event:
            case events.TurnStarted():
                self._session = self._session or event.conversation
                self._start(_TURN, event.agent, attributes.turn_started(event), event.at)
            case events.ModelCalled():
                name = f"{event.model} judges {event.judges}" if event.judges else event.model
                self._start(_MODEL, name, attributes.model_called(event), event.at)
            case events.ModelReplied(completion=completion):
                self._end(_MODEL, attributes.model_replied(completion), event.at)
            case events.ToolStarted(request=request):
                self._start(request.id, request.tool, attributes.tool_started(request), event.at)
            case events.ToolFinished(call=call):
                self._end_nested(call.id, call.error, event.at)
                self._end(call.id, attributes.tool_finished(call), event.at, call.error)
            case events.Corrected(advice=text) | events.Notice(text=text):
                details = destination.allowed({"message": text})
                self._open[_TURN].add_event(event.type, details, _nanoseconds(event.at))
            case events.Checked(check=check, passed=passed, reason=reason):
                name = f"check {check} {'passed' if passed else 'failed'}"
                details = destination.allowed({"message": reason})
                self._open[_TURN].add_event(name, details, _nanoseconds(event.at))
            case events.Nested():
                self._add_nested(event)
            case events.MemberFinished(answer=answer):
                self._end_nested(answer.name, answer.error, event.at)
            case events.TurnFinished(reply=reply):
                self._end(_MODEL, {}, event.at, "the deadline passed")
                self._end(_TURN, attributes.turn_finished(reply), event.at)

    def abandon(self, error: BaseException | None, at: float | None = None) -> None:
        """End whatever is still open, as failed."""
        cause = "cancelled"
        if isinstance(error, Exception):
            cause = cause_of(error)
        self._fail(cause, at)

    def _fail(self, cause: str, at: float | None) -> None:
        for key in list(self._nested):
            self._end_nested(key, cause, at)
        for key in reversed(list(self._open)):
            self._end(key, {}, at, cause)

    def _add_nested(self, nested: events.Nested) -> None:
        event = nested.event
        if isinstance(event, events.TurnStarted):
            under = self._open.get(nested.under) or self._open[_TURN]
            self._nested[nested.under] = TurnTrace(self, under)
            event = event.model_copy(update={"agent": nested.agent})
        self._nested[nested.under].add(event)

    def _end_nested(self, key: str, error: str | None, at: float | None) -> None:
        if trace := self._nested.pop(key, None):
            trace._fail(error or "cancelled", at)

    def _start(self, key: str, name: str, details: attributes.Attributes, at: float) -> None:
        if self._destination is None:
            return
        parent = self._open.get(_TURN, self._under)
        span = self._open[key] = self._destination.tracer.start_span(
            name,
            context=set_span_in_context(parent) if parent else None,
            attributes=self._destination.allowed(details | {"session.id": self._session}),
            start_time=_nanoseconds(at),
        )
        trace_id = span.get_span_context().trace_id
        if page := self._destination.page:
            self.url = f"{page}/redirects/traces/{trace_id:032x}"

    def _end(
        self, key: str, details: attributes.Attributes, at: float | None, error: str | None = None
    ) -> None:
        if self._destination and (span := self._open.pop(key, None)):
            span.set_attributes(self._destination.allowed(details))
            error = error and (redact(error) if self._destination.content else "failed")
            span.set_status(StatusCode.ERROR if error else StatusCode.OK, error)
            span.end(_nanoseconds(at) if at else None)


reading: ContextVar[TurnTrace | None] = ContextVar("surestep_trace", default=None)
"""The trace that the events of the turn in progress will reach."""


def trace_finished_turn(
    log: Iterable[Event], error: BaseException | None = None, at: float | None = None
) -> str | None:
    """Trace a turn from the record of its events, with their own times, and give its URL."""
    trace = TurnTrace()
    for event in log:
        trace.add(event)
    trace.abandon(error, at)
    return trace.url


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
