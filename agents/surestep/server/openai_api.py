"""Agents as models on OpenAI's API."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from surestep import events
from surestep.agent.base import reply_of
from surestep.errors import SurestepError, TooLongError
from surestep.events import Event
from surestep.server.chat_requests import ChatRequest
from surestep.server.held_answer import HeldAnswer, content_of
from surestep.server.registry import AgentRegistry, RefusedError
from surestep.text.secrets import hide_keys
from surestep.types import Reply, sent

_KEEP_ALIVE = 5
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


def routes(registry: AgentRegistry) -> list[Route]:
    created = int(time.time())

    def entry(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": created, "owned_by": "surestep"}

    async def models(_: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(map(entry, registry.agents))})

    async def model(request: Request) -> Response:
        return JSONResponse(entry(registry.find(request.path_params["name"])))

    return [
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", model),
        Route("/v1/chat/completions", _Completions(registry), methods=["POST"]),
    ]


def _refusal(error: SurestepError) -> RefusedError:
    if isinstance(error, TooLongError):
        return RefusedError(400, str(error), "context_length_exceeded", "messages")
    return RefusedError(502, str(error), "agent_failed")


def _ending(reply: Reply) -> tuple[dict[str, int], dict[str, Any]]:
    """The usage, and the rest of the reply."""
    usage = reply.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    rest = {name: value for name, value in json.loads(sent(reply)).items() if name != "text"}
    return usage | {"total_tokens": reply.usage.tokens}, {"surestep": rest}


class _Completions:
    def __init__(self, registry: AgentRegistry) -> None:
        self._registry = registry

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection, receive)
        asked = ChatRequest.read(await request.body())
        name = self._registry.find(asked.model)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": name}
        scope, agent = asked.scope(), self._registry.agents[name]
        if asked.output_cls and agent.own_model is None:
            message = f"response_format: {name} is a panel or remote, and gives only text."
            raise RefusedError(400, message, "invalid_request", "response_format")
        with self._registry.seat(request):
            turn = self._registry.turn(name, asked.question, asked.history, scope, request.headers)
            if asked.stream:
                held = any(getattr(agent, option, None) for option in ("strict", "output_cls"))
                await _Stream(send, head, asked).play(turn, HeldAnswer(asked, held=held))
                return
            response = JSONResponse(head | await _whole(turn, asked))
        await response(connection, receive, send)


async def _whole(turn: AsyncGenerator[Event, None], asked: ChatRequest) -> dict[str, Any]:
    try:
        reply = await reply_of(turn)
    except SurestepError as error:
        raise _refusal(error) from None
    (content, reason), (usage, rest) = content_of(reply, asked), _ending(reply)
    message = {"role": "assistant", "content": content}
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
                raise _refusal(error) from None
            last = _data(_refusal(error).body)
        finally:
            pinging.cancel()
        await self._write(last, more=False)

    async def _show(self, event: Event, held_answer: HeldAnswer) -> None:
        inner = event.innermost if isinstance(event, events.Nested) else event
        if isinstance(inner, events.ToolFinished | events.PeerCalled):
            await self._write(self._chunk({"reasoning_content": hide_keys(f"{inner.call}\n")}))
        if text := held_answer.add(event):
            await self._write(self._chunk({"content": text}))
        if isinstance(event, events.TurnFinished):
            reason, (usage, rest) = content_of(event.reply, self._asked)[1], _ending(event.reply)
            await self._write(self._chunk({}, reason, **rest))
            if self._with_usage:
                await self._write(_data(self._head | {"choices": [], "usage": usage}))

    def _chunk(self, delta: dict[str, str], reason: str | None = None, **rest: Any) -> str:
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
