"""A turn's events as a chat completion in OpenAI's form, whole or streamed."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Iterator
from typing import Any, Self

from starlette.responses import JSONResponse, Response
from starlette.types import Send

from surestep import events
from surestep.agent.base import reply_of
from surestep.agent.turn_state import TurnState
from surestep.errors import SurestepError
from surestep.events import Event
from surestep.server.chat_requests import ChatRequest
from surestep.server.event_stream import EventStream, data, refusal
from surestep.server.held_answer import HeldAnswer, content_of
from surestep.server.registry import RefusedError
from surestep.text.formatting import to_json
from surestep.text.secrets import hide_keys
from surestep.types import Reply, Request, sent


class Handover(Reply):
    """A step that ends in calls for the client to run. Its text is those, for the trace."""

    requests: list[Request]

    @classmethod
    def of(cls, requests: list[Request], state: TurnState) -> Self:
        text = "\n".join(map(str, requests))
        return cls(text=text, requests=requests, usage=state.usage, fallback=state.fallback)

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return [
            {
                "id": request.id,
                "type": "function",
                "function": {"name": request.tool, "arguments": to_json(request.args)},
            }
            for request in self.requests
        ]


def rest_of(reply: Reply) -> dict[str, Any]:
    """What OpenAI's form has no place for."""
    rest = {k: v for k, v in json.loads(sent(reply)).items() if k not in ("text", "requests")}
    return {"surestep": rest}


def _usage(reply: Reply) -> dict[str, int]:
    usage = reply.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    return usage | {"total_tokens": reply.usage.tokens}


async def respond(
    send: Send, turn: AsyncGenerator[Event, None], asked: ChatRequest, model: str, held: HeldAnswer
) -> Response | None:
    """Stream the turn, or else give the whole response."""
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
    if not asked.stream:
        return JSONResponse(head | await _whole(turn, asked))
    await _Chunks(head, asked, held).play(turn, send)
    return None


async def _whole(turn: AsyncGenerator[Event, None], asked: ChatRequest) -> dict[str, Any]:
    try:
        reply = await reply_of(turn)
    except SurestepError as error:
        raise refusal(error) from None
    content, reason = content_of(reply, asked)
    message: dict[str, Any] = {"role": "assistant", "content": content}
    if isinstance(reply, Handover):
        message, reason = message | {"content": None, "tool_calls": reply.tool_calls}, "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)} | rest_of(
        reply
    )


class _Chunks(EventStream):
    closing = "data: [DONE]\n\n"

    def __init__(self, head: dict[str, Any], asked: ChatRequest, held: HeldAnswer) -> None:
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        self._held, self._asked, self._with_usage = held, asked, with_usage
        self._head = head | {"object": "chat.completion.chunk"}
        self._head |= {"usage": None} if with_usage else {}

    def opening(self) -> str:
        return self._chunk({"role": "assistant", "content": ""})

    def failure(self, refused: RefusedError) -> str:
        return data(refused.body)

    def show(self, event: Event) -> Iterator[str]:
        inner = event.innermost if isinstance(event, events.Nested) else event
        if isinstance(inner, events.ToolFinished | events.PeerCalled):
            yield self._chunk({"reasoning_content": hide_keys(f"{inner.call}\n")})
        reply = event.reply if isinstance(event, events.TurnFinished) else None
        if isinstance(reply, Handover):
            for at, call in enumerate(reply.tool_calls):
                yield self._chunk({"tool_calls": [{"index": at, **call}]})
        elif text := self._held.add(event):
            yield self._chunk({"content": text})
        if reply:
            is_a_call, reason = isinstance(reply, Handover), content_of(reply, self._asked)[1]
            yield self._chunk({}, "tool_calls" if is_a_call else reason, **rest_of(reply))
            if self._with_usage:
                yield data(self._head | {"choices": [], "usage": _usage(reply)})

    def _chunk(self, delta: dict[str, Any], reason: str | None = None, **rest: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return data(self._head | {"choices": [choice]} | rest)
