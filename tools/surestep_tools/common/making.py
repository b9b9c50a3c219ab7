"""Making tools that carry surestep's options, without importing it."""

import re
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:
    from llama_index.core.tools import FunctionTool
    from pydantic import BaseModel

F = TypeVar("F")


def marked(**options: Any) -> Callable[[F], F]:
    def mark(target: F) -> F:
        vars(target)["surestep_options"] = options
        return target

    return mark


def model_from_schema(schema: dict[str, Any]) -> "type[BaseModel]":
    """The arguments of a tool that has a JSON Schema and no Python signature."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from pydantic import BaseModel, ConfigDict
    from referencing import Registry

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow", defer_build=True)

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return schema

        @classmethod
        def model_validate(cls, obj: Any, **kwargs: Any) -> Self:
            # With an empty registry, a $ref to a URL is never fetched.
            errors = Draft202012Validator(schema, registry=Registry()).iter_errors(obj)
            if error := best_match(
                e for e in errors if e.instance is not None or e.validator != "type"
            ):
                where = ".".join(map(str, error.absolute_path))
                raise ValueError(f'"{where}": {error.message}' if where else error.message)
            return super().model_validate(obj)

    return Arguments


def schema_tool(
    name: str, description: str, schema: dict[str, Any], call: Callable[..., Any], **options: Any
) -> "FunctionTool":
    from llama_index.core.tools import FunctionTool, ToolMetadata

    metadata = ToolMetadata(description, name, model_from_schema(schema))
    return marked(**options)(FunctionTool(call, metadata))


def snake_case(text: str) -> str:
    """A name that a small model can copy, and that every provider accepts."""
    name = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", text)
    name = re.sub(r"[^\w]+|_+", "_", name).strip("_").lower()
    return re.sub("_+", "_", name)[:60]


def unique(name: str, taken: Container[str]) -> str:
    names = (name if count == 1 else f"{name}_{count}" for count in range(1, 2**31))
    return next(candidate for candidate in names if candidate not in taken)
