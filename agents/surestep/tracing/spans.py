"""A turn's events as one AGENT span, with a span under it for each model call and tool call."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from llama_index_instrumentation.span import active_span_id
from openinference.instrumentation import get_attributes_from_context
from openinference.semconv.trace import SpanAttributes
from opentelemetry import context
from opentelemetry.trace import Span, StatusCode, get_current_span, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from surestep import events
from surestep.errors import cause_of
from surestep.events import Event
from surestep.tracing import attributes
from surestep.tracing.destination import Destination

# No call id or member's name can be mistaken for these.
_TURN = "\0turn"
_MODEL = "\0model"
_CHECKS = "\0checks"
_PERSON = "\0person"
_W3C = TraceContextTextMapPropagator()
_TOOL_SESSION = context.create_key("surestep session of the running tool")
SESSION = SpanAttributes.SESSION_ID
SESSION_HEADER = "surestep-session"
SUPPRESSED = context._SUPPRESS_INSTRUMENTATION_KEY

destination: Destination | None = None
"""Set while tracing is on."""


def tool_session() -> str:
    """The session of the traced tool that is running here, if one is."""
    return str(context.get_value(_TOOL_SESSION) or "")


class TurnTrace:
    """Give it each event of one turn. It does nothing while tracing is off."""

    def __init__(self, under: Span | None = None, session: str = "", name: str = "") -> None:
        self.url: str | None = None
        self._destination, self._name = destination, name
        self._under = under or (span if (span := get_current_span()).is_recording() else None)
        # Those of OpenInference's `using_session`, `using_user` and the like.
        self._labels = dict(get_attributes_from_context())
        self._session = session or tool_session() or str(self._labels.get(SESSION, ""))
        self._open: dict[str, Span] = {}
        self._step: Span | None = None
        self._nested: dict[str, TurnTrace] = {}

    @classmethod
    def continuing(cls, headers: Mapping[str, str]) -> Self:
        """Under the span of another process, if a request's headers name one."""
        span = get_current_span(_W3C.extract(headers, context.Context()))
        under = span if span.get_span_context().is_valid else None
        return cls(under, headers.get(SESSION_HEADER, "")[:64])

    def headers(self) -> dict[str, str]:
        """Those that put a peer's spans under this turn's."""
        found = {SESSION_HEADER: self._session} if self._session.isascii() else {}
        # With tracing off, a caller's trace is still passed on.
        if span := self._open.get(_TURN, self._under):
            _W3C.inject(found, set_span_in_context(span))
        return {name: value for name, value in found.items() if value}

    def nested(self, key: str, name: str) -> "TurnTrace":
        """For the turn of a specialist, by its call's id, or of a panel's member."""
        under = self._open.get(key) or self._open.get(_TURN, self._under)
        trace = self._nested[key] = TurnTrace(under, self._session, name)
        trace._destination = self._destination
        return trace

    @contextmanager
    def inside(self, call_id: str) -> Iterator[None]:
        """Have the spans that are made meanwhile go under that call's."""
        if (span := self._open.get(call_id)) is None:
            yield
            return
        within = context.set_value(_TOOL_SESSION, self._session, set_span_in_context(span))
        token = context.attach(context.set_value(SUPPRESSED, False, within))
        step = active_span_id.set(None)  # Under `run`, they would go under the workflow's step.
        try:
            yield
        finally:
            active_span_id.reset(step)
            context.detach(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.abandon(error)

    def add(self, event: Event) -> None:
        if isinstance(event, events.TurnStarted):
            self._session = self._session or event.conversation
        if self._destination is None:
            return
        self._end(_PERSON, {}, event.at)
        is_a_check_s = isinstance(event, events.ModelCalled) and event.judges not in ("", "query")
        if not (is_a_check_s or isinstance(event, events.ModelReplied | events.Checked)):
            self._end(_CHECKS, {}, event.at)
        match event:
            case events.TurnStarted():
                name = self._name or event.agent
                self._start(_TURN, name, attributes.turn_started(event, name), event.at)
            case events.ModelCalled() if is_a_check_s:
                if _CHECKS not in self._open:  # They are about the latest step, or the question.
                    self._start(_CHECKS, "checks", attributes.GROUP, event.at, self._step)
                name, details = (
                    f"{event.model} judges {event.judges}",
                    attributes.model_called(event),
                )
                self._start(_MODEL, name, details, event.at, self._open[_CHECKS])
            case events.ModelCalled():
                name = f"{event.model} writes a query" if event.judges else event.model
                self._start(_MODEL, name, attributes.model_called(event), event.at)
                self._step = self._step if event.judges else self._open[_MODEL]
            case events.ApprovalNeeded():
                self._start(_PERSON, "waiting for the user", attributes.GROUP, event.at)
            case events.ModelReplied(completion=completion):
                self._end(_MODEL, attributes.model_replied(completion), event.at)
            case events.ToolStarted(request=request):
                self._start(request.id, request.tool, attributes.tool_started(request), event.at)
            case events.ToolFinished(call=call):
                self._end_nested(call.id, call.error, event.at)
                self._end(call.id, attributes.tool_finished(call), event.at, call.error)
            case events.Corrected(advice=text) | events.Notice(text=text):
                self._note(event.type, text, event.at)
            case events.Checked(check=check, passed=passed, reason=reason):
                self._note(f"check {check} {'passed' if passed else 'failed'}", reason, event.at)
            case events.MemberFinished(answer=answer):
                self._end_nested(answer.name, answer.error, event.at)
            case events.TurnFinished(reply=reply):
                self._end(_MODEL, {}, event.at, "the deadline passed")
                self._end(_TURN, attributes.turn_finished(reply), event.at)

    def add_saved(self, event: Event) -> None:
        """A live specialist or member adds its own events. A saved one's are among its caller's."""
        if not isinstance(event, events.Nested):
            self.add(event)
            return
        if isinstance(event.event, events.TurnStarted):
            self.nested(event.under, event.agent)
        self._nested[event.under].add_saved(event.event)

    def abandon(self, error: BaseException | None, at: float | None = None) -> None:
        """End whatever is still open, as failed."""
        self._fail(cause_of(error) if isinstance(error, Exception) else "cancelled", at)

    def _fail(self, cause: str, at: float | None) -> None:
        for key in list(self._nested):
            self._end_nested(key, cause, at)
        for key in reversed(list(self._open)):
            self._end(key, {}, at, cause)

    def _end_nested(self, key: str, error: str | None, at: float | None) -> None:
        if trace := self._nested.pop(key, None):
            trace._fail(error or "cancelled", at)

    def _note(self, name: str, message: str, at: float) -> None:
        if span := self._open.get(_TURN):
            span.add_event(name, {"message": message}, _nanoseconds(at))

    def _start(
        self,
        key: str,
        name: str,
        details: attributes.Attributes,
        at: float,
        under: Span | None = None,
    ) -> None:
        if self._destination is None:
            return
        parent = under or self._open.get(_TURN, self._under)
        span = self._open[key] = self._destination.tracer.start_span(
            name,
            context=set_span_in_context(parent) if parent else context.Context(),
            attributes=attributes.labelled(details, self._labels) | {SESSION: self._session},
            start_time=_nanoseconds(at),
        )
        if page := self._destination.page:
            self.url = f"{page}/redirects/traces/{span.get_span_context().trace_id:032x}"

    def _end(
        self, key: str, details: attributes.Attributes, at: float | None, error: str | None = None
    ) -> None:
        if span := self._open.pop(key, None):
            span.set_attributes(
                attributes.labelled(details, self._labels) | {SESSION: self._session}
            )
            span.set_status(StatusCode.ERROR if error else StatusCode.OK, error)
            span.end(_nanoseconds(at) if at else None)


def trace_finished_turn(
    log: Iterable[Event], error: BaseException | None = None, at: float | None = None
) -> str | None:
    """Trace a turn from the record of its events, with their own times, and give its URL."""
    trace = TurnTrace()
    for event in log:
        trace.add_saved(event)
    trace.abandon(error, at)
    return trace.url


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
