"""Running one tool call and recording how it went."""

import asyncio
import time
from typing import Any

from llama_index.core.tools import ToolOutput

from surestep.calling.tools import CheckedTool
from surestep.core.errors import describe
from surestep.core.reply import Call, Request
from surestep.core.secrets import hide_keys, redact
from surestep.core.text import clip, valid_unicode
from surestep.reasoning.budget import cut_to
from surestep.reasoning.prompts import say
from surestep_tools import ToolError

_LONGEST_ERROR = 400


async def run_call(
    tool: CheckedTool, request: Request, allowance: int, context: Any, seconds: float | None
) -> Call:
    """Never raises, except to cancel: a tool's failure is something for the model to read."""
    extra = {tool.ctx_param_name: context} if tool.ctx_param_name else {}
    started = time.perf_counter()
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline:
            output = await tool.acall(**request.args, **extra)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        cause = "no result before the deadline" if deadline.expired() else _cause(error)
        output = ToolOutput(request.tool, cause, raw_input={}, is_error=True)
    return record_call(request, output, allowance, time.perf_counter() - started)


def _cause(error: BaseException) -> str:
    return redact(str(error)) if isinstance(error, ToolError) else describe(error)


def record_call(request: Request, output: ToolOutput, allowance: int, seconds: float) -> Call:
    result, error = output.raw_output, None
    if output.is_error:
        cause = _cause(output.exception) if output.exception else redact(output.content)
        result, error = None, clip(valid_unicode(cause), _LONGEST_ERROR)
        observation = say("tool_failed", error=error)
    else:
        observation = cut_to(hide_keys(valid_unicode(output.content)), allowance)
    return Call(
        **dict(request),
        result=result,
        error=error,
        observation=observation if observation.strip() else say("empty_result"),
        seconds=seconds,
    )
