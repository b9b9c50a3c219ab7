"""Checking a written call against the tools, and converting its arguments."""

import copy
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from surestep.prompts import say
from surestep.protocols.literals import (
    Arguments,
    UnreadableError,
    WrittenCall,
    WrittenNumber,
    read_value,
)
from surestep.schemas.tool_schema import Schema, ToolSchema, with_nulls
from surestep.text.formatting import one_line, to_json
from surestep.types import Request

_WRAPPERS = {"properties", "kwargs", "arguments", "args", "parameters", "params", "input", "inputs"}
_SCHEMA_WORDS = {"type", "required", "title", "description"}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_MOST_NAMES = 20


class WrongCallError(ValueError):
    """A call cannot run. The message is the correction for the model."""


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def same_name(name: str, choices: Iterable[str]) -> str | None:
    """The one choice that differs from `name` only in case and punctuation."""
    options = list(choices)
    if name in options:
        return name
    found = [option for option in options if _letters(option) == _letters(name) != ""]
    return found[0] if len(found) == 1 else None


def find_tool(name: str, tools: Mapping[str, ToolSchema]) -> ToolSchema | None:
    """The tool that `name` spells. A name that is merely similar could be another tool."""
    bare = re.sub(r"(?i)^(?:use|call)?\s*(?:the\s+)?|\s+(?:tool|function)\W*$", "", name.strip())
    for spelling in (name, bare, name.partition(".")[2]):
        if found := same_name(spelling, tools):
            return tools[found]
    return None


def check_call(call: WrittenCall, tools: Mapping[str, ToolSchema]) -> Request:
    tool = find_tool(call.name, tools)
    if tool is None:
        names = ", ".join(list(tools)[:_MOST_NAMES])
        key = "unknown_tool" if tools else "no_tools"
        raise WrongCallError(say(key, name=one_line(call.name, 60), tools=names))
    try:
        given = _coerce(_bind(call.arguments, tool), tool.parameters)
        args = to_jsonable_python(given, fallback=str)
        tool.convert(copy.deepcopy(args))
    except Exception as error:  # A user's validator can raise anything.
        problem = _problems(error) if isinstance(error, ValidationError) else str(error)
        advice = say("bad_arguments", problem=one_line(problem, 300), signature=tool.signature)
        raise WrongCallError(advice) from error
    return Request(tool=tool.name, args=args, id=call.id)


def _problems(error: ValidationError) -> str:
    found: dict[str, str] = {}
    for item in error.errors():
        where = ".".join(str(part) for part in item["loc"] if part not in ("int", "float"))
        if item["type"] == "missing":
            found[where] = f'"{where}" is missing'
        else:
            found[where] = f'"{where}" is {one_line(to_json(item["input"]), 40)}: {item["msg"]}'
    return "; ".join(list(found.values())[:3])


def _bind(arguments: Arguments, tool: ToolSchema) -> dict[str, Any]:
    names = list(tool.properties)
    positional, named = list(arguments.positional), dict(arguments.named)
    if not positional and named.get("name") == tool.name and "name" not in names:
        del named["name"]  # The whole call was written where only its arguments belong.
    if len(positional) == 1 and not named:
        only = positional[0]
        first = tool.properties[names[0]] if names else {}
        if isinstance(only, WrittenCall) and only.name == tool.name:
            return _bind(only.arguments, tool)
        if isinstance(only, dict):
            is_first = first.get("type") == "object" and not any(same_name(k, names) for k in only)
            if not is_first or set(only) <= _WRAPPERS:
                positional, named = [], only
        elif isinstance(only, list) and first.get("type") != "array":
            positional = only
        elif only is None and not tool.required:
            positional = []
    elif len(positional) > len(names) == 1 and tool.properties[names[0]].get("type") == "array":
        positional = [positional]

    if not positional and not any(same_name(key, names) for key in named):
        keys = set(named) - _SCHEMA_WORDS
        if len(keys) == 1 and (key := keys.pop()).lower() in _WRAPPERS | {tool.name.lower()}:
            return _bind(Arguments([from_text(named[key])]), tool)
    if len(positional) > len(names):
        raise ValueError(f"it takes {len(names)} arguments, not {len(positional)}")

    bound = dict(zip(names, positional, strict=False))
    takes_more = tool.parameters.get("additionalProperties", "properties" not in tool.parameters)
    for key, value in named.items():
        name = same_name(key, names)
        if name is None and not takes_more:
            raise ValueError(f'there is no argument "{key}"')
        if (name or key) in bound:
            raise ValueError(f'"{name}" is given twice')
        bound[name or key] = value
    return bound


def from_text(value: Any) -> Any:
    """A list or object that was sent as a string, unpacked. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(UnreadableError):
            return read_value(value)
    return value


def _coerce(value: Any, schema: Schema) -> Any:
    """Respell a value where only one reading fits the schema. Validation comes afterwards."""
    if isinstance(value, WrittenCall):
        raise ValueError(say("nested_call", name=value.name))
    if "anyOf" in schema:
        kinds = {option.get("type") for option in schema["anyOf"]}
        value = value if kinds & {"string", None} else from_text(value)
    kind = schema.get("type")
    if isinstance(value, WrittenNumber):
        value = value.spelling if kind == "string" else float(value)
    if (
        kind == "string"
        and schema.get("format") in ("date", "date-time")
        and re.fullmatch(r"[\d.]+", str(value))
    ):
        raise ValueError(f"{value} is not a date in the form YYYY-MM-DD")  # It would be seconds.
    if kind == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if kind in ("array", "object"):
        value = from_text(value)
    elif kind and isinstance(value, dict) and set(value) - _SCHEMA_WORDS == {"value"}:
        value = value["value"]

    if isinstance(value, dict):
        return _coerce_fields(value, schema)
    if kind == "array" and not isinstance(value, list) and value is not None:
        # "a, b" could be one item or two, so it is left for validation to send back.
        value = value if isinstance(value, str) and re.search("[,，\\[]", value) else [value]
    if isinstance(value, list):
        places = chain(schema.get("prefixItems", ()), repeat(schema.get("items", {})))
        return list(map(_coerce, value, places))
    if "enum" in schema and value not in schema["enum"]:
        same = [o for o in schema["enum"] if str(o).casefold() == str(value).strip().casefold()]
        return same[0] if len(same) == 1 else value
    if kind in ("number", "integer"):
        return _number(value)
    if kind == "string" and type(value) in (int, float):
        return str(value)
    return value


def _coerce_fields(value: dict[str, Any], schema: Schema) -> dict[str, Any]:
    fields = schema.get("properties", {})
    others = schema.get("additionalProperties")
    coerced: dict[str, Any] = {}
    for key, item in value.items():
        name = same_name(key, fields) or key
        if fields and name not in fields and not others:
            raise ValueError(f'there is no field "{key}"')
        field = fields.get(name, others if isinstance(others, dict) else {})
        optional = name in fields and name not in schema.get("required", ())
        # Models write null for an option that they mean to leave out, and some put it in quotes.
        if optional and item == "null" and item not in field.get("enum", ()):
            continue
        if item is not None or not optional or field.get("nullable"):
            coerced[name] = _coerce(item, field)
    return with_nulls(coerced, schema)


def _number(value: Any) -> Any:
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip().replace("−", "-")
        text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        for kind in (int, float):
            with suppress(ValueError):
                value = kind(text)
                break
    if isinstance(value, bool) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{value} is not a number")
    return value
