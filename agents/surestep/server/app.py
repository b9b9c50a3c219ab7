"""The server: its routes, its socket, and stopping it gracefully."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Lifespan

from surestep.agent.roster import Agents, by_name
from surestep.errors import UsageError
from surestep.server import openai_api
from surestep.server.a2a_api import A2A
from surestep.server.guard import HEALTH, RequestGuard
from surestep.server.mcp_api import AgentTools
from surestep.server.registry import AgentRegistry, RefusedError
from surestep.system import process, settings
from surestep.text.secrets import remember_secret

KEY_VARIABLE = "SURESTEP_API_KEY"


def create_app(
    agents: Agents,
    *,
    api_key: str | None = None,
    max_turns: int = 64,
    max_body: int = 2**20,
    grace: float = process.GRACE,
    log: bool = False,
) -> Starlette:
    """An ASGI app that offers agents and panels over OpenAI's API, A2A and MCP.

    Args:
        agents: One, a list, or a dict by name. The first has the card at the root.
        api_key: By default SURESTEP_API_KEY. With none, only this machine is let in.
        max_turns: How many turns run at once. One more gets a 429.
        max_body: The largest request, in bytes.
        grace: How many seconds turns in flight get to finish when the server stops.
        log: Write a line to stderr for each turn.
    """
    process.check_positive(max_turns=max_turns, max_body=max_body, grace=grace)
    key = find_key(api_key)
    registry = AgentRegistry(by_name(agents), max_turns, log=log)
    a2a = A2A(registry, keyed=bool(key), grace=grace)
    mcp = StreamableHTTPSessionManager(AgentTools(registry).server, max_request_body_size=max_body)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with mcp.run():
            yield
            with suppress(TimeoutError):  # An A2A task can outlive its request.
                await asyncio.wait_for(registry.until_idle(), grace)
        for handler in a2a.handlers.values():
            await handler.aclose()

    turns = openai_api.AgentTurns(registry)
    routes = openai_api.routes(registry.agents, registry.find, turns, takes_tools=False)
    routes.append(Route("/mcp", mcp.asgi_app))
    return guarded_app([*routes, *a2a.routes()], registry, key, max_body, lifespan)


def find_key(given: str | None) -> str:
    """The key that requests must bring, if there is one."""
    key = given or settings.find_key(KEY_VARIABLE)[0]
    remember_secret(key)
    return key


def guarded_app(
    routes: Sequence[BaseRoute],
    registry: AgentRegistry,
    key: str,
    max_body: int,
    lifespan: Lifespan[Starlette] | None = None,
) -> Starlette:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", "turns": registry.turns})

    # A page has no way in but the key, or else being served from this machine.
    pages = ".*" if key else r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"
    anything = {"allow_methods": ["GET", "POST"], "allow_headers": ["*"]}
    return Starlette(
        routes=[*(Route(path, health) for path in HEALTH), *routes],
        middleware=[
            Middleware(CORSMiddleware, allow_origin_regex=pages, **anything),  # type: ignore[arg-type]
            Middleware(RequestGuard, key, max_body),
        ],
        exception_handlers={HTTPException: _no_such_route},
        lifespan=lifespan,
    )


async def _no_such_route(request: Request, error: Exception) -> Response:
    message = (
        f"there is no {request.method} {request.url.path:.200} here. "
        "Use GET /v1/models or /health, or POST /v1/chat/completions or /v1/responses. "
        "A base URL ends in /v1."
    )
    return RefusedError(getattr(error, "status_code", 404), message, "unknown_url").response()


def listen(host: str, port: int, api_key: str | None = None) -> socket.socket:
    """A socket whose connections wait until the server starts."""
    host = host.strip("[]")
    if not (process.is_loopback(host) or find_key(api_key)):
        raise UsageError(
            f"serving on {host or 'every address'} would let the whole network use it.\n"
            f"Set {KEY_VARIABLE} to a long secret, or leave the host at 127.0.0.1."
        )
    return bind(host, port)


def bind(host: str, port: int) -> socket.socket:
    host = host.strip("[]")
    # asyncio turns Nagle's algorithm off only for a socket that names its protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    held = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind((host, port))
        held.listen(2048)
    except (OSError, OverflowError, TypeError) as error:
        held.close()
        busy = getattr(error, "errno", None) == errno.EADDRINUSE
        fix = "Choose another --port, or 0 for any" if busy else "Check --host and --port"
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot listen on {host}:{port}: {cause}.\n{fix}.") from None
    return held


def url_of(held: socket.socket) -> str:
    host, port = held.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: ASGIApp, held: socket.socket, grace: float, ready: Callable[[], object]) -> None:
    """Serve until Ctrl-C or SIGTERM. A second Ctrl-C does not wait for the turns in flight."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=round(grace),
    )
    process.tidy_logs("uvicorn", "a2a", "mcp")
    server = uvicorn.Server(config)
    # uvicorn sends itself the signal again when it is done, before traces have been flushed.
    with held, process.on_stop(lambda: setattr(server, "should_exit", True)):
        ready()
        server.run([held])


def serve(
    agents: Agents,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    ready: Callable[[str], object] | None = None,
    **options: Any,
) -> None:
    """Serve until Ctrl-C or SIGTERM. `ready` is given the URL; `options` are `create_app`'s."""
    app = create_app(agents, **options)
    held = listen(host, port, options.get("api_key"))
    run(app, held, options.get("grace", process.GRACE), lambda: ready and ready(url_of(held)))
