"""A tool as the model sees it."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from surestep.text.formatting import one_line, to_json

Schema = dict[str, Any]

_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_DEEPEST = 5
_NOT_IN_GRAMMARS = {"pattern", "minLength", "maxLength", "minItems", "maxItems"}
_NOT_IN_GRAMMARS |= {"description", "default"}


@dataclass(frozen=True)
class ToolSchema:
    """A tool's name, description and parameters, and what its author declared."""

    name: str
    description: str
    parameters: Schema
    """JSON Schema, as `simplify` leaves it."""
    convert: Callable[[Mapping[str, Any]], dict[str, Any]]
    """Turns JSON arguments into the function's own types, or raises `ValueError`."""
    repeatable: bool = False
    read_only: bool | None = None
    """What its author declared, if anything."""
    delegates: bool = False
    """It hands the job to another agent, which checks its own calls."""

    @property
    def properties(self) -> dict[str, Schema]:
        return dict(self.parameters.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return list(self.parameters.get("required", ()))

    @cached_property
    def signature(self) -> str:
        """Shown instead of the schema, which small models copy into their calls."""
        return f"{self.name}({_fields(self.parameters)})"

    @cached_property
    def line(self) -> str:
        """The signature and the description, as one line of a prompt."""
        notes = [
            f"{name}: {one_line(schema['description'], 160).rstrip('.')}."
            for name, schema in self.properties.items()
            if schema.get("description")
        ]
        text = " ".join([one_line(self.description, 600), *notes]).strip()
        return f"{self.signature}: {text}" if text else self.signature

    @cached_property
    def native(self) -> Schema:
        """The tool as an entry of `Prompt.tools`."""
        # Ollama's client drops the fields of a nested object, so the description repeats them.
        nested = "{" in self.signature
        description = f"{self.description}\n{self.signature}" if nested else self.description
        return {
            "name": wire_name(self.name),
            "description": description,
            "parameters": self.parameters,
        }


def wire_name(name: str) -> str:
    """A tool's name in the few characters that providers allow, distinct from any other's."""
    allowed = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
    return name if allowed == name else f"{allowed[:55]}_{zlib.crc32(name.encode()):08x}"


def simplify(schema: Any, root: Schema | None = None, depth: int = 0) -> Schema:
    """Inline references, read `X or null` as X, and drop titles. Recursive types are cut off."""
    if not isinstance(schema, dict):
        return {}
    root = schema if root is None else root
    rest = {k: v for k, v in schema.items() if k not in ("title", "$defs", "definitions")}
    if reference := rest.pop("$ref", None):
        definitions = {**root.get("definitions", {}), **root.get("$defs", {})}
        target = definitions.get(reference.rpartition("/")[2], {}) if depth < _DEEPEST else {}
        return simplify({**target, **rest}, root, depth + 1)
    if options := rest.pop("anyOf", None) or rest.pop("oneOf", None):
        if rest.get("default") is not None and {"type": "null"} in options:
            rest["nullable"] = True
        options = [simplify(o, root, depth) for o in options if o.get("type") != "null"]
        if {o.get("type") for o in options} == {"integer", "number"}:
            options = [{"type": "number"}]
        return {**options[0], **rest} if len(options) == 1 else {"anyOf": options, **rest}
    if "const" in rest:
        rest["enum"] = [rest.pop("const")]
    if isinstance(rest.get("type"), list):
        kinds = [kind for kind in rest.pop("type") if kind != "null"]
        rest |= {"type": kinds[0]} if len(kinds) == 1 else {}
    if "properties" in rest:
        rest["properties"] = {k: simplify(v, root, depth) for k, v in rest["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(rest.get(key), dict):
            rest[key] = simplify(rest[key], root, depth) or (key != "items" or {})
    return rest


def for_grammar(schema: Schema) -> Schema:
    """Without the keywords on which servers fail when they turn a schema into a grammar."""
    kept = {k: v for k, v in schema.items() if k not in _NOT_IN_GRAMMARS}
    if "properties" in kept:
        kept["properties"] = {k: for_grammar(v) for k, v in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = for_grammar(kept["items"])
    if "anyOf" in kept:
        kept["anyOf"] = [for_grammar(option) for option in kept["anyOf"]]
    if not kept.keys() & {"type", "enum", "anyOf"}:
        kept["type"] = ["string", "number", "boolean", "array", "object"]
    return kept


def type_text(schema: Schema) -> str:
    if "enum" in schema:
        return "|".join(map(to_json, schema["enum"]))
    if "anyOf" in schema:
        return "|".join(map(type_text, schema["anyOf"]))
    kind = schema.get("type", "")
    if kind == "array":
        return f"list[{item}]" if (item := type_text(schema.get("items", {}))) else "list"
    if kind == "object":
        return f"{{{_fields(schema)}}}" if schema.get("properties") else "dict"
    if schema.get("format") == "date":
        return '"YYYY-MM-DD"'
    if schema.get("format") == "date-time":
        return '"YYYY-MM-DDThh:mm"'
    return _TYPE_NAMES.get(kind, "")


def _fields(schema: Schema) -> str:
    parts = []
    for name, field in schema.get("properties", {}).items():
        part = f"{name}: {kind}" if (kind := type_text(field)) else name
        optional = name not in schema.get("required", ())
        parts.append(f"{part} = {to_json(field.get('default'))}" if optional else part)
    return ", ".join(parts)
