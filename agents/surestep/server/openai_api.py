"""Agents as models on OpenAI's API."""

import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from surestep.events import Event
from surestep.server import completions
from surestep.server.chat_requests import ChatRequest, bad_request, json_object, validated
from surestep.server.held_answer import HeldAnswer
from surestep.server.registry import AgentRegistry, RefusedError
from surestep.server.response_requests import KeptResponses, ResponseRequest
from surestep.server.responses import Responding

Respond = Callable[
    [AsyncGenerator[Event, None], ChatRequest, str, HeldAnswer], Awaitable[Response | None]
]
Serve = Callable[[Request, dict[str, Any], Respond], Awaitable[Response | None]]
"""It is given a chat request, and how to send the events of its turn."""

_IN_RESPONSES = {
    "messages": "input",
    "response_format": "text.format",
    "max_tokens": "max_output_tokens",
}


class _Completions:
    def __init__(self, serve: Serve) -> None:
        self._serve = serve

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection, receive)
        if response := await self._answer(request, json_object(await request.body()), send):
            await response(connection, receive, send)

    async def _answer(self, request: Request, body: dict[str, Any], send: Send) -> Response | None:
        return await self._serve(request, body, partial(completions.respond, send))


class _Responses(_Completions):
    def __init__(self, serve: Serve, *, takes_tools: bool) -> None:
        self._serve, self._takes_tools, self._kept = serve, takes_tools, KeptResponses()

    async def _answer(self, request: Request, body: dict[str, Any], send: Send) -> Response | None:
        asked = validated(ResponseRequest, body)
        if asked.tools and not self._takes_tools:
            cause = "tools: an agent runs its own. Use `surestep proxy` for tools of yours."
            raise bad_request(cause, "tools")
        responding = Responding(asked, self._kept)
        try:
            return await self._serve(request, responding.chat, partial(responding.respond, send))
        except RefusedError as refused:
            error = refused.body["error"]
            if own := _IN_RESPONSES.get(re.split(r"\W", param := error["param"] or "")[0]):
                error.update(param=own, message=str(error["message"]).replace(param, own, 1))
            raise


def routes(
    names: Iterable[str], find: Callable[[str], str], serve: Serve, *, takes_tools: bool
) -> list[Route]:
    """`find` gives the model that a name stands for."""
    created = int(time.time())

    def entry(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": created, "owned_by": "surestep"}

    async def models(_: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(map(entry, names))})

    async def model(request: Request) -> Response:
        return JSONResponse(entry(find(request.path_params["name"])))

    return [
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", model),
        Route("/v1/chat/completions", _Completions(serve), methods=["POST"]),
        Route("/v1/responses", _Responses(serve, takes_tools=takes_tools), methods=["POST"]),
    ]


class AgentTurns:
    """Each request is a whole turn of an agent, with its own tools."""

    def __init__(self, registry: AgentRegistry) -> None:
        self._registry = registry

    async def __call__(
        self, request: Request, body: dict[str, Any], respond: Respond
    ) -> Response | None:
        asked = ChatRequest.read(body)
        name = self._registry.find(asked.model)
        scope, agent = asked.scope(), self._registry.agents[name]
        if asked.output_cls and agent.own_model is None:
            message = f"response_format: {name} is a panel or remote, and gives only text."
            raise bad_request(message, "response_format")
        held = any(getattr(agent, option, None) for option in ("strict", "output_cls"))
        with self._registry.seat(request):
            turn = self._registry.turn(name, asked.question, asked.history, scope, request.headers)
            return await respond(turn, asked, name, HeldAnswer(asked, held=held))
