"""One HTTP request, with a limit on its size and on its whole time."""

import logging
import time
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext

import httpx

from surestep_tools.common.errors import ToolError

MOST_REDIRECTS = 5
# httpx logs each URL, and ours can hold a key.
_sending = ContextVar("surestep_tools_sending", default=False)
logging.getLogger("httpx").addFilter(lambda _: not _sending.get())


@dataclass(frozen=True)
class Fetched:
    response: httpx.Response
    body: bytes
    whole: bool

    @property
    def location(self) -> str | None:
        moved = self.response.status_code in (301, 302, 303, 307, 308)
        return self.response.headers.get("location") if moved else None


@cache
def certificates() -> SSLContext:
    """Loading them takes 40 ms, which every new client would spend again."""
    return httpx.create_ssl_context()


def send(request: httpx.Request, until: float, largest: int, *, proxy: bool = True) -> Fetched:
    """It follows no redirect. Errors name only the host, since a URL can hold a key."""
    host, body = request.headers["host"], bytearray()
    late = ToolError(f"{host} did not answer in time. Try again later.")
    request.headers.setdefault("user-agent", "surestep")
    request.extensions["timeout"] = httpx.Timeout(max(until - time.monotonic(), 0.001)).as_dict()
    quiet = _sending.set(True)
    try:
        with httpx.Client(verify=certificates(), trust_env=proxy) as client:
            response = client.send(request, stream=True)
            for piece in response.iter_bytes():
                body += piece
                if len(body) > largest:
                    break
                if time.monotonic() > until:
                    raise late
    except httpx.TimeoutException:
        raise late from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) if isinstance(error, httpx.NetworkError) else type(error).__name__
        raise ToolError(
            f"cannot reach {host} ({cause}). Check the address and the network."
        ) from None
    finally:
        _sending.reset(quiet)
    return Fetched(response, bytes(body[:largest]), len(body) <= largest)


def web_address(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise ToolError("that is not a web address. Give one that starts with http:// or https://.")
