"""Running one tool call and recording how it went."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from llama_index.core.tools import ToolOutput
from workflows.runtime.types.results import WaitingForEvent

from surestep.errors import describe
from surestep.prompts import say
from surestep.sources import outcomes
from surestep.text.formatting import clip, valid_unicode
from surestep.text.secrets import hide_keys, redact
from surestep.text.tokens import cut_to
from surestep.tools.results import passages_in, working_in
from surestep.types import Call, Request
from surestep_tools import ToolError

_LONGEST_ERROR = 400
_NO_REPLY = re.compile(
    "(?<!Connect)Timeout|Cancelled|Disconnected|RemoteProtocol|ConnectionReset|BrokenPipe|ReadError"
)
_CUT_OFF = object()


async def run_call(
    request: Request, invoke: Callable[[], Awaitable[ToolOutput]], seconds: float | None
) -> tuple[ToolOutput, float]:
    """The output, and how long it took. A tool's failure is something for the model to read."""
    started = time.perf_counter()
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline:
            output = await invoke()
    except WaitingForEvent:
        raise
    except (Exception, SystemExit, KeyboardInterrupt, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        cause = "no result before the deadline" if deadline.expired() else _cause(error)
        output = ToolOutput(request.tool, cause, raw_input={}, is_error=True)
        output.raw_output = _CUT_OFF if deadline.expired() or _timed_out(error) else None
    return output, time.perf_counter() - started


def _timed_out(error: BaseException | None) -> bool:
    """Each HTTP client has classes of its own, and a tool may have wrapped one."""
    for _ in range(8):
        if error is None:
            break
        if _NO_REPLY.search(type(error).__name__):
            return True
        error = error.__cause__ or error.__context__
    return False


def as_a_write(call: Call, output: ToolOutput, *, assumed: bool) -> Call:
    """With how it went, which is unknown if no reply came."""
    cut_off = output.raw_output is _CUT_OFF or _timed_out(output.exception)
    change = outcomes.change_of(call, cut_off=cut_off, assumed=assumed)
    warned = say("cut_off", error=call.observation) if cut_off and not assumed else call.observation
    return call.model_copy(update={"changes": (change,), "observation": warned})


def _cause(error: BaseException) -> str:
    return redact(str(error)) if isinstance(error, ToolError) else describe(error)


def record_call(
    request: Request, output: ToolOutput, allowance: int, seconds: float, note: str
) -> Call:
    result, error = output.raw_output, None
    if output.is_error:
        cause = _cause(output.exception) if output.exception else redact(output.content)
        result, error = None, clip(valid_unicode(cause), _LONGEST_ERROR)
        observation = say("tool_failed", error=error)
    else:
        observation = cut_to(hide_keys(valid_unicode(output.content)), allowance)
        observation = f"{observation}{note}".lstrip() if note else observation
    return Call(
        **dict(request),
        result=result,
        error=error,
        observation=observation if observation.strip() else say("empty_result"),
        seconds=seconds,
        passages=passages_in(result),
        working=working_in(result),
    )
