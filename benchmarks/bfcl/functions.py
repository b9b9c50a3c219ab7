"""BFCL's descriptions of functions, as tools."""

from collections.abc import Callable
from typing import Any, Literal

from llama_index.core.tools import FunctionTool, ToolMetadata
from pydantic import BaseModel, Field, create_model

_SCALARS = {"string": str, "integer": int, "float": float, "boolean": bool}


def as_tool(spec: dict[str, Any], function: Callable[..., Any]) -> FunctionTool:
    metadata = ToolMetadata(spec["description"], spec["name"], _model(spec["parameters"]))
    return FunctionTool(function, metadata)


def _type(schema: dict[str, Any]) -> Any:
    kind = schema.get("type", "")
    if kind in ("array", "tuple"):
        # The data sometimes lists an array's choices on the array, and not on its items.
        choices = {"enum": schema["enum"]} if "enum" in schema else {}
        return list[_type(choices | schema.get("items", {}))]  # type: ignore[misc]
    if kind == "dict":
        return _model(schema) if schema.get("properties") else dict
    return Literal[tuple(schema["enum"])] if schema.get("enum") else _SCALARS.get(kind, Any)


def _model(schema: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, (name, spec) in enumerate(schema.get("properties", {}).items()):
        default = ... if name in schema.get("required", ()) else spec.get("default")
        # Aliases, because a name such as `_from` or `schema` cannot be a field's.
        field = Field(default, alias=name, description=spec.get("description"))
        fields[f"p{index}"] = (_type(spec), field)
    return create_model("Arguments", **fields)
