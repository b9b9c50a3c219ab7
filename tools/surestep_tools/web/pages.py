"""Reading a web page, and never one on a private network unless that is allowed."""

import ipaddress
import re
import socket
import time
import urllib.request

import httpx

from surestep_tools.common.errors import ToolError
from surestep_tools.common.html import page_text
from surestep_tools.common.http import MOST_REDIRECTS, Fetched, send, web_address
from surestep_tools.common.text import decode

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):  # It may carry an IPv4 address.
        carried = address in _NAT64 or int(address) < 2**32
        inner = ipaddress.IPv4Address(int(address) % 2**32) if carried else None
        address = inner or address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def _addresses(url: httpx.URL) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ToolError(
            f"there is no host {url.host}. Check the address and the network."
        ) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _get(url: httpx.URL, until: float, largest: int, allowed: bool) -> Fetched:
    # A compressed page could unpack to far more than the limit in one piece.
    headers = {"host": url.netloc.decode(), "accept-encoding": "identity"}
    addresses = [] if allowed else _addresses(url)
    if not all(map(is_public, addresses)):
        raise ToolError(f"{url.host} is a private or loopback address, which is not allowed.")
    proxied = {url.scheme, "all"} & urllib.request.getproxies().keys()
    if allowed or proxied:
        return send(httpx.Request("GET", url, headers=headers), until, largest)
    # The address that was checked is the one that is used, whatever DNS says next.
    pinned = url.copy_with(host=min(addresses, key=lambda address: ":" in address))
    name = {"sni_hostname": url.raw_host.decode()}
    request = httpx.Request("GET", pinned, headers=headers, extensions=name)
    return send(request, until, largest, proxy=False)


def _text(fetched: Fetched) -> str:
    kind = fetched.response.headers.get("content-type", "text/html").lower()
    if not re.search("text|json|xml", kind):
        raise ToolError(f"that is not a page of text, but {kind[:60]}.")
    charset = fetched.response.charset_encoding
    charset = "cp1252" if charset in ("iso-8859-1", "latin1") else charset  # As browsers read it.
    if "html" not in kind:
        return decode(fetched.body) or fetched.body.decode(errors="replace")
    markup = fetched.body if fetched.whole else fetched.body.rpartition(b"<")[0] or fetched.body
    return page_text((None if charset else decode(markup)) or markup, charset, "web")


def read(address: str, seconds: float, largest: int, allow_private: bool | list[str]) -> str:
    address = address.strip()
    url = web_address(address if re.match(r"[a-zA-Z]+:(?!\d)", address) else f"https://{address}")
    until = time.monotonic() + seconds
    for _ in range(MOST_REDIRECTS + 1):
        hosts = allow_private if isinstance(allow_private, list) else []
        allowed = allow_private is True or bool({url.host, url.netloc.decode()} & {*hosts})
        fetched = _get(url, until, largest, allowed)
        if fetched.location is None:
            break
        url = web_address(fetched.location, url)
    if not fetched.response.is_success:
        problem = "too many redirects" if fetched.location else fetched.response.reason_phrase
        raise ToolError(f"{url.host} answered HTTP {fetched.response.status_code} ({problem}).")
    return _text(fetched) or "The page has no text."
