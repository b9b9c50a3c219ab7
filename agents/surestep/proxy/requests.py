"""Reading a chat request that comes with the client's own tools."""

import json
from functools import cached_property, lru_cache
from typing import Any, Literal, NoReturn

from llama_index.core.tools import ToolMetadata
from pydantic import Field

from surestep.errors import describe
from surestep.server.chat_requests import ChatMessage, ChatRequest, Lenient, bad_request
from surestep.server.registry import RefusedError
from surestep.text.formatting import suggest
from surestep.tools.options import ToolOptions
from surestep.tools.wrapping import CheckedTool
from surestep_tools.common.schemas import model_from_schema

_NO_PARAMETERS = {"type": "object", "properties": {}}


class _Called(Lenient):
    name: str
    arguments: str | dict[str, Any] | None = None


class ToolCall(Lenient):
    id: str
    function: _Called


class ProxyMessage(ChatMessage):
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


class _Function(Lenient):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: dict[str, Any] | None = None


class _Tool(Lenient):
    type: Literal["function"] = "function"
    function: _Function


class ProxyRequest(ChatRequest):
    model: str = ""
    messages: list[ProxyMessage] = Field(min_length=1)  # type: ignore[assignment]
    tools: list[_Tool] | None = None
    parallel_tool_calls: bool | None = True
    functions: Any = None
    logprobs: Any = None
    audio: Any = None
    temperature: Any = None

    def check(self) -> None:
        if self.functions or any(message.role == "function" for message in self.messages):
            raise bad_request("functions: that form is retired. Send tools.", "functions")
        if unknown := next((name for name in ("logprobs", "audio") if getattr(self, name)), None):
            raise bad_request(f"{unknown}: a checked step has none. Leave it out.", unknown)
        if len(self.functions_by_name) < len(self.tools or ()):
            raise bad_request("tools: two have the same name. Rename one of them.", "tools")
        for name in self.must_call:
            if name not in self.functions_by_name:
                hint = suggest(name[:80], self.functions_by_name)
                raise _wrong_choice(f'there is no tool "{name:.80}". {hint}')

    @cached_property
    def functions_by_name(self) -> dict[str, _Function]:
        return {tool.function.name: tool.function for tool in self.tools or ()}

    @cached_property
    def must_call(self) -> tuple[str, ...]:
        """The tools of which one has to be called, if any has to."""
        match self.tool_choice:
            case None | "auto" | "none":
                return ()
            case "required" if self.tools:
                return tuple(self.functions_by_name)
            case "required":
                raise _wrong_choice("a call is required, and there are no tools. Send some.")
            case {"function": {"name": str(name)}}:
                return (name,)
        raise _wrong_choice('give "auto", "none", "required" or a function by its name.')

    def checked_tools(self, declared: dict[str, ToolOptions]) -> dict[str, CheckedTool]:
        found = {}
        for at, (name, function) in enumerate(self.functions_by_name.items()):
            try:
                found[name] = _client_tool(function.model_dump_json(), declared.get(name))
            except (AttributeError, TypeError, ValueError, RecursionError) as error:
                where = f"tools[{at}].function.parameters"
                cause = f"{where}: that is not a JSON Schema ({describe(error):.100}). Fix it."
                raise bad_request(cause, where) from None
        return found


def _wrong_choice(cause: str) -> RefusedError:
    return bad_request(f"tool_choice: {cause}", "tool_choice")


async def _run_by_the_client(_: dict[str, Any]) -> NoReturn:
    raise NotImplementedError


@lru_cache(maxsize=1024)
def _client_tool(described: str, options: ToolOptions | None) -> CheckedTool:
    """Every request of a conversation brings the same tools."""
    function = json.loads(described)
    schema = model_from_schema(function["parameters"] or _NO_PARAMETERS)
    metadata = ToolMetadata(function["description"] or "", function["name"], schema)
    tool = CheckedTool(_run_by_the_client, metadata, options or ToolOptions(), None)
    tool.schema.line  # noqa: B018  A schema that cannot be shown is refused now.
    return tool
