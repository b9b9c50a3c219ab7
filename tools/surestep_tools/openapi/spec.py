"""Loading an OpenAPI document, and making its schemas small."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx
import yaml

from surestep_tools.common.errors import ToolError
from surestep_tools.common.http import MOST_REDIRECTS, send, web_address
from surestep_tools.common.text import decode, read_text, short

Node = dict[str, Any]

_LARGEST = 64 * 2**20
_DEEPEST = 3
_MOST_OPTIONS = 4
_KEPT = ("enum", "default", "minimum", "maximum")
_TYPES = ("string", "integer", "number", "boolean", "array", "object")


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


def load(source: str | os.PathLike[str], headers: dict[str, str]) -> tuple[Node, httpx.URL | None]:
    """The document, and the URL that it came from."""
    name = str(source).partition("?")[0]
    if re.match("https?://", name, re.IGNORECASE):
        text, url = _download(str(source), headers)
    else:
        text, url = read_text(Path(source).expanduser(), _LARGEST), None
    try:
        is_json = text.lstrip().startswith("{")
        document = json.loads(text) if is_json else yaml.load(text, _Loader)  # noqa: S506
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ToolError(f"{name} is not JSON or YAML: {short(error, 200)}. Fix that.") from None
    document = document if isinstance(document, dict) else {}
    if "swagger" in document:
        raise ToolError(f"{name} is Swagger 2.0. Convert it to OpenAPI 3 first.")
    if not str(document.get("openapi")).startswith("3"):
        raise ToolError(
            f"{name} is not an OpenAPI 3 document. Give the spec, such as openapi.json."
        )
    return document, url


class Schemas:
    def __init__(self, document: Node) -> None:
        self._document = document
        self._done: dict[tuple[int, int], Node] = {}

    def resolve(self, node: Any) -> Node:
        """What a `$ref` points to. One that leaves the document, or goes round, is any value."""
        for _ in range(20):
            if not (isinstance(node, dict) and isinstance(reference := node.get("$ref"), str)):
                return node if isinstance(node, dict) else {}
            node = self._document if reference.startswith("#/") else None
            for part in unquote(reference).split("/")[1:]:
                key = part.replace("~1", "/").replace("~0", "~")
                if isinstance(node, list) and key.isdecimal():
                    node = dict(enumerate(node)).get(int(key))
                else:
                    node = node.get(key) if isinstance(node, dict) else None
        return {}

    def small(self, node: Any, depth: int = 0) -> Node:
        """Plain JSON Schema with no references. What lies too deep is left unchecked."""
        if not (schema := self.resolve(node)) or depth > 2 * _DEEPEST:
            return {}
        key = (id(schema), depth)
        if key not in self._done:
            self._done[key] = {}  # What a schema that is made of itself gets.
            self._done[key] = self._small(schema, depth)
        return self._done[key]

    def _small(self, schema: Node, depth: int) -> Node:
        found = {key: schema[key] for key in _KEPT if schema.get(key) is not None}
        found |= {"enum": [schema["const"]]} if "const" in schema else {}
        written = schema.get("type") or ("object" if "properties" in schema else [])
        kinds = [k for k in (written if isinstance(written, list) else [written]) if k in _TYPES]
        found |= {"type": kinds[0]} if len(kinds) == 1 else {}
        if kinds == ["string"] and "enum" in found:
            found["enum"] = [str(value) for value in found["enum"] if value is not None]
        if schema.get("format") in ("date", "date-time"):
            found["format"] = schema["format"]
        if description := summary(schema.get("description"), 100):
            found["description"] = description
        if kinds == ["array"]:
            found["items"] = self.small(schema.get("items"), depth + 1)
        elif kinds == ["object"]:
            found |= self._fields(schema, depth)
        for part in reversed(schema.get("allOf") or ()):
            found = _merged(self.small(part, depth), found)
        options = schema.get("oneOf") or schema.get("anyOf") or ()
        choices = [self.small(o, depth) for o in options if self.resolve(o).get("type") != "null"]
        if len(choices) == 1:
            return _merged(choices[0], found)
        if choices and all("properties" in choice for choice in choices):
            found = _merged(_any_of(choices), found)
        elif 0 < len(choices) <= _MOST_OPTIONS and all(choices) and "type" not in found:
            found["anyOf"] = choices
        return found

    def _read_only(self, field: Any) -> bool:
        return isinstance(field, dict) and bool((self.resolve(field) | field).get("readOnly"))

    def _fields(self, schema: Node, depth: int) -> Node:
        given = schema.get("properties") if depth < _DEEPEST else None
        if not isinstance(given, dict) or not given:
            return {}
        writable = {str(n): f for n, f in given.items() if not self._read_only(f)}
        required = schema.get("required") if isinstance(schema.get("required"), list) else []
        return {
            "properties": {name: self.small(field, depth + 1) for name, field in writable.items()},
            "required": [name for name in required or () if name in writable],
        }


def _any_of(shapes: list[Node]) -> Node:
    """One object that takes the fields of each. Of a shared field it keeps what they agree on."""
    fields: Node = {}
    for shape in shapes:
        for name, field in shape["properties"].items():
            before = fields.get(name, field)
            fields[name] = {key: value for key, value in before.items() if field.get(key) == value}
            if "enum" in before and "enum" in field:
                others = [value for value in field["enum"] if value not in before["enum"]]
                fields[name]["enum"] = [*before["enum"], *others]
    required = [n for n in fields if all(n in shape.get("required", ()) for shape in shapes)]
    return {"type": "object", "properties": fields, "required": required}


def _merged(base: Node, over: Node) -> Node:
    merged = base | over
    if "properties" in merged:
        merged["properties"] = base.get("properties", {}) | over.get("properties", {})
        merged["required"] = list(
            dict.fromkeys([*base.get("required", ()), *over.get("required", ())])
        )
    return merged


def summary(text: object, limit: int) -> str:
    """The first sentence, without its links."""
    start = re.sub(r"\[([^]]*)\]\([^)]*\)|</?\w+>", r"\1", str(text or "")[:600]).strip()
    return short(re.split(r"(?<=\w\w[.。])\s|\n\n", start)[0], limit)
