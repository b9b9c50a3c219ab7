"""Agents over A2A: their cards, and the routes of the official SDK."""

import json
from contextlib import nullcontext
from importlib.metadata import version
from urllib.parse import quote

from a2a import types
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from surestep.remote import wire
from surestep.server.a2a_tasks import Executor, RecentTasks
from surestep.server.guard import CARD, visit
from surestep.server.registry import AgentRegistry
from surestep.text.secrets import redact

_SENDING = ("SendMessage", "SendStreamingMessage", "message/send", "message/stream")


class A2A:
    """The first agent is at the root, and each is at /agents/NAME."""

    def __init__(self, registry: AgentRegistry, *, keyed: bool, grace: float) -> None:
        self._registry, self._keyed = registry, keyed
        self.handlers = {
            name: DefaultRequestHandler(
                Executor(registry, name), RecentTasks(), self._card(name, "/")
            )
            for name in registry.agents
        }
        self._endpoints = {
            name: create_jsonrpc_routes(
                handler, "/", enable_v0_3_compat=True, shutdown_grace_period=grace
            )[0].app
            for name, handler in self.handlers.items()
        }

    def routes(self) -> list[Route]:
        return [
            Route(CARD, self._show_card),
            Route("/agents/{name:path}" + CARD, self._show_card),
            Route("/", self, methods=["POST"]),
            Route("/agents/{name:path}", self, methods=["POST"]),
        ]

    def _name(self, request: Request) -> str:
        wanted = request.path_params.get("name", "").rstrip("/")
        return self._registry.find(wanted) if wanted else next(iter(self._registry.agents))

    def _card(self, name: str, base: str) -> types.AgentCard:
        purpose = redact(self._registry.agents[name].purpose)
        url = f"{base}agents/{quote(name, safe='')}"
        extension = types.AgentExtension(
            uri=wire.EXTENSION, description="History, a deadline and a step budget as metadata."
        )
        card = types.AgentCard(
            name=name,
            description=purpose,
            version=version("surestep"),
            supported_interfaces=[
                types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=each)
                for each in ("1.0", "0.3")
            ],
            capabilities=types.AgentCapabilities(streaming=True, extensions=[extension]),
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[types.AgentSkill(id=name, name=name, description=purpose, tags=["chat"])],
        )
        if self._keyed:
            card.security_schemes["key"].http_auth_security_scheme.scheme = "bearer"
            card.security_requirements.add().schemes["key"].SetInParent()
        return card

    async def _show_card(self, request: Request) -> Response:
        # Only the request tells by which address others know this server.
        base = request.url.replace(path=request.scope.get("root_path", "") + "/", query="")
        return JSONResponse(agent_card_to_dict(self._card(self._name(request), str(base))))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, sending = self._name(Request(scope)), False
        try:
            data = json.loads(visit.get().body)
            json.dumps(data, ensure_ascii=False).encode()  # Half a character would crash the SDK.
            sending = isinstance(data, dict) and data.get("method") in _SENDING
        except (ValueError, RecursionError):
            error = {"code": -32700, "message": "the body is not JSON in UTF-8."}
            await JSONResponse({"jsonrpc": "2.0", "id": None, "error": error})(scope, receive, send)
            return
        with self._registry.seat(visit.get()) if sending else nullcontext():
            await self._endpoints[name](scope, receive, send)
