"""Reading a request to OpenAI's Responses API as the chat request that means the same."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, Field

from surestep.server.chat_requests import Lenient, bad_request
from surestep.server.registry import RefusedError

Message = dict[str, Any]

_KEPT_SECONDS = 3600
_KEPT_CHARACTERS = 64 * 2**20
_LONGEST_CHAIN = 2000
# They tune a model's sampling or a provider's billing, and clients send them unasked.
_NO_EFFECT = frozenset((
    "temperature", "top_p", "reasoning", "truncation", "user", "service_tier", "stream_options",
    "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
))  # fmt: skip


class _Text(Lenient):
    format: dict[str, Any] | None = None


class ResponseRequest(Lenient):
    model_config = ConfigDict(extra="allow")

    model: str = ""
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    previous_response_id: str | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None
    parallel_tool_calls: bool | None = None
    text: _Text | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)
    include: list[Literal["reasoning.encrypted_content"]] | None = None
    metadata: dict[str, str] | None = None
    stream: bool | None = False
    store: bool | None = True

    def said(self) -> list[Message]:
        """What it adds to the conversation."""
        items = (
            [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input
        )
        messages: list[Message] = []
        for at, item in enumerate(items):
            for message in _messages(item, f"input[{at}]"):
                last = messages[-1] if messages else {}
                if "tool_calls" in message and last.get("role") == "assistant":
                    last["tool_calls"] = [*last.get("tool_calls", ()), *message["tool_calls"]]
                else:
                    messages.append(message)
        return messages

    def as_chat(self, messages: list[Message]) -> dict[str, Any]:
        for name, value in (self.model_extra or {}).items():
            if value and name not in _NO_EFFECT:
                raise bad_request(f"{name:.80}: that is not offered here. Leave it out.", name[:80])
        choice, form = self.tool_choice, self.text and self.text.format
        if isinstance(choice, dict):
            choice = {"function": choice} if choice.get("type") == "function" else choice
        system = [{"role": "system", "content": self.instructions}] * bool(self.instructions)
        return {
            "model": self.model,
            "messages": [*system, *messages],
            "tools": [_tool(tool, at) for at, tool in enumerate(self.tools or ())],
            "tool_choice": choice,
            "parallel_tool_calls": self.parallel_tool_calls,
            "max_tokens": self.max_output_tokens,
            "response_format": form and {"type": form.get("type"), "json_schema": form},
            "temperature": (self.model_extra or {}).get("temperature"),
        }


def _tool(tool: dict[str, Any], at: int) -> dict[str, Any]:
    if (kind := tool.get("type")) != "function":
        where = f"tools[{at}].type"
        raise bad_request(f"{where}: {kind!s:.80} is not offered here. Send functions.", where)
    return {"function": tool}


def _messages(item: dict[str, Any], where: str) -> Iterator[Message]:
    match item.get("type", "message"):
        case "message" if "role" in item:
            yield {"role": item["role"], "content": item.get("content")}
        case "function_call":
            yield {
                "role": "assistant",
                "tool_calls": [{"id": item.get("call_id"), "function": item}],
            }
        case "function_call_output":
            result = {"tool_call_id": item.get("call_id"), "content": item.get("output")}
            yield {"role": "tool", **result}
        case "reasoning":
            pass  # It is another model's, and only that one can read it.
        case kind:
            raise bad_request(
                f"{where}.type: {kind!s:.80} is not understood here. "
                "Send whole messages, function calls and their outputs.",
                f"{where}.type",
            )


@dataclass(frozen=True)
class _Kept:
    at: float
    before: str | None
    messages: list[Message]
    size: int


class KeptResponses:
    """For `previous_response_id`. An id cannot be guessed, so only its own client has it."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._size = 0
        self._used: dict[str, float] = {}

    def keep(self, name: str, before: str | None, messages: list[Message]) -> None:
        kept = self._kept[name] = _Kept(
            time.monotonic(), before, messages, len(str(messages)) + 500
        )
        self._size += kept.size
        self._forget()

    def _forget(self) -> None:
        for name, kept in self._oldest():
            is_old = self._used.get(name, kept.at) < time.monotonic() - _KEPT_SECONDS
            if not is_old and self._size <= _KEPT_CHARACTERS:
                return
            self._size -= self._kept.pop(name).size
            self._used.pop(name, None)

    def _oldest(self) -> Iterator[tuple[str, _Kept]]:
        while self._kept:
            yield next(iter(self._kept.items()))

    def messages(self, name: str | None) -> list[Message]:
        """The whole conversation up to that response. Using it keeps it for longer."""
        self._forget()
        parts: list[list[Message]] = []
        while name:
            if name not in self._kept or len(parts) >= _LONGEST_CHAIN:
                raise RefusedError(
                    400,
                    "previous_response_id: that response is not kept. They are kept for an hour, "
                    "until the server stops. Send the whole conversation as input.",
                    "previous_response_not_found",
                    "previous_response_id",
                )
            self._kept.move_to_end(name)
            self._used[name] = time.monotonic()
            parts.append(self._kept[name].messages)
            name = self._kept[name].before
        return [message for part in reversed(parts) for message in part]
