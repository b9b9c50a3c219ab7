"""Where spans go, and the one place where what may not leave is taken out of them."""

from collections.abc import Mapping, Sequence
from typing import Any

from openinference.semconv.resource import ResourceAttributes
from openinference.semconv.trace import SpanAttributes as Names
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Status

from surestep.text.formatting import clip
from surestep.text.secrets import redact

# What is allowed is listed, so that a new attribute is hidden.
_NO_CONTENT = (
    *(Names.OPENINFERENCE_SPAN_KIND, Names.SESSION_ID, Names.AGENT_NAME, Names.TOOL_NAME),
    *(Names.TOOL_ID, Names.LLM_MODEL_NAME, Names.LLM_PROVIDER, Names.LLM_FINISH_REASON),
    *(Names.EMBEDDING_MODEL_NAME, "llm.token_count.", "surestep."),
)
_LONGEST_VALUE = 32_000
_LARGEST_SPAN = 192_000


class Destination(SpanProcessor):
    def __init__(
        self, project: str, senders: Sequence[SpanProcessor], page: str | None, *, content: bool
    ) -> None:
        """`page` is where Phoenix shows its pages."""
        self.page, self._senders, self._content = page, senders, content
        self._resource = Resource(
            {ResourceAttributes.PROJECT_NAME: project, "service.name": project}
        )
        provider = TracerProvider(
            resource=self._resource,
            # The default keeps 128 attributes, and a long prompt has two for each message.
            span_limits=SpanLimits(max_span_attributes=4096),
            shutdown_on_exit=False,
            sampler=ALWAYS_ON,  # Or a caller could keep its turns out of a server's traces.
        )
        provider.add_span_processor(self)
        self.tracer = provider.get_tracer("surestep")

    def on_end(self, span: ReadableSpan) -> None:
        cause = span.status.description
        cause = cause and (clip(redact(cause), _LONGEST_VALUE) if self._content else "failed")
        cleaned = ReadableSpan(
            name=redact(span.name),
            context=span.context,
            parent=span.parent,
            resource=self._resource,
            attributes=self._allowed(span.attributes),
            events=[
                Event(redact(event.name), self._allowed(event.attributes), event.timestamp)
                for event in span.events
            ],
            kind=span.kind,
            status=Status(span.status.status_code, cause),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )
        for sender in self._senders:
            sender.on_end(cleaned)

    def _allowed(self, attributes: Mapping[str, Any] | None) -> dict[str, Any]:
        """With keys hidden, and the longest texts cut until the whole is within the size cap."""
        kept = {
            name: value
            for name, value in (attributes or {}).items()
            if self._content or name.startswith(_NO_CONTENT)
        }
        sizes = [len(value) for value in kept.values() if isinstance(value, str)]
        limit = _LONGEST_VALUE
        while limit > 100 and sum(min(size, limit) for size in sizes) > _LARGEST_SPAN:
            limit //= 2

        def cleaned(value: Any) -> Any:
            if isinstance(value, tuple | list):
                return [cleaned(item) for item in value]
            return redact(clip(value, limit)) if isinstance(value, str) else value

        return {name: cleaned(value) for name, value in kept.items()}
