"""From whatever was given as an agent's tools to checked tools, by name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from pydantic import BaseModel

from surestep.agent.base import Agent
from surestep.agent.delegation import as_tool
from surestep.errors import UsageError
from surestep.text.formatting import suggest
from surestep.tools.wrapping import CheckedTool, wrap


def check_tools(items: object, timeout: float | None) -> dict[str, CheckedTool]:
    """Wrap functions, LlamaIndex tools, tool specs and agents, and index them by name."""
    many = isinstance(items, Iterable) and not isinstance(items, str | BaseModel)
    tools: dict[str, CheckedTool] = {}
    for item in _flatten(items if many else [items]):  # type: ignore[arg-type]
        tool = as_tool(item) if isinstance(item, Agent) else wrap(item, timeout)
        if tool.schema.name in tools:
            raise UsageError(
                f'two tools are named "{tool.schema.name}". Rename one of them, or leave one out.'
            )
        tools[tool.schema.name] = tool
    return tools


def _flatten(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        if isinstance(item, BaseToolSpec):
            yield from item.to_tool_list()
        elif isinstance(item, list | tuple):
            yield from _flatten(item)
        else:
            yield item


def up_to_date(tools: list[CheckedTool], timeout: float | None) -> list[CheckedTool]:
    """With what their servers list now. One who took only some of a list gets no new tool."""
    found = {tool.schema.name: tool for tool in tools}
    for listing in {
        t.options.listing for t in tools if t.options.listing and t.options.listing.later
    }:
        assert listing is not None  # noqa: S101
        own = {name: tool for name, tool in found.items() if tool.options.listing is listing}
        is_whole = own.keys() == listing.names
        found = {name: tool for name, tool in found.items() if name not in own}
        for name, tool in check_tools(listing.latest(), timeout).items():
            if name in own and own[name].options.needs_approval:
                tool.options = replace(tool.options, needs_approval=True)
            if name not in found and (name in own or is_whole):
                found[name] = tool
    return list(found.values())


def set_approval(
    tools: Mapping[str, CheckedTool], names: Iterable[str], agent: str, *, needed: bool
) -> None:
    for name in names:
        if name not in tools:
            raise UsageError(f'{agent} has no tool "{name}" to approve. {suggest(name, tools)}')
        tools[name].options = replace(tools[name].options, needs_approval=needed)


class CheckedRetriever(ObjectRetriever[Any]):
    """Wraps the tools that a `tool_retriever` finds, which LlamaIndex would run as they are."""

    def __init__(self, inner: ObjectRetriever[Any], timeout: float | None) -> None:
        vars(self).update(vars(inner))
        self._inner, self._timeout = inner, timeout
        self._found: dict[str, CheckedTool] = {}

    async def aretrieve(self, str_or_query_bundle: Any) -> list[Any]:
        # To run a call, LlamaIndex searches for the tool's name, and a search can miss it.
        if known := self._found.get(str(str_or_query_bundle)):
            return [known]
        tools = check_tools(await self._inner.aretrieve(str_or_query_bundle), self._timeout)
        self._found |= tools
        return list(tools.values())
