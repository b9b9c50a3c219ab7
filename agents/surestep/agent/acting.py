"""Running a step's calls. LlamaIndex's workflow starts each, by way of its tool."""

import asyncio
import copy
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from llama_index.core.tools import ToolOutput

from surestep import events
from surestep.agent import own_tools
from surestep.agent.approvals import Approvals
from surestep.agent.asking import Teller
from surestep.agent.call_context import CallContext, current_call
from surestep.agent.delegation import as_result, consult
from surestep.agent.dialogue import Speaker
from surestep.agent.journal import StepPath
from surestep.agent.relay import Relay
from surestep.agent.run_context import Lasting
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.checks.facts import Brief
from surestep.consent.replies import Consent
from surestep.errors import UsageError
from surestep.protocols import budget, guard
from surestep.protocols.prompts import say
from surestep.sources.outcomes import stopped
from surestep.text.formatting import plain
from surestep.tools import approval, results
from surestep.tools.running import as_a_write, record_call, run_call
from surestep.tools.wrapping import CheckedTool
from surestep.types import Call, Change, Request, Usage, Working
from surestep_tools.common.asking import asking

# A specialist stops by itself at the deadline, and may take this long to hand over what it found.
_TO_WIND_UP = 0.5


@dataclass
class Actor:
    state: TurnState
    tools: Mapping[str, CheckedTool]
    speaker: Speaker
    scope: Scope
    relay: Relay
    lasting: Lasting
    _unstarted: list[tuple[Request, StepPath]] = field(default_factory=list)
    _share: float = math.inf
    _working: dict[str, tuple[Working, ...]] = field(default_factory=dict)
    """That of each specialist's answer, by the id of its call."""

    def __post_init__(self) -> None:
        self._teller = Teller(self.state, self.speaker, self.scope, self.relay)

    async def prepare(self) -> None:
        """Ask about each pending call that needs it, before any of them runs."""
        state, path = self.state, self.scope.path
        own_tools.run(state, self.tools, self.speaker.facts)
        approvals = Approvals(state, self.tools, self.scope, self.relay, self.lasting.allowed)
        await approvals.ask()
        paths = {r.id: path.child(f"tool {r.tool}", r) for r in state.to_run}
        for request in filter(self._may_not_repeat, state.to_run):
            await approvals.ask_after_a_crash(request, paths[request.id])
        for request in (r for r in state.to_run if r.id in state.writes):
            unknown = Change(**dict(request), outcome="unknown", assumed=state.writes[request.id])
            state.underway[request.id] = [unknown]
        for event in [*state.starting(), *state.refusals()]:
            self.relay.emit(event)
        self._unstarted = [(request, paths[request.id]) for request in state.to_run]
        specialists = sum(bool(self.tools[request.tool].specialist) for request in state.to_run)
        self._share = max(self.scope.steps_left / max(specialists, 1), 1)
        if not state.to_run:
            state.record()
        await self.relay.caught_up()

    def _may_not_repeat(self, request: Request) -> bool:
        tool = self.tools[request.tool]
        writes = request.id in self.state.writes or (tool.specialist and tool.specialist.is_remote)
        is_scripted = self.speaker.facts.scripted and self.state.writes.get(
            request.id
        )  # It asks nothing.
        return bool(writes) and not (tool.options.repeatable or is_scripted)

    async def run(self, name: str, args: dict[str, Any], ctx: Any) -> ToolOutput | None:
        """The one place where a turn runs a tool. None if the turn has no such call pending."""
        # The workflow does not tell a tool the id of its call.
        found = (p for p in self._unstarted if (p[0].tool, p[0].args) == (name, args))
        if (pending := next(found, None)) is None:
            return None
        self._unstarted.remove(pending)
        request, path = pending
        try:
            call = (await self._once(request, path, ctx)).model_copy(update=dict(request))
        except BaseException:
            self._unstarted.append(pending)  # A tool that waits for an event is started again.
            raise
        self._finish(call)
        text = call.error or call.observation
        return ToolOutput(
            name, text, raw_input=args, raw_output=call.result, is_error=bool(call.error)
        )

    async def _once(self, request: Request, path: StepPath, ctx: Any) -> Call:
        """A panel's members share their tools, and would each make the same write."""
        made, tool = self.scope.writes, self.tools[request.tool]
        is_known_to_write = self.state.writes.get(request.id) is False
        is_again = any(guard.is_the_same(request, c, {}) for c in self.state.calls if c.changes)
        if made is None or not is_known_to_write or is_again or tool.options.repeatable:
            return await self._run(request, path, ctx)
        key = f"{tool.schema.line} {guard.key_of(request, {request.tool: tool.schema})}"
        key = request.text if request.text in made else key  # From before the panel was held.
        if key not in made:
            made[key] = asyncio.ensure_future(self._run(request, path, ctx))
        return await asyncio.shield(made[key])

    async def _run(self, request: Request, path: StepPath, ctx: Any) -> Call:
        tool, is_noted = self.tools[request.tool], self._may_not_repeat(request)

        async def work() -> Call:
            if is_noted:
                await path.journal.note_start(path)
            left = self.scope.seconds_left
            left = left + _TO_WIND_UP if left and tool.specialist else left
            output, seconds = await run_call(request, invoke, left)
            return self._record(request, output, seconds)

        async def invoke() -> ToolOutput:
            if tool.specialist:
                return results.as_output(request.tool, await self._consult(request, path))
            on_key = partial(path.journal.note_key, path) if is_noted else None
            token = current_call.set(call := CallContext(path.key, on_key))
            told = asking.set(self._teller.asking(request))
            try:
                with self.relay.trace.inside(request.id):
                    return await tool.output(request.args, self._context(request, ctx))
            finally:
                current_call.reset(token)
                asking.reset(told)
                self._spend(call.usage)

        return await (path.run_group if tool.specialist else path.run)(Call, work)

    async def _consult(self, request: Request, path: StepPath) -> str:
        """A specialist that holds a write holds this turn too, and is given the user's reply."""
        tool, state, chats = self.tools[request.tool], self.state, self.lasting.specialists
        agent, consent = tool.specialist, state.agreed.get(request.id)
        held_turn, chat = state.inner.pop(request.id, None), chats.get(id(agent))
        if chat is None or (held_turn and held_turn != chat.last):
            chat = chats[id(agent)] = agent.conversation([held_turn] if held_turn else ())
        consent = consent if held_turn else None
        while True:
            trace = self.relay.trace.nested(request.id, agent.name)
            reply = await consult(
                chat,
                consent.word if consent else tool.schema.convert(request.args)["task"],
                Scope(
                    parent=self.scope,
                    path=path,
                    trace=trace,
                    share=self._share,
                    consent=consent,
                    brief=state.briefs.get(request.id, Brief()),
                ),
                self.relay,
                lambda event: events.Nested(under=request.id, agent=agent.name, event=event),
                self._spend,
                state.underway.setdefault(request.id, []),
            )
            if not (reply.pending and (waiter := path.journal.approver(path))):
                break
            verdicts = await asyncio.gather(*(approval.ask(waiter, h, None) for h in reply.pending))
            consent = Consent(agreed=not any(isinstance(verdict, str) for verdict in verdicts))
        if reply.pending and chat.last:
            state.inner[request.id] = chat.last
        self._working[request.id] = tuple(reply.working)
        return as_result(reply)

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
        if pictures and self.speaker.facts.pictures:
            self.state.pictures[request.id] = pictures
        note = say("picture" if self.speaker.facts.pictures else "unseen_picture") * len(pictures)
        call = record_call(
            request, output, budget.result_allowance(self.speaker.facts), seconds, note
        )
        if request.id in self.state.writes:
            return as_a_write(call, output, assumed=self.state.writes[request.id])
        changes = tuple(self.state.underway.get(request.id, ()))
        working = self._working.pop(request.id, call.working)
        return call.model_copy(update={"changes": changes, "working": working})

    def _finish(self, call: Call) -> None:
        self.state.finished[call.id] = call
        self.relay.emit(events.ToolFinished(call=call))

    def close_step(self, outputs: Mapping[str, ToolOutput]) -> None:
        """A handoff runs without us, as does a call that a restored `Context` carries on with."""
        for request in self.state.to_run:
            if request.id in self.state.finished:
                continue
            if output := outputs.get(request.id):
                self._finish(self._record(request, output, 0))
            else:
                self._finish(stopped(request, self.state.underway.get(request.id, ())))
        self.state.record()
