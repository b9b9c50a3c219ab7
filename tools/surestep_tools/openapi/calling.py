"""Sending an operation's request, and keeping the key from the model and from other hosts."""

import base64
import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, unquote

import httpx

from surestep_tools.common.errors import ToolError, suggest
from surestep_tools.common.http import MOST_REDIRECTS, Fetched, send, web_address
from surestep_tools.common.text import cut, decode, short, without
from surestep_tools.openapi.operations import Credentials, Operation
from surestep_tools.openapi.spec import Node

_LARGEST_REPLY = 4 * 2**20


def credentials(scheme: Node, key: str) -> Credentials:
    """Where the spec's security scheme wants the key. With no scheme, it is a bearer token."""
    if scheme.get("type") == "apiKey":
        place = {"query": "query", "cookie": "cookies"}.get(str(scheme.get("in")), "headers")
        return Credentials(**{place: {str(scheme.get("name")): key}})
    if str(scheme.get("scheme")).lower() == "basic":
        pair = key if ":" in key else f"{key}:"
        return Credentials({"authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"})
    return Credentials({"authorization": f"Bearer {key}"})


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class Caller:
    def __init__(
        self, paths: Iterable[str], secrets: Iterable[str], seconds: float, characters: int
    ) -> None:
        self._paths, self._seconds, self._characters = list(paths), seconds, characters
        self._secrets = {
            form
            for key in secrets
            for form in (key, quote(key, safe=""), quote_plus(key), json.dumps(key)[1:-1])
        }

    def _check_path(self, operation: Operation, args: Mapping[str, Any]) -> None:
        """Some servers decode %2F before they route, and a value can spell a fixed path."""
        path = unquote(operation.filled_path(args))
        longer = path.count("/") > operation.path.count("/")
        for other in self._paths:
            pattern = re.sub(r"\\\{.+?\\\}", "[^/]+", re.escape(other)) if longer else None
            if other != operation.path and (
                other == path or (pattern and re.fullmatch(pattern, path))
            ):
                raise ToolError(f"those arguments would reach {other}, which is another operation.")

    def call(
        self, operation: Operation, base: str, keys: Credentials, args: Mapping[str, Any]
    ) -> str:
        if unknown := [name for name in args if name not in operation.slots]:
            raise ToolError(
                f'there is no argument "{unknown[0]}". {suggest(unknown[0], operation.slots)}'
            )
        self._check_path(operation, args)
        sent = [
            value.rpartition(" ")[2]
            for value in keys.headers.values()
            if value.startswith("Basic ")
        ]
        fetched = self._follow(operation.request(base, args, keys), keys)
        response = fetched.response
        text = without([*self._secrets, *sent], _body(fetched))
        if not response.is_success:
            hint = " Check the API's key." if response.status_code in (401, 403) else ""
            raise ToolError(
                f"HTTP {response.status_code} {response.reason_phrase}: {short(text, 300)}{hint}"
            )
        following = response.links.get("next", {}).get("url", "").partition("?")[2]
        more = without(self._secrets, f"\n(The next page: {following[:300]})") * bool(following)
        shown = cut(text, self._characters) or f"Done (HTTP {response.status_code})."
        return shown + more if more else shown

    def _follow(self, request: httpx.Request, keys: Credentials) -> Fetched:
        until, home = time.monotonic() + self._seconds, _origin(request.url)
        for _ in range(MOST_REDIRECTS):
            fetched = send(request, until, _LARGEST_REPLY)
            if fetched.location is None:
                return fetched
            url = web_address(fetched.location, request.url)
            same_request = fetched.response.status_code in (307, 308) or request.method == "HEAD"
            method = request.method if same_request else "GET"
            if _origin(url) == home == _origin(request.url):
                headers = {
                    n: v for n, v in request.headers.items() if same_request or "content-" not in n
                }
                url = url.copy_merge_params(keys.query) if keys.query else url
                content = request.read() if same_request else None
                request = httpx.Request(method, url, headers=headers, content=content)
            elif method in ("GET", "HEAD") and without(self._secrets, str(url)) == str(url):
                request = httpx.Request(method, url)
            else:
                raise ToolError(f"the API redirects to {url.host}, which is not sent keys or data.")
        raise ToolError("the API redirects too many times.")


def _body(fetched: Fetched) -> str:
    text = decode(fetched.body) if fetched.whole else fetched.body.decode(errors="replace")
    if text is None or re.match(
        "image|audio|video", fetched.response.headers.get("content-type", "")
    ):
        return f"({len(fetched.body):,} bytes that are not text)"
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False, separators=(", ", ": "))
    return text.strip()
