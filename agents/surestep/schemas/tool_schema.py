"""A tool as the model sees it."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from surestep.text.formatting import one_line, to_json

Schema = dict[str, Any]

_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_NOT_IN_GRAMMARS = {"pattern", "minLength", "maxLength", "minItems", "maxItems"}
_NOT_IN_GRAMMARS |= {"description", "default"}
_INNER_NOTES = 8  # The body of a REST call can have hundreds.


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
    advanced: bool = False
    """A small model is not shown it."""
    searches: str = ""
    """Whether it is a way into the user's "documents" or "tables"."""

    @property
    def properties(self) -> dict[str, Schema]:
        return dict(self.parameters.get("properties", {}))

    @property
    def required(self) -> list[str]:
        """Those that need a value. A strict schema also requires the ones that may be null."""
        return needed(self.parameters)

    @cached_property
    def signature(self) -> str:
        """Shown instead of the schema, which small models copy into their calls."""
        return f"{self.name}({_fields(self.parameters)})"

    @cached_property
    def line(self) -> str:
        """The signature and the description, as one line of a prompt."""
        notes = [*_notes(self.properties), *islice(_inner_notes(self.properties), _INNER_NOTES)]
        text = " ".join([one_line(self.description, 600), *notes]).strip()
        return f"{self.signature}: {text}" if text else self.signature

    @cached_property
    def native(self) -> Schema:
        """The tool as an entry of `Prompt.tools`."""
        # Ollama's renderers drop nested fields and unions, so the description repeats them.
        nested = "{" in self.signature or any("anyOf" in p for p in self.properties.values())
        description = f"{self.description}\n{self.signature}" if nested else self.description
        return {
            "name": wire_name(self.name),
            "description": description,
            "parameters": self.parameters,
        }


def _notes(fields: Mapping[str, Schema], longest: int = 400) -> Iterator[str]:
    for name, field in fields.items():
        if field.get("description"):
            yield f"{name}: {one_line(field['description'], longest).rstrip('.')}."


def _inner_notes(fields: Mapping[str, Schema]) -> Iterator[str]:
    """Those of the fields of an object, or of the objects in a list."""
    for outer, field in fields.items():
        inner = field.get("items", field).get("properties", {})
        yield from _notes({f"{outer}.{name}": each for name, each in inner.items()}, 160)


def needed(schema: Schema) -> list[str]:
    fields = schema.get("properties", {})
    return [name for name in schema.get("required", ()) if not fields.get(name, {}).get("nullable")]


def with_nulls(args: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """With null for each field that has to be there and has no value."""
    optional = set(schema.get("required", ())) - set(needed(schema)) - args.keys()
    return args | dict.fromkeys(sorted(optional))


def wire_name(name: str) -> str:
    """A tool's name in the few characters that providers allow, distinct from any other's."""
    allowed = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
    return name if allowed == name else f"{allowed[:55]}_{zlib.crc32(name.encode()):08x}"


def for_grammar(schema: Schema) -> Schema:
    """Without the keywords on which servers fail when they turn a schema into a grammar."""
    kept = {k: v for k, v in schema.items() if k not in _NOT_IN_GRAMMARS}
    if "properties" in kept:
        kept["properties"] = {k: for_grammar(v) for k, v in kept["properties"].items()}
    if "prefixItems" in kept:
        kept["prefixItems"] = [for_grammar(place) for place in kept["prefixItems"]]
        del kept["items"]
    if "items" in kept:
        kept["items"] = for_grammar(kept["items"])
    if "anyOf" in kept:
        kept["anyOf"] = [for_grammar(option) for option in kept["anyOf"]]
    if not kept.keys() & {"type", "enum", "anyOf"}:
        kept["type"] = ["string", "number", "boolean", "array", "object"]
    return {"anyOf": [kept, {"type": "null"}]} if kept.pop("nullable", False) else kept


def type_text(schema: Schema) -> str:
    if "enum" in schema:
        return "|".join(map(to_json, schema["enum"]))
    if "anyOf" in schema:
        return "|".join(map(type_text, schema["anyOf"]))
    kind = schema.get("type", "")
    if "prefixItems" in schema:
        return f"[{', '.join(type_text(place) or 'any' for place in schema['prefixItems'])}]"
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
    parts, required = [], needed(schema)
    for name, field in schema.get("properties", {}).items():
        part = f"{name}: {kind}" if (kind := type_text(field)) else name
        optional = name not in required
        parts.append(f"{part} = {to_json(field.get('default'))}" if optional else part)
    return ", ".join(parts)
