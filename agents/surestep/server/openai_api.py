"""Agents as models on OpenAI's API."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Send
from starlette.types import Scope as Connection

from surestep.server import completions
from surestep.server.chat_requests import ChatRequest, bad_request
from surestep.server.held_answer import HeldAnswer
from surestep.server.registry import AgentRegistry


def routes(names: Iterable[str], find: Callable[[str], str], complete: ASGIApp) -> list[Route]:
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
        Route("/v1/chat/completions", complete, methods=["POST"]),
    ]


class AgentTurns:
    """Each request is a whole turn of an agent, with its own tools."""

    def __init__(self, registry: AgentRegistry) -> None:
        self._registry = registry

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection, receive)
        asked = ChatRequest.read(await request.body())
        name = self._registry.find(asked.model)
        scope, agent = asked.scope(), self._registry.agents[name]
        if asked.output_cls and agent.own_model is None:
            message = f"response_format: {name} is a panel or remote, and gives only text."
            raise bad_request(message, "response_format")
        held = any(getattr(agent, option, None) for option in ("strict", "output_cls"))
        with self._registry.seat(request):
            turn = self._registry.turn(name, asked.question, asked.history, scope, request.headers)
            response = await completions.respond(
                turn, asked, name, send, HeldAnswer(asked, held=held)
            )
        if response:
            await response(connection, receive, send)
