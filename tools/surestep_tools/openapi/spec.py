"""Making an OpenAPI document's schemas small."""

import re
from typing import Any
from urllib.parse import unquote

from surestep_tools.common.text import short

Node = dict[str, Any]

_DEEPEST = 3
_MOST_OPTIONS = 4
_KEPT = ("enum", "default", "minimum", "maximum")
_TYPES = ("string", "integer", "number", "boolean", "array", "object")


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
