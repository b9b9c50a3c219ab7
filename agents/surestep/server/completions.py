"""A turn's events as a chat completion in OpenAI's form, whole or streamed."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Self

from starlette.responses import JSONResponse, Response
from starlette.types import Send

from surestep import events
from surestep.agent.base import reply_of
from surestep.agent.turn_state import TurnState
from surestep.errors import SurestepError, TooLongError
from surestep.events import Event
from surestep.server.chat_requests import ChatRequest
from surestep.server.held_answer import HeldAnswer, content_of
from surestep.server.registry import RefusedError
from surestep.text.formatting import to_json
from surestep.text.secrets import hide_keys
from surestep.types import Reply, Request, sent

_KEEP_ALIVE = 5
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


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


def refusal(error: SurestepError) -> RefusedError:
    if isinstance(error, TooLongError):
        return RefusedError(400, str(error), "context_length_exceeded", "messages")
    return RefusedError(502, str(error), "agent_failed")


def _ending(reply: Reply) -> tuple[dict[str, int], dict[str, Any]]:
    """The usage, and the rest of the reply."""
    usage = reply.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    rest = {k: v for k, v in json.loads(sent(reply)).items() if k not in ("text", "requests")}
    return usage | {"total_tokens": reply.usage.tokens}, {"surestep": rest}


async def respond(
    turn: AsyncGenerator[Event, None], asked: ChatRequest, model: str, send: Send, held: HeldAnswer
) -> Response | None:
    """Stream the turn, or else give the whole response."""
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
    if not asked.stream:
        return JSONResponse(head | await _whole(turn, asked))
    await _Stream(send, head, asked).play(turn, held)
    return None


async def _whole(turn: AsyncGenerator[Event, None], asked: ChatRequest) -> dict[str, Any]:
    try:
        reply = await reply_of(turn)
    except SurestepError as error:
        raise refusal(error) from None
    (content, reason), (usage, rest) = content_of(reply, asked), _ending(reply)
    message: dict[str, Any] = {"role": "assistant", "content": content}
    if isinstance(reply, Handover):
        message, reason = message | {"content": None, "tool_calls": reply.tool_calls}, "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"object": "chat.completion", "choices": [choice], "usage": usage} | rest


class _Stream:
    """The headers wait for the first thing to say, so that an early failure has a real status."""

    def __init__(self, send: Send, head: dict[str, Any], asked: ChatRequest) -> None:
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        self._send, self._asked, self._with_usage = send, asked, with_usage
        self._head = head | {"object": "chat.completion.chunk"}
        self._head |= {"usage": None} if with_usage else {}
        self._begun = False

    async def play(self, turn: AsyncGenerator[Event, None], held_answer: HeldAnswer) -> None:
        pinging = asyncio.ensure_future(self._keep_alive())
        try:
            async with aclosing(turn):
                async for event in turn:
                    await self._show(event, held_answer)
            last = "data: [DONE]\n\n"
        except SurestepError as error:
            if not self._begun:
                raise refusal(error) from None
            last = _data(refusal(error).body)
        finally:
            pinging.cancel()
        await self._write(last, more=False)

    async def _show(self, event: Event, held_answer: HeldAnswer) -> None:
        inner = event.innermost if isinstance(event, events.Nested) else event
        if isinstance(inner, events.ToolFinished | events.PeerCalled):
            await self._write(self._chunk({"reasoning_content": hide_keys(f"{inner.call}\n")}))
        reply = event.reply if isinstance(event, events.TurnFinished) else None
        if isinstance(reply, Handover):
            for at, call in enumerate(reply.tool_calls):
                await self._write(self._chunk({"tool_calls": [{"index": at, **call}]}))
        elif text := held_answer.add(event):
            await self._write(self._chunk({"content": text}))
        if reply:
            reason, (usage, rest) = content_of(reply, self._asked)[1], _ending(reply)
            reason = "tool_calls" if isinstance(reply, Handover) else reason
            await self._write(self._chunk({}, reason, **rest))
            if self._with_usage:
                await self._write(_data(self._head | {"choices": [], "usage": usage}))

    def _chunk(self, delta: dict[str, Any], reason: str | None = None, **rest: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return _data(self._head | {"choices": [choice]} | rest)

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(_KEEP_ALIVE)
            await self._write(": working\n\n")

    async def _write(self, text: str, *, more: bool = True) -> None:
        if not self._begun:
            self._begun = True
            text = self._chunk({"role": "assistant", "content": ""}) + text
            start = {"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS}
            await self._send(start)
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": more})


def _data(value: dict[str, Any]) -> str:
    # As ASCII, since some clients break lines at characters such as U+2028.
    return f"data: {json.dumps(value)}\n\n"
