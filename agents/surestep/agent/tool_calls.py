"""Running the calls of a turn's pending step."""

import asyncio
import copy
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from llama_index.core.tools import ToolOutput

from surestep import events
from surestep.agent import approvals, budget, own_tools
from surestep.agent.asking import asking_for
from surestep.agent.call_context import CallContext, current_call
from surestep.agent.delegation import consult
from surestep.agent.journal import StepPath
from surestep.agent.turn import Turn
from surestep.errors import UsageError
from surestep.prompts import say
from surestep.protocols import repeats
from surestep.protocols.steps import Answer
from surestep.sources.outcomes import stopped
from surestep.text.formatting import plain
from surestep.tools import results
from surestep.tools.running import as_a_write, record_call, run_call
from surestep.types import Call, Change, Request
from surestep_tools.common.asking import asking

AT_ONCE = 64
# A specialist stops by itself at the deadline, and may take this long to hand over what it found.
_TO_WIND_UP = 0.5


async def prepare(turn: Turn) -> None:
    """Ask about each pending call that needs it, before any of them runs."""
    state = turn.state
    own_tools.run(state, turn.tools, turn.model.facts)
    await approvals.ask(turn)
    state.paths = {r.id: turn.scope.path.child(f"tool {r.tool}", r).path for r in state.to_run}
    for request in (r for r in state.to_run if _may_not_repeat(turn, r)):
        await approvals.ask_after_a_crash(turn, request, _path_of(turn, request))
    for request in (r for r in state.to_run if r.id in state.writes):
        unknown = Change(**dict(request), outcome="unknown", assumed=state.writes[request.id])
        state.underway[request.id] = [unknown]
    turn.emit(*state.starting(), *state.refusals())
    specialists = sum(bool(turn.tools[request.tool].specialist) for request in state.to_run)
    state.share = max(turn.scope.steps_left / max(specialists, 1), 1)
    if not state.to_run:
        state.close_step()
    await turn.stream.caught_up()


async def run_all(turn: Turn, ctx: Any) -> Answer | None:
    """Run them side by side, and close the step. A `return_direct` tool gives the answer."""
    requests, room = turn.state.to_run, asyncio.Semaphore(AT_ONCE)

    async def one(request: Request) -> Call:
        async with room:
            return await run(turn, request, _with_events(turn, request, ctx))

    ends = await asyncio.gather(*map(one, requests), return_exceptions=True)
    for end in ends:
        if not isinstance(end, Call | Exception | asyncio.CancelledError):
            raise end
    failures = {
        request.id: ToolOutput(request.tool, str(end), raw_input={}, is_error=True, exception=end)
        for request, end in zip(requests, ends, strict=True)
        if isinstance(end, Exception)
    }
    close_step(turn, failures)
    for call in (end for end in ends if isinstance(end, Call) and not end.error):
        if turn.tools[call.tool].metadata.return_direct:
            return Answer(text=results.as_output("", call.result).content)
    return None


async def run(turn: Turn, request: Request, ctx: Any) -> Call:
    """The one place where a turn runs a tool."""
    made, tool, state = turn.scope.writes, turn.tools[request.tool], turn.state
    is_known_to_write = state.writes.get(request.id) is False
    is_again = any(repeats.is_the_same(request, c, {}) for c in state.calls if c.changes)
    if made is None or not is_known_to_write or is_again or tool.options.repeatable:
        call = await _journalled(turn, request, ctx)
    else:  # A panel's members share their tools, and would each make the same write.
        key = f"{tool.schema.line} {repeats.key_of(request, {request.tool: tool.schema})}"
        key = request.text if request.text in made else key  # From before the panel was held.
        if key not in made:
            made[key] = asyncio.ensure_future(_journalled(turn, request, ctx))
        call = await asyncio.shield(made[key])
    return _finish(turn, call.model_copy(update=dict(request)))


def close_step(turn: Turn, outputs: Mapping[str, ToolOutput]) -> None:
    """`outputs` are for calls that `run` has not finished, such as a handoff or a restored one."""
    state = turn.state
    for request in (r for r in state.to_run if r.id not in state.finished):
        if output := outputs.get(request.id):
            _finish(turn, _record(turn, request, output, 0))
        else:
            _finish(turn, stopped(request, state.underway.get(request.id, ())))
    state.close_step()


def _path_of(turn: Turn, request: Request) -> StepPath:
    return StepPath(turn.scope.path.journal, turn.state.paths[request.id])


def _may_not_repeat(turn: Turn, request: Request) -> bool:
    tool, writes = turn.tools[request.tool], turn.state.writes
    may_write = request.id in writes or bool(tool.specialist and tool.specialist.is_remote)
    is_scripted = turn.model.facts.scripted and writes.get(request.id)  # It asks nothing.
    return may_write and not (tool.options.repeatable or is_scripted)


async def _journalled(turn: Turn, request: Request, ctx: Any) -> Call:
    """In a durable run, a call that has been saved is not made again."""
    tool, path = turn.tools[request.tool], _path_of(turn, request)

    async def work() -> Call:
        if _may_not_repeat(turn, request):
            await path.journal.note_start(path)
        left = turn.scope.seconds_left
        left = left + _TO_WIND_UP if left and tool.specialist else left
        output, seconds = await run_call(request, partial(_invoke, turn, request, path, ctx), left)
        return _record(turn, request, output, seconds)

    return await (path.run_group if tool.specialist else path.run)(Call, work)


async def _invoke(turn: Turn, request: Request, path: StepPath, ctx: Any) -> ToolOutput:
    if (tool := turn.tools[request.tool]).specialist:
        return results.as_output(request.tool, await consult(turn, request, path))
    on_key = partial(path.journal.note_key, path) if _may_not_repeat(turn, request) else None
    token = current_call.set(call := CallContext(path.key, on_key))
    told = asking.set(asking_for(turn, request))
    try:
        with turn.stream.trace.inside(request.id):
            return await tool.output(request.args, ctx)
    finally:
        current_call.reset(token)
        asking.reset(told)
        turn.state.spent_by_tools += call.usage


def _with_events(turn: Turn, request: Request, ctx: Any) -> Any:
    """No workflow runs under `chat`, so what a tool writes to its `Context` goes to the turn."""
    loop, thread, ctx = asyncio.get_running_loop(), threading.get_ident(), copy.copy(ctx)

    def write(event: Any) -> None:
        fields = {name: getattr(event, name) for name in getattr(type(event), "model_fields", ())}
        data = plain(fields | dict(event.items())) if event is not None else {}
        progress = events.ToolProgress(request=request, name=type(event).__name__, data=data)
        if threading.get_ident() == thread:
            turn.emit(progress)
        else:
            loop.call_soon_threadsafe(turn.emit, progress)

    def refuse(name: str, *args: Any, **kwargs: Any) -> None:
        raise UsageError(f"ctx.{name} needs `agent.run`. To ask under `chat`, use `approve`.")

    ctx.write_event_to_stream = write
    for name in ("wait_for_event", "send_event", "collect_events"):
        setattr(ctx, name, partial(refuse, name))
    return ctx


def _record(turn: Turn, request: Request, output: ToolOutput, seconds: float) -> Call:
    state, model, pictures = turn.state, turn.model.facts, results.pictures_in(output)
    if pictures and model.pictures:
        state.pictures[request.id] = pictures
    note = say("picture" if model.pictures else "unseen_picture") * len(pictures)
    call = record_call(request, output, budget.result_allowance(model), seconds, note)
    if request.id in state.writes:
        return as_a_write(call, output, assumed=state.writes[request.id])
    changes = tuple(state.underway.get(request.id, ()))
    working = state.working.pop(request.id, call.working)
    return call.model_copy(update={"changes": changes, "working": working})


def _finish(turn: Turn, call: Call) -> Call:
    turn.state.finished[call.id] = call
    turn.emit(events.ToolFinished(call=call))
    return call
