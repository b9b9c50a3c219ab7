"""Making tools that carry surestep's options, without importing it."""

import re
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from llama_index.core.tools import FunctionTool

F = TypeVar("F")


def marked(**options: Any) -> Callable[[F], F]:
    def mark(target: F) -> F:
        vars(target)["surestep_options"] = options
        return target

    return mark


def schema_tool(
    name: str, description: str, schema: dict[str, Any], call: Callable[..., Any], **options: Any
) -> "FunctionTool":
    from llama_index.core.tools import FunctionTool, ToolMetadata

    from surestep_tools.common.schemas import model_from_schema

    metadata = ToolMetadata(description, name, model_from_schema(schema, nulls=True))
    return marked(**options)(FunctionTool(call, metadata))


def snake_case(text: str) -> str:
    """A name that a small model can copy, and that every provider accepts."""
    name = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", text)
    name = re.sub(r"[^\w]+|_+", "_", name).strip("_").lower()
    return re.sub("_+", "_", name)[:60]


def unique(name: str, taken: Container[str]) -> str:
    names = (name if count == 1 else f"{name}_{count}" for count in range(1, 2**31))
    return next(candidate for candidate in names if candidate not in taken)
