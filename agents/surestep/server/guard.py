"""What every request passes first: who may ask, how much they may send, and noticing them go."""

import asyncio
import hmac
import ipaddress
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surestep.server.registry import RefusedError
from surestep.system.process import is_loopback

CARD = "/.well-known/agent-card.json"
VISIT = "surestep.visit"
HEALTH = ("/health", "/healthz")
_SECONDS_FOR_BODY = 60


@dataclass(eq=False)
class Visit:
    body: bytes
    gone: asyncio.Event = field(default_factory=asyncio.Event)
    """Set if the client leaves before its answer is complete."""


visit: ContextVar[Visit] = ContextVar("surestep_visit")


def _is_local(url: str) -> bool:
    with suppress(ValueError):
        return "@" not in url and is_loopback(urlsplit(url).hostname)
    return False


def foreign_part(scope: Scope, headers: Headers) -> str:
    """Any web page can send a request to loopback, or have its own name resolve to it."""
    foreign = [
        name
        for name, prefix in (("Host", "//"), ("Origin", ""))
        if not all(_is_local(prefix + value) for value in headers.getlist(name))
    ]
    # Another server may be running this app on any address.
    with suppress(ValueError, TypeError):
        foreign += ["address"] * (not ipaddress.ip_address(scope["client"][0]).is_loopback)
    return next(iter(foreign), "")


class RequestGuard:
    def __init__(self, app: ASGIApp, key: str, max_body: int) -> None:
        self._app, self._key, self._max_body = app, key, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            headers = Headers(scope=scope)
            (self._check_key if self._key else self._check_origin)(scope, headers)
            if (body := await self._read(headers, receive)) is not None:
                await self._attend(scope, body, receive, send)
        except RefusedError as refusal:
            await refusal.response()(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        is_card = path == CARD or (path.startswith("/agents/") and path.endswith(CARD))
        if scope["method"] in ("GET", "HEAD") and (is_card or path in HEALTH):
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        right = hmac.compare_digest(given.strip().encode("latin-1"), self._key.encode())
        if not (right and scheme.lower() == "bearer"):
            raise RefusedError(
                401,
                "the key is missing or wrong. Send the server's SURESTEP_API_KEY as a Bearer key.",
                "invalid_api_key",
            )

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        if part := foreign_part(scope, headers):
            raise RefusedError(
                403,
                f"the request's {part} is not this machine. "
                "Set SURESTEP_API_KEY on the server to let others in.",
                "foreign_origin",
            )

    async def _read(self, headers: Headers, receive: Receive) -> bytes | None:
        """The body, or None if the client left."""
        body, stated = bytearray(), headers.get("content-length", "0")
        size = int(stated) if stated.isdecimal() and len(stated) < 20 else 0
        try:
            async with asyncio.timeout(_SECONDS_FOR_BODY):
                while max(size, len(body)) <= self._max_body:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return None
                    body += message.get("body", b"")
                    if not message.get("more_body") and len(body) <= self._max_body:
                        return bytes(body)
        except TimeoutError:
            raise RefusedError(408, "the body did not arrive. Send it again.", "timeout") from None
        raise RefusedError(
            413,
            f"the request is over {self._max_body:,} bytes. Send less, or raise --max-body.",
            "request_too_large",
        )

    async def _attend(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Run the app, and cancel it if the client leaves first."""
        visit.set(current := Visit(body))
        scope[VISIT] = current  # For a handler that runs in another task.
        unread: list[Message] = [{"type": "http.request", "body": body}]
        begun = answered = False

        async def replay() -> Message:
            if unread:
                return unread.pop()
            await current.gone.wait()
            return {"type": "http.disconnect"}

        async def forward(message: Message) -> None:
            nonlocal begun, answered
            begun = True
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            if not answered:
                current.gone.set()
                work.cancel()

        work = asyncio.ensure_future(self._app(scope, replay, forward))
        watching = asyncio.ensure_future(watch())
        try:
            await work
        except asyncio.CancelledError:
            left = current.gone.is_set()
            current.gone.set()
            if not (left or begun):
                message = (
                    "the server stopped before the turn was done. Some of its tools may have run."
                )
                raise RefusedError(503, message, "stopped") from None
        finally:
            watching.cancel()
