"""What every request to the page passes: who it is from, and what it may fetch."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surestep.server.guard import foreign_part

PERSON = "surestep.person"
_COOKIE = "surestep_person"
_YEAR = 365 * 86400
# Gradio would give any visitor any file in its cache, and has routes that fetch from elsewhere.
_OFFERED = re.compile(
    r"/(?:|config/?|login/?|logout|theme\.css|favicon\.ico|manifest\.json|download/.*|(?:assets|static|svelte)/.*"
    r"|gradio_api/(?:info/?|app_id/?|upload|upload_progress|cancel|reset/?|queue/\w+|heartbeat/\w+|startup-events))"
)
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"


class PageGuard:
    def __init__(self, app: ASGIApp, *, has_logins: bool, is_framed: bool) -> None:
        self._app, self._has_logins, self._is_framed = app, has_logins, is_framed

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        if not self._has_logins and (part := foreign_part(request.scope, request.headers)):
            text = f"The request's {part} is not this machine. Others need a login each."
            return PlainTextResponse(text, 403)
        origin = request.headers.get("origin", "").partition("://")[2]
        if request.method != "GET" and origin not in ("", request.headers.get("host")):
            return PlainTextResponse("That request came from another site.", 403)
        if not _OFFERED.fullmatch(request.scope["path"]):
            return PlainTextResponse("There is nothing here.", 404)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        # With no logins, a person is a browser. A notebook's frame may be given no cookie.
        known = request.cookies.get(_COOKIE, "")
        token = known if re.fullmatch("[0-9a-f]{32}", known) else secrets.token_hex(16)
        scope[PERSON] = "notebook" if self._is_framed else f"browser {token}"

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                frames = "" if self._is_framed else "; frame-ancestors 'none'"
                headers["content-security-policy"] = _POLICY + frames
                if scope["path"] == "/":
                    cookie = f"{_COOKIE}={token}; Max-Age={_YEAR}; HttpOnly; SameSite=Lax; Path=/"
                    headers.append("set-cookie", cookie)
            await send(message)

        await (self._refusal(request) or self._app)(scope, receive, with_headers)
