"""A fake model for tests."""

import re
from collections.abc import Sequence
from typing import Any

from llama_index.core.llms import (
    ChatMessage,
    CompletionResponse,
    CompletionResponseGen,
    CustomLLM,
    LLMMetadata,
)
from pydantic import Field

from surestep.errors import ModelError


class ScriptedLLM(CustomLLM):
    """Gives its replies in order, whatever it is asked. A reply that is an exception is raised."""

    replies: list[Any] = Field(default_factory=list)
    prompts: list[str] = Field(default_factory=list)
    """What it was sent, one string a call."""
    context_window: int = 8192

    def __init__(self, *replies: str | Exception, context_window: int = 8192) -> None:
        super().__init__(messages_to_prompt=_as_prompt)
        self.replies = list(replies)
        self.context_window = context_window

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(context_window=self.context_window, model_name="scripted")

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        self.prompts.append(prompt)
        if not self.replies:
            raise ModelError(
                f"ScriptedLLM has no reply left for call {len(self.prompts)}. Give it one more."
            )
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return CompletionResponse(text=reply)

    def stream_complete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> CompletionResponseGen:
        text = self.complete(prompt).text
        words = re.finditer(r"\s*\S+|\s+", text)
        return (CompletionResponse(text=text[: word.end()], delta=word[0]) for word in words)


def _as_prompt(messages: Sequence[ChatMessage]) -> str:
    return "\n".join(f"{message.role.value}: {message.content or ''}" for message in messages)
