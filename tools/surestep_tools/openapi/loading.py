"""Loading an OpenAPI document, with the files beside it that it refers to."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx
import yaml

from surestep_tools.common.errors import ToolError, warn
from surestep_tools.common.http import MOST_REDIRECTS, send, web_address
from surestep_tools.common.text import decode, read_text, short
from surestep_tools.openapi.spec import Node

Place = Path | httpx.URL

_LARGEST = 64 * 2**20
_MOST_FILES = 2000
_OUTSIDE = re.compile(r"""\$ref["']?\s*:\s*["']?[^#"'\s]""")
_FILES = "x-surestep-files"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """OpenAPI is YAML 1.2, in which NO, 10:30 and 2027-03-03 are text."""


_YAML_1_2 = {
    "bool": re.compile("(?:[Tt]rue|TRUE|[Ff]alse|FALSE)$"),
    "int": re.compile("-?(?:0|[1-9][0-9]*)$"),
    "float": re.compile(r"-?[0-9]+\.[0-9]+(?:[eE][-+][0-9]+)?$"),
}
_Loader.yaml_implicit_resolvers = {
    first: [
        (tag, _YAML_1_2.get(tag.rpartition(":")[2], pattern))
        for tag, pattern in resolvers
        if not tag.endswith(("timestamp", "value"))
    ]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _download(address: str, headers: dict[str, str]) -> tuple[str, httpx.URL]:
    url, until = web_address(address), time.monotonic() + 60
    for _ in range(MOST_REDIRECTS + 1):
        fetched = send(httpx.Request("GET", url, headers=headers), until, _LARGEST)
        if fetched.location is None:
            break
        url, headers = web_address(fetched.location, url), {}
    if not (fetched.response.is_success and fetched.whole):
        problem = f"HTTP {fetched.response.status_code}" if fetched.whole else "it is over 64 MB"
        locked = fetched.response.status_code in (401, 403)
        fix = "Give base_url and headers, or save it to a file" if locked else "Check its address"
        raise ToolError(f"cannot fetch the spec from {url.host} ({problem}). {fix}.")
    return decode(fetched.body) or "", url


def _parsed(text: str, name: object) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Loader)  # noqa: S506
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ToolError(f"{name} is not JSON or YAML: {short(error, 200)}. Fix that.") from None


def _beside(place: Place, address: str) -> Place:
    if isinstance(place, Path) and "://" not in address:
        return (place.parent / unquote(address)).resolve()
    if isinstance(place, httpx.URL) and (url := web_address(address, place)).netloc == place.netloc:
        return url
    raise ToolError("it is on another server than the spec")


def _bundle(document: Node, home: Place, headers: dict[str, str]) -> None:
    """Put each file that is referred to into the document, and point the references there."""
    files: list[Any] = []
    pointers, seen = {home: "#"}, set()
    waiting: list[tuple[Any, Place]] = [(document, home)]

    def pointer(place: Place) -> str:
        if place not in pointers:
            if len(files) >= _MOST_FILES:
                raise ToolError(f"the spec has over {_MOST_FILES} files")
            local = isinstance(place, Path)
            text = (
                read_text(Path(str(place)), _LARGEST)
                if local
                else _download(str(place), headers)[0]
            )
            files.append(_parsed(text, "it"))
            pointers[place] = f"#/{_FILES}/{len(files) - 1}"
            waiting.append((files[-1], place))
        return pointers[place]

    missing: dict[str, str] = {}
    while waiting:
        node, place = waiting.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        waiting += [(part, place) for part in (node.values() if isinstance(node, dict) else node)]
        if isinstance(node, dict) and isinstance(node.get("$ref"), str):
            address, _, inside = node["$ref"].partition("#")
            try:
                if address not in missing:
                    node["$ref"] = pointer(_beside(place, address) if address else place) + inside
            except ToolError as error:
                missing[address] = str(error).rstrip(".")
    for address, cause in missing.items():
        warn(f"the spec refers to {short(address, 100)}, which is left out: {cause}.")
    document[_FILES] = files


def load(source: str | os.PathLike[str], headers: dict[str, str]) -> tuple[Node, httpx.URL | None]:
    """The document, and the URL that it came from."""
    name = str(source).partition("?")[0]
    if re.match("https?://", name, re.IGNORECASE):
        text, url = _download(str(source), headers)
    else:
        text, url = read_text(Path(source).expanduser(), _LARGEST), None
    document = _parsed(text, name)
    document = document if isinstance(document, dict) else {}
    if "swagger" in document:
        raise ToolError(f"{name} is Swagger 2.0. Convert it to OpenAPI 3 first.")
    if not str(document.get("openapi")).startswith("3"):
        raise ToolError(
            f"{name} is not an OpenAPI 3 document. Give the spec, such as openapi.json."
        )
    if _OUTSIDE.search(text):
        stayed = url is None or url.netloc == web_address(name).netloc
        _bundle(document, url or Path(source).expanduser().resolve(), headers if stayed else {})
    return document, url
