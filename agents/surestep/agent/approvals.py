"""Getting a yes within a turn: from an agent's `approve`, or by making a durable run wait."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from surestep import events
from surestep.agent.journal import StepPath
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.checks.facts import Proposal
from surestep.checks.verdicts import Hold
from surestep.consent import preview
from surestep.tools import approval
from surestep.tools.wrapping import CheckedTool
from surestep.types import Change, Request


@dataclass
class Approvals:
    state: TurnState
    tools: Mapping[str, CheckedTool]
    scope: Scope
    relay: Relay
    allowed: set[str]

    async def ask(self) -> None:
        """About each pending call that needs approval, and in a durable run, each that is held."""
        state, waiter = self.state, self.scope.path.journal.approver(self.scope.path)
        for request in state.asked:
            is_allowed = request.id in state.agreed or request.tool in self.allowed
            if self.tools[request.tool].options.needs_approval and not is_allowed:
                await self._ask(request, self.scope.approve or waiter)
        if waiter:
            await asyncio.gather(*(self._ask(r, waiter) for r in state.asked if r.id in state.held))

    async def _ask(self, request: Request, approver: approval.Approver | None) -> None:
        """Its yes is the user's consent, whatever a check doubts."""
        held = self.state.held.get(request.id)
        if approver:
            self.relay.emit(events.ApprovalNeeded(request=request, preview=str(held or "")))
            await self.relay.caught_up()
        shown = request if approver is self.scope.approve else held or request
        verdict = await approval.ask(approver, shown, self.scope.seconds_left)
        if isinstance(verdict, str):
            self.state.deny(request, verdict)
        self.state.held.pop(request.id, None)
        if verdict is approval.Approval.ALWAYS:
            self.allowed.add(request.tool)

    async def ask_after_a_crash(self, request: Request, path: StepPath) -> None:
        """A write that was cut off may have taken effect, so each further try needs a yes."""
        for _ in range(path.journal.times_cut_off(path)):
            call = Proposal(request, self.tools[request.tool].schema, True, (), ())
            held = preview.held(call, [Hold("cut_off")], "", self.state.language)
            verdict = await approval.ask(path.journal.approver(path), held, self.scope.seconds_left)
            if isinstance(verdict, str):
                self.state.deny(request, verdict, Change(**dict(request), outcome="unknown"))
                return
