"""What a running tool is part of. A tool is plain code, so this alone is not passed by hand."""

import uuid
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.callbacks.token_counting import get_tokens_from_response
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events import BaseEvent
from llama_index.core.instrumentation.events.llm import LLMChatEndEvent, LLMCompletionEndEvent
from llama_index_instrumentation import get_dispatcher

from surestep.agent.journal import StepPath
from surestep.types import Usage


@dataclass
class CallContext:
    key: str
    on_key: Callable[[], None] | None = None
    """Told when the tool first asks for the key."""
    usage: Usage = field(default_factory=Usage)
    """What the models that the tool asks have cost."""
    last_reply: tuple[type, str] | None = None

    def __post_init__(self) -> None:
        self.inner_turns = StepPath.inside(self.key)


current_call: ContextVar[CallContext | None] = ContextVar("surestep_call", default=None)


def idempotency_key() -> str:
    """In a tool, a key that is this call's alone, and the same if a crash makes it run again."""
    call = current_call.get()
    if call and (tell := call.on_key):
        call.on_key = None
        tell()
    return call.key if call else uuid.uuid4().hex


class _TokenCounter(BaseEventHandler):
    """Counts the calls to LlamaIndex's models that a tool makes, as a query engine does."""

    def handle(self, event: BaseEvent, **kwargs: Any) -> None:
        call = current_call.get()
        if not (call and isinstance(event, LLMChatEndEvent | LLMCompletionEndEvent)):
            return
        if (response := event.response) is None:
            return
        # A model that chats by completing, or the other way round, reports one reply as both.
        text = str(getattr(response, "message", response)).removeprefix("assistant: ")
        before, call.last_reply = call.last_reply, (type(event), text)
        if before and before[0] is not type(event) and before[1] == text:
            call.last_reply = None
            return
        counted = response.additional_kwargs
        read, written = get_tokens_from_response(response)
        call.usage += Usage(
            prompt_tokens=read or counted.get("prompt_tokens") or 0,
            completion_tokens=written or counted.get("completion_tokens") or 0,
            model_calls=1,
        )


get_dispatcher().add_event_handler(_TokenCounter())
