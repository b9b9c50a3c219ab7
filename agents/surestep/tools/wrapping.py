"""Every kind of tool, as one kind of `FunctionTool` that checks its arguments and can time out."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.indices.base import BaseIndex
from llama_index.core.tools import (
    AsyncBaseTool,
    BaseTool,
    FunctionTool,
    QueryEngineTool,
    RetrieverTool,
    ToolMetadata,
    ToolOutput,
)
from llama_index.core.tools.types import DefaultToolFnSchema
from pydantic import BaseModel, ValidationError

from surestep.errors import UsageError, describe
from surestep.prompts import say
from surestep.schemas.simple_schema import simplify
from surestep.schemas.tool_schema import ToolSchema
from surestep.system.loops import in_thread, run_blocking, run_on
from surestep.text.formatting import call_text, to_json
from surestep.tools import signatures
from surestep.tools.options import ToolOptions, options_of
from surestep.tools.results import as_output
from surestep.tools.workflow_link import link_of

Invoke = Callable[[dict[str, Any]], Awaitable[Any]]

HANDOFF = "handoff"  # The tool that `AgentWorkflow` adds.
_CONTEXT = "surestep_context"

time_limit: ContextVar[asyncio.Timeout] = ContextVar("surestep_time_limit")
"""That of the running tool, which stands still while a person thinks."""


class CheckedTool(FunctionTool):
    specialist: Any = None
    """The agent that it asks, if it stands for one."""

    def __init__(
        self,
        invoke: Invoke,
        metadata: ToolMetadata,
        options: ToolOptions,
        timeout: float | None,
        function: signatures.Function | None = None,
    ) -> None:
        super().__init__(async_fn=self._run, metadata=metadata)
        self._invoke = invoke
        self.options = options
        self.timeout = options.timeout or timeout
        self.requires_context = True
        self.ctx_param_name = (function and signatures.context_parameter(function)) or _CONTEXT
        self._state = signatures.state_class(function) if function else None
        name = metadata.get_name()
        model = metadata.fn_schema or DefaultToolFnSchema
        self.schema = ToolSchema(
            name=name,
            description=_without_signature(metadata.description, name),
            parameters=simplify(model.model_json_schema()),
            convert=partial(_convert, model),
            repeatable=options.repeatable,
            read_only=options.read_only,
            delegates=name == HANDOFF,
            advanced=options.advanced,
            searches=options.searches,
        )

    async def _run(self, /, **given: Any) -> Any:
        return (await self.acall(**given)).raw_output

    async def acall(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        """A workflow calls this with its `Context`, by which the call finds its turn."""
        given = dict(zip(self.schema.properties, args, strict=False)) | kwargs
        ctx = given.pop(self.ctx_param_name or "", None)
        link = link_of(ctx) if ctx else None
        if link and link.run and (output := await link.run(self.schema.name, given, ctx)):
            return output
        run, call = partial(self.output, given, ctx), call_text(self.schema.name, given)
        return await (link.once(ctx, call, run) if link and not self.options.repeatable else run())

    async def output(self, args: dict[str, Any], ctx: Any) -> ToolOutput:
        """Check the arguments, and run the tool itself."""
        context = {} if self.ctx_param_name == _CONTEXT else {self.ctx_param_name or "": ctx}
        if ctx and self._state:
            await _fill_in(ctx, self._state)
        try:
            async with asyncio.timeout(self.timeout) as limit:
                time_limit.set(limit)
                result = await self._invoke(self.schema.convert(_copied(args)) | context)
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"no result after {self.timeout:g} s") from None
            raise
        return as_output(self.schema.name, result, args)

    def call(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return run_blocking(self.acall(*args, **kwargs))


async def _fill_in(ctx: Any, state: type[BaseModel]) -> None:
    """An agent's store has no type, so it is given the defaults of the one that a tool names."""
    missing = object()
    for name, field in state.model_fields.items():
        if not field.is_required() and await ctx.store.get(name, default=missing) is missing:
            async with ctx.store.edit_state() as now:  # Another call may be doing the same.
                now[name] = now.get(name, field.get_default(call_default_factory=True))


def _copied(value: Any) -> Any:
    """So that a tool which changes a list or a dict does not change the record of its call."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _convert(model: type[BaseModel], given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        checked = model.model_validate(given)
    except ValidationError:  # A strict class takes a date as text only from JSON.
        checked = model.model_validate_json(to_json(given))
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
    result = await result if inspect.isawaitable(result) else result
    if isinstance(result, AsyncStreamingResponse):
        return await result.get_response()
    if isinstance(result, StreamingResponse):
        return await in_thread(result.get_response)
    if inspect.isasyncgen(result):
        return [item async for item in result]
    return await in_thread(partial(list, result)) if inspect.isgenerator(result) else result


def from_function(function: signatures.Function, timeout: float | None) -> CheckedTool:
    name, inner = signatures.name_of(function), signatures.underlying(function)
    if name == "<lambda>":
        raise UsageError("a lambda has no name for the model to call. Define the tool with `def`.")
    description = signatures.split_docstring(signatures.docstring_of(function))[0]
    metadata = ToolMetadata(description, name, signatures.arguments_model(function))
    invoke = partial(_call_function, function)
    return CheckedTool(invoke, metadata, options_of(inner, function), timeout, function)


async def _search(tool: QueryEngineTool | RetrieverTool, arguments: dict[str, Any]) -> Any:
    async def search() -> Any:
        if type(tool) is not QueryEngineTool:
            return await tool.acall(**arguments)
        return await _settled(tool.query_engine.aquery(tool._get_query_str(**arguments)))

    # Its models keep connections that belong to one event loop, and one may be the agent's own.
    try:
        return await run_on("models", search())
    except RuntimeError as error:
        if "event loop" not in str(error).lower():
            raise
    # The program has used it on a loop of its own. Its blocking way needs none.
    return await in_thread(partial(tool.call, **arguments))


def _reading(tool: BaseTool) -> ToolOptions:
    options = options_of(tool)
    return replace(options, read_only=options.read_only is not False, searches="documents")


def _from_llama_index(tool: BaseTool, timeout: float | None) -> CheckedTool:
    metadata = tool.metadata
    if isinstance(tool, QueryEngineTool | RetrieverTool):
        return CheckedTool(partial(_search, tool), metadata, _reading(tool), timeout)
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
        if inspect.isasyncgenfunction(function):  # LlamaIndex would await it.
            return await _call_function(function, arguments)
        if "self" in arguments:  # LlamaIndex's methods take no argument of that name.
            return await _settled(await tool.async_fn(**arguments))
        if pooled and type(tool) is FunctionTool and not tool._async_callback:
            output = await in_thread(partial(tool.call, **arguments))
        else:
            output = await tool.acall(**arguments)
        plain = output.content == str(output.raw_output) and not output.is_error
        return await _settled(output.raw_output) if plain else output

    return CheckedTool(invoke, metadata, options_of(function, tool), timeout, function)


def _search_tool(item: object) -> BaseTool | None:
    """An index is searched and not asked, which would take a second model."""
    if isinstance(item, BaseIndex | BaseRetriever):
        retriever = item.as_retriever() if isinstance(item, BaseIndex) else item
        return RetrieverTool(retriever, ToolMetadata(say("search_documents"), "search_documents"))
    if isinstance(item, BaseQueryEngine):
        return QueryEngineTool(item, ToolMetadata(say("ask_documents"), "ask_documents"))
    return None


def wrap(item: object, timeout: float | None) -> CheckedTool:
    if isinstance(item, CheckedTool):
        return item
    item = _search_tool(item) or item
    if not callable(item):
        raise UsageError(
            f"{item!r:.60} is not a tool. Pass functions, LlamaIndex tools, tool specs or agents."
        )
    try:
        if isinstance(item, BaseTool):
            return _from_llama_index(item, timeout)
        return from_function(item, timeout)
    except (TypeError, ValueError, NameError, RuntimeError) as error:
        name = item.metadata.name if isinstance(item, BaseTool) else signatures.name_of(item)
        raise UsageError(
            f'the parameters of tool "{name}" cannot be described to a model '
            f"({describe(error).partition('. ')[0][:200]}).\n"
            "Annotate them with types that JSON can carry, defined at the top of the module."
        ) from error
