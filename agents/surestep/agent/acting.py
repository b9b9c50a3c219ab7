"""Approving and running a step's calls. LlamaIndex's workflow starts each, by way of its tool."""

import asyncio
import copy
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.tools import ToolOutput

from surestep import events
from surestep.agent.base import Chat
from surestep.agent.call_context import CallContext, current_call
from surestep.agent.delegation import consult
from surestep.agent.journal import StepPath
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.errors import UsageError
from surestep.protocols import budget
from surestep.protocols.prompts import say
from surestep.text.formatting import plain
from surestep.tools import approval, results
from surestep.tools.running import record_call, run_call
from surestep.tools.wrapping import CheckedTool
from surestep.types import Call, ModelFacts, Request, Usage

# A specialist stops by itself at the deadline, and may take this long to hand over what it found.
_TO_WIND_UP = 0.5


@dataclass
class Actor:
    state: TurnState
    tools: Mapping[str, CheckedTool]
    model: ModelFacts
    scope: Scope
    relay: Relay
    specialists: dict[int, Chat]
    """The caller's own conversation with each specialist, so that callers share no memory."""
    _unstarted: list[tuple[Request, StepPath]] = field(default_factory=list)
    _share: float = math.inf
    _finished: dict[str, Call] = field(default_factory=dict)

    async def prepare(self) -> None:
        """Ask about each pending call that needs it, in order, before any of them runs."""
        state, path = self.state, self.scope.path
        for request in state.to_run:
            if self.tools[request.tool].options.needs_approval:
                await self._approve(request)
        for event in [*state.starting(), *state.refusals()]:
            self.relay.emit(event)
        self._unstarted = [(r, path.child(f"tool {r.tool}", r)) for r in state.to_run]
        specialists = sum(bool(self.tools[request.tool].specialist) for request in state.to_run)
        self._share = max(self.scope.steps_left / max(specialists, 1), 1)
        if not state.to_run:
            state.record([])
        await self.relay.caught_up()

    async def _approve(self, request: Request) -> None:
        if request.tool in self.state.allowed:
            return
        scope = self.scope
        if approver := scope.approve or scope.path.journal.approver(scope.path):
            self.relay.emit(events.ApprovalNeeded(request=request))
            await self.relay.caught_up()
        verdict = await approval.ask(approver, request, scope.seconds_left)
        if verdict is approval.Approval.ALWAYS:
            self.state.allowed.add(request.tool)
        elif isinstance(verdict, str):
            observation = say("tool_failed", error=verdict)
            self.state.denied.append(
                Call(**dict(request), error=verdict, observation=observation, refused=True)
            )

    async def run(self, name: str, args: dict[str, Any], ctx: Any) -> ToolOutput | None:
        """The one place where a turn runs a tool. None if the turn has no such call pending."""
        # The workflow does not tell a tool the id of its call.
        found = (p for p in self._unstarted if (p[0].tool, p[0].args) == (name, args))
        if (pending := next(found, None)) is None:
            return None
        self._unstarted.remove(pending)
        request, path = pending
        try:
            call = (await self._run(request, path, ctx)).model_copy(update=dict(request))
        except BaseException:
            self._unstarted.append(pending)  # A tool that waits for an event is started again.
            raise
        self._finish(call)
        text = call.error or call.observation
        return ToolOutput(
            name, text, raw_input=args, raw_output=call.result, is_error=bool(call.error)
        )

    async def _run(self, request: Request, path: StepPath, ctx: Any) -> Call:
        tool = self.tools[request.tool]

        async def work() -> Call:
            left = self.scope.seconds_left
            left = left + _TO_WIND_UP if left and tool.specialist else left
            output, seconds = await run_call(request, invoke, left)
            return self._record(request, output, seconds)

        async def invoke() -> ToolOutput:
            if tool.specialist:
                return results.as_output(request.tool, await self._consult(request, path))
            token = current_call.set(call := CallContext(path.key))
            try:
                with self.relay.trace.inside(request.id):
                    return await tool.output(request.args, self._context(request, ctx))
            finally:
                current_call.reset(token)
                self._spend(call.usage)

        return await (path.run_group if tool.specialist else path.run)(Call, work)

    async def _consult(self, request: Request, path: StepPath) -> str:
        tool = self.tools[request.tool]
        agent = tool.specialist
        if id(agent) not in self.specialists:
            self.specialists[id(agent)] = agent.conversation()
        trace = self.relay.trace.nested(request.id, agent.name)
        return await consult(
            self.specialists[id(agent)],
            tool.schema.convert(request.args)["task"],
            Scope(parent=self.scope, path=path, trace=trace, share=self._share),
            self.relay,
            lambda event: events.Nested(under=request.id, agent=agent.name, event=event),
            self._spend,
        )

    def _spend(self, usage: Usage) -> None:
        self.state.spent_by_tools += usage

    def _context(self, request: Request, ctx: Any) -> Any:
        """Under `chat` nobody reads the workflow's stream, so a tool's events go to the turn's."""
        if not self.relay.is_read:
            return ctx
        loop, thread, ctx = asyncio.get_running_loop(), threading.get_ident(), copy.copy(ctx)

        def write(event: Any) -> None:
            fields = {
                name: getattr(event, name) for name in getattr(type(event), "model_fields", ())
            }
            data = plain(fields | dict(event.items())) if event is not None else {}
            progress = events.ToolProgress(request=request, name=type(event).__name__, data=data)
            if threading.get_ident() == thread:
                self.relay.emit(progress)
            else:
                loop.call_soon_threadsafe(self.relay.emit, progress)

        def wait(*args: Any, **kwargs: Any) -> None:
            raise UsageError("ctx.wait_for_event needs `agent.run`. Under `chat`, use `approve`.")

        ctx.write_event_to_stream, ctx.wait_for_event = write, wait
        return ctx

    def _record(self, request: Request, output: ToolOutput, seconds: float) -> Call:
        pictures = results.pictures_in(output)
        if self.model.pictures:
            self.state.pictures += pictures
        note = say("picture" if self.model.pictures else "unseen_picture") * len(pictures)
        return record_call(request, output, budget.result_allowance(self.model), seconds, note)

    def _finish(self, call: Call) -> None:
        self._finished[call.id] = call
        self.relay.emit(events.ToolFinished(call=call))

    def close_step(self, outputs: Mapping[str, ToolOutput]) -> None:
        """A handoff runs without us, as does a call that a restored `Context` carries on with."""
        for request in self.state.to_run:
            if request.id not in self._finished:
                self._finish(self._record(request, outputs[request.id], 0))
        self.state.record(list(self._finished.values()))
        self._finished = {}
