"""Every kind of tool, as one kind of `FunctionTool` that checks its arguments and can time out."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from llama_index.core.tools import AsyncBaseTool, BaseTool, FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.tools.types import DefaultToolFnSchema
from pydantic import BaseModel

from surestep.calling import delegation, signatures
from surestep.calling.options import ToolOptions, options_of
from surestep.core.chat import Agent
from surestep.core.errors import UsageError, describe
from surestep.core.loops import in_thread, run_blocking
from surestep.core.text import as_text, suggest
from surestep.reasoning.schema import ToolSchema, simplify

Invoke = Callable[[dict[str, Any]], Awaitable[Any]]

_HANDOFF = "handoff"  # The tool that `AgentWorkflow` adds.


class CheckedTool(FunctionTool):
    specialist: Agent | None = None

    def __init__(
        self,
        invoke: Invoke,
        metadata: ToolMetadata,
        options: ToolOptions,
        timeout: float | None,
        context_parameter: str | None = None,
    ) -> None:
        super().__init__(async_fn=self._run, metadata=metadata)
        self._invoke = invoke
        self.options = options
        self.timeout = options.timeout or timeout
        self.requires_context = context_parameter is not None
        self.ctx_param_name = context_parameter
        name = metadata.get_name()
        model = metadata.fn_schema or DefaultToolFnSchema
        self.schema = ToolSchema(
            name=name,
            description=_without_signature(metadata.description, name),
            parameters=simplify(model.model_json_schema()),
            convert=partial(_convert, model),
            repeatable=options.repeatable,
            read_only=options.read_only,
            delegates=name == _HANDOFF,
        )

    async def _run(self, /, **given: Any) -> Any:
        context = {name: given.pop(name) for name in [self.ctx_param_name] if name in given}
        try:
            async with asyncio.timeout(self.timeout) as limit:
                return await self._invoke(self.schema.convert(_copied(given)) | context)
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"no result after {self.timeout:g} s") from None
            raise

    async def acall(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        given = dict(zip(self.schema.properties, args, strict=False)) | kwargs
        result = await self._run(**given)
        if isinstance(result, ToolOutput):
            return result
        shown = {key: value for key, value in given.items() if key != self.ctx_param_name}
        return ToolOutput(self.schema.name, _text(result), raw_input=shown, raw_output=result)

    def call(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return run_blocking(self.acall(*args, **kwargs))


def _copied(value: Any) -> Any:
    """So that a tool which changes a list or a dict does not change the record of its call."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _text(result: Any) -> str:
    """JSON where it can be, except for objects such as LlamaIndex's that have a better form."""
    items = result if isinstance(result, list) and result else [result]
    if all(hasattr(item, "get_content") for item in items):
        return "\n".join(item.get_content() for item in items)
    if type(result).__module__.startswith("llama_index"):
        return str(result)
    return "" if result is None else as_text(result)


def _convert(model: type[BaseModel], given: Mapping[str, Any]) -> dict[str, Any]:
    checked = model.model_validate(given)
    # Not `model_dump`, which would turn nested models back into dicts.
    aliases = {name: field.alias or name for name, field in model.model_fields.items()}
    return {aliases.get(name, name): value for name, value in checked}


def _without_signature(description: str, name: str) -> str:
    """LlamaIndex starts a description with the signature, which prompts show in their own way."""
    if re.match(rf"{re.escape(name)}\(.*\)", description):
        return signatures.split_docstring(description.partition("\n")[2])[0]
    return description.strip()


async def _call_function(function: signatures.Function, arguments: dict[str, Any]) -> Any:
    call = partial(signatures.call_with, function, arguments)
    result = call() if inspect.iscoroutinefunction(function) else await in_thread(call)
    return await _settled(result)


async def _settled(result: Any) -> Any:
    if inspect.isawaitable(result):
        return await result
    if inspect.isasyncgen(result):
        return [item async for item in result]
    return await in_thread(partial(list, result)) if inspect.isgenerator(result) else result


def _from_function(function: signatures.Function, timeout: float | None) -> CheckedTool:
    name, inner = signatures.name_of(function), signatures.underlying(function)
    if name == "<lambda>":
        raise UsageError("a lambda has no name for the model to call. Define the tool with `def`.")
    description = signatures.split_docstring(inspect.getdoc(inner) or "")[0]
    metadata = ToolMetadata(description, name, signatures.arguments_model(function))
    context = signatures.context_parameter(function)
    invoke = partial(_call_function, function)
    return CheckedTool(invoke, metadata, options_of(inner, function), timeout, context)


def _from_llama_index(tool: BaseTool, timeout: float | None) -> CheckedTool:
    metadata = tool.metadata
    if not isinstance(tool, FunctionTool):

        async def invoke_any(arguments: dict[str, Any]) -> Any:
            if isinstance(tool, AsyncBaseTool):
                return await tool.acall(**arguments)
            return await in_thread(partial(tool, **arguments))

        return CheckedTool(invoke_any, metadata, options_of(tool), timeout)

    function, model = tool.real_fn, metadata.fn_schema
    if model and model.__module__ == "llama_index.core.tools.utils":
        parameters = set(inspect.signature(function).parameters)
        if set(model.model_fields) <= parameters:
            model = signatures.arguments_model(function, parameters - set(model.model_fields))
    metadata = ToolMetadata(metadata.description, metadata.name, model, metadata.return_direct)
    # LlamaIndex would run a plain function on the loop's small shared pool.
    pooled = tool.async_fn.__qualname__.startswith("sync_to_async")

    async def invoke(arguments: dict[str, Any]) -> Any:
        arguments = arguments | tool.partial_params
        if pooled and type(tool) is FunctionTool:
            output = await in_thread(partial(tool.call, **arguments))
        else:
            output = await tool.acall(**arguments)
        plain = output.content == str(output.raw_output) and not output.is_error
        return await _settled(output.raw_output) if plain else output

    return CheckedTool(invoke, metadata, options_of(function, tool), timeout, tool.ctx_param_name)


def _flatten(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        if isinstance(item, BaseToolSpec):
            yield from item.to_tool_list()
        elif isinstance(item, list | tuple):
            yield from _flatten(item)
        else:
            yield item


def _wrap(item: object, timeout: float | None) -> CheckedTool:
    if isinstance(item, CheckedTool):
        return item
    if isinstance(item, Agent):
        # It has no timeout of its own: its tools have theirs, and the caller's deadline binds it.
        tool = _from_function(delegation.as_function(item), None)
        tool.specialist, tool.schema = item, replace(tool.schema, delegates=True)
        return tool
    if not callable(item):
        raise UsageError(
            f"{item!r:.60} is not a tool. Pass functions, LlamaIndex tools, tool specs or agents."
        )
    try:
        if isinstance(item, BaseTool):
            return _from_llama_index(item, timeout)
        return _from_function(item, timeout)
    except (TypeError, ValueError, NameError, RuntimeError) as error:
        name = item.metadata.name if isinstance(item, BaseTool) else signatures.name_of(item)
        raise UsageError(
            f'the parameters of tool "{name}" cannot be described to a model '
            f"({describe(error).partition('. ')[0][:200]}).\n"
            "Annotate them with types that JSON can carry, defined at the top of the module."
        ) from error


def set_approval(
    tools: Mapping[str, CheckedTool], names: Iterable[str], agent: str, *, needed: bool
) -> None:
    for name in names:
        if name not in tools:
            raise UsageError(f'{agent} has no tool "{name}" to approve. {suggest(name, tools)}')
        tools[name].options = replace(tools[name].options, needs_approval=needed)


def check_tools(items: object, timeout: float | None) -> dict[str, CheckedTool]:
    """Wrap functions, LlamaIndex tools and tool specs, and index them by name."""
    many = isinstance(items, Iterable) and not isinstance(items, str | BaseModel)
    tools: dict[str, CheckedTool] = {}
    for item in _flatten(items if many else [items]):  # type: ignore[arg-type]
        tool = _wrap(item, timeout)
        if tool.schema.name in tools:
            raise UsageError(
                f'two tools are named "{tool.schema.name}". Rename one of them, or leave one out.'
            )
        tools[tool.schema.name] = tool
    return tools
