"""An operation's arguments, and the request that they make."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import httpx

from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import unique
from surestep_tools.openapi.spec import Node, Schemas, summary

_OUR_HEADERS = {"accept", "authorization", "content-length", "content-type", "cookie", "host"}
_JOINERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_WHOLE_BODY = ""
# Some APIs tell a parameter's bounds apart only by a sign in its name.
_SIGNS = {"<": "less_than", ">": "greater_than", "<=": "max", ">=": "min", "~": "like"}
_SIGNS |= {"!": "not", "!=": "not"}


@dataclass(frozen=True)
class Slot:
    """Where an argument goes."""

    place: str
    name: str
    joiner: str | None = ","
    """None if a list repeats the parameter."""
    deep: bool = False
    explode: bool = False
    style: str = ""
    """The spec's own, or "json" for a parameter that it gives as `content`."""

    def text(self, value: Any) -> str:
        if self.style == "json":
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        joiner = {"label": ".", "matrix": ";"}.get(self.style * self.explode, self.joiner or ",")
        if isinstance(value, dict):
            between = "=" if self.explode else joiner
            return joiner.join(f"{key}{between}{_text(item, ',')}" for key, item in value.items())
        return _text(value, f";{self.name}=" if joiner == ";" else joiner)

    def in_path(self, value: Any) -> str:
        text = self.text(value)
        # A client or a proxy resolves dots, even encoded ones, and so leaves the path.
        if {"", ".", ".."} & set(re.split(r"[/\\;]", unquote(text).strip())):
            raise ToolError(f'{self.name} cannot be "{text[:60]}". Give a plain value.')
        if self.style == "matrix":
            name = "" if isinstance(value, dict) and self.explode else f"{self.name}="
            return f";{name}{quote(text, safe=',;=')}"
        marks = ",=" if isinstance(value, dict | list) and self.style != "json" else ""
        return "." * (self.style == "label") + quote(text, safe=marks)


@dataclass
class Operation:
    method: str
    path: str
    slots: dict[str, Slot] = field(default_factory=dict)
    schema: Node = field(
        default_factory=lambda: {"type": "object", "properties": {}, "required": []}
    )
    media: str = ""
    body_required: bool = False

    def _add(self, slot: Slot, schema: Node, required: bool) -> None:
        # LlamaIndex passes arguments by keyword to a method, so none may be called self.
        spelt = re.sub(r"[<>!]=?|~", lambda sign: f"_{_SIGNS[sign[0]]}_", slot.name)
        name = re.sub(r"\W+", "_", spelt).strip("_") or "body"
        name = unique(name, {*self.slots, "self"})
        self.slots[name], self.schema["properties"][name] = slot, schema
        self.schema["required"] += [name] * required

    def add_parameters(
        self, given: list[Any], schemas: Schemas, hidden: set[tuple[str, str]]
    ) -> None:
        resolved = {(p.get("in"), str(p.get("name"))): p for p in map(schemas.resolve, given)}
        for name in re.findall(r"\{([^}]+)\}", self.path):
            resolved.setdefault(("path", name), {})
        for (place, name), parameter in sorted(resolved.items(), key=lambda p: p[0][0] != "path"):
            ours = place == "header" and name.lower() in _OUR_HEADERS
            secret = (place, name.lower()) in hidden
            if place not in ("path", "query", "header", "cookie") or ours or secret:
                continue
            media, content = next(iter((parameter.get("content") or {"": parameter}).items()))
            schema = dict(schemas.small((content or {}).get("schema"), 1))
            if description := summary(parameter.get("description"), 100):
                schema["description"] = description
            usual = "form" if place == "query" else "simple"
            style = "json" if "json" in media else parameter.get("style", usual)
            explode = bool(parameter.get("explode", style == "form"))
            joiner = None if place == "query" and explode else _JOINERS.get(style, ",")
            required = place == "path" or parameter.get("required") is True
            self._add(
                Slot(str(place), name, joiner, style == "deepObject", explode, style),
                schema,
                required,
            )

    def add_body(self, body: Node, schemas: Schemas) -> None:
        """An object's fields become arguments, since small models cannot nest."""
        if not (content := body.get("content")):
            return
        self.media = min(content, key=lambda kind: ("json" not in kind, "urlencoded" not in kind))
        schema = schemas.small((content[self.media] or {}).get("schema"))
        self.body_required = body.get("required") is True
        if not schema.get("properties"):
            self._add(Slot("body", _WHOLE_BODY), schema, self.body_required)
        for name, inner in schema.get("properties", {}).items():
            self._add(Slot("body", name), inner, name in schema.get("required", ()))

    def filled_path(self, args: Mapping[str, Any]) -> str:
        path = self.path.partition("#")[0]
        for name, slot in self.slots.items():
            if slot.place == "path":
                path = path.replace(f"{{{slot.name}}}", slot.in_path(args.get(name, "")))
        return path

    def request(self, base: str, args: Mapping[str, Any], extra: "Credentials") -> httpx.Request:
        given = [(self.slots[name], value) for name, value in args.items() if value is not None]
        url = httpx.URL(base + self.filled_path(args))
        query = [pair for slot, v in given if slot.place == "query" for pair in _pairs(slot, v)]
        query = [*url.params.multi_items(), *(q for q in query if q[0] not in extra.query)]
        headers = httpx.Headers({"accept": "application/json, */*"})
        cookies = {s.name: quote(s.text(v), safe="") for s, v in given if s.place == "cookie"}
        for slot, value in given:
            if slot.place == "header":
                if not (text := slot.text(value)).isprintable() or not text.isascii():
                    raise ToolError(f"{slot.name} must be one line of plain ASCII text.")
                headers[slot.name] = text.strip()
        if cookies := cookies | extra.cookies:
            headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        headers.update(extra.headers)
        fields = {slot.name: value for slot, value in given if slot.place == "body"}
        body = self._body(fields, headers) if fields or self.body_required else {}
        params = (*query, *extra.query.items())
        return httpx.Request(self.method, url, params=params, headers=headers, **body)

    def _body(self, fields: dict[str, Any], headers: httpx.Headers) -> dict[str, Any]:
        value = fields.get(_WHOLE_BODY, fields)
        if "form" in self.media and isinstance(value, dict):
            form: dict[str, list[str]] = {}
            for name, item in value.items():
                for key, text in _pairs(Slot("body", name, None, deep=True), item):
                    form.setdefault(key, []).append(text)
            parts = [(key, (None, text)) for key, texts in form.items() for text in texts]
            return {"data": form} if "urlencoded" in self.media else {"files": parts}
        is_json = "json" in self.media or not isinstance(value, str)
        headers["content-type"] = "application/json" if "*" in self.media else self.media
        return {"content": json.dumps(value, ensure_ascii=False) if is_json else value}


@dataclass
class Credentials:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)
    cookies: dict[str, str] = field(default_factory=dict, repr=False)


def _text(value: Any, joiner: str) -> str:
    if isinstance(value, list):
        return joiner.join(_text(item, joiner) for item in value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _pairs(slot: Slot, value: Any) -> Iterator[tuple[str, str]]:
    if slot.style == "json":
        yield slot.name, slot.text(value)
    elif isinstance(value, dict) and (slot.deep or slot.joiner is None):
        for key, item in value.items():
            name = f"{slot.name}[{key}]" if slot.deep else key
            yield from _pairs(Slot(slot.place, name, None, slot.deep), item)
    elif isinstance(value, list) and slot.joiner is None:
        yield from ((slot.name, _text(item, ",")) for item in value)
    else:
        yield slot.name, slot.text(value)
