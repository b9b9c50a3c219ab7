"""Pointing at tools that a model is likely to misuse. Nothing here runs one."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations

from surestep.schemas.tool_schema import ToolSchema, type_text

_ALIKE = 0.85


def _alike(one: str, other: str) -> bool:
    matcher = SequenceMatcher(None, one.lower(), other.lower())
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE


def tool_problems(tools: Sequence[ToolSchema]) -> Iterator[str]:
    for tool in tools:
        if not tool.description:
            yield f"{tool.name} has no docstring. Say in one line what it does and gives."
        fields = tool.properties
        if untyped := [name for name, field in fields.items() if not type_text(field)]:
            yield f"{tool.name} has no type for {', '.join(untyped)}. Add one."
        for one, other in combinations(fields, 2):
            explained = fields[one].get("description") and fields[other].get("description")
            numbered = one.rstrip("0123456789_") == other.rstrip("0123456789_")
            if (numbered or _alike(one, other)) and not explained:
                yield f"{tool.name} has look-alike parameters {one} and {other}. Describe them."
    for first, second in combinations(tools, 2):
        if first.description and _alike(first.description, second.description):
            yield (
                f"{first.name} and {second.name} are described almost alike. Say when to use which."
            )


def sql_problems(tools: Iterable[ToolSchema]) -> Iterator[str]:
    for tool in tools:
        takes_text = any(field.get("type") == "string" for field in tool.properties.values())
        said = f"{tool.line} {tool.description}".lower()
        if (
            takes_text
            and not tool.read_only
            and "sql" in said
            and {"query", "sql"} & set(tool.properties)
        ):
            yield (
                f"{tool.name} runs any SQL that the model writes, DROP TABLE too. Give it a "
                "read-only account or needs_approval, or use --tools tables:PATH."
            )
