"""Getting a yes within a turn: from an agent's `approve`, or by making a durable run wait."""

import asyncio

from surestep import events
from surestep.agent.journal import StepPath
from surestep.agent.turn import Turn
from surestep.checks.facts import Proposal
from surestep.checks.verdicts import Hold
from surestep.consent import preview
from surestep.tools import approval
from surestep.types import Change, Request


async def ask(turn: Turn) -> None:
    """About each pending call that needs approval, and in a durable run, each that is held."""
    state, waiter = turn.state, turn.scope.path.journal.approver(turn.scope.path)
    for request in state.requested:
        is_allowed = request.id in state.consents or request.tool in turn.conversation.allowed
        if turn.tools[request.tool].options.needs_approval and not is_allowed:
            await _ask(turn, request, turn.scope.approve or waiter)
    if waiter:
        await asyncio.gather(
            *(_ask(turn, r, waiter) for r in state.requested if r.id in state.held)
        )


async def _ask(turn: Turn, request: Request, approver: approval.Approver | None) -> None:
    """Its yes is the user's consent, whatever a check doubts."""
    held = turn.state.held.get(request.id)
    if approver:
        turn.emit(events.ApprovalNeeded(request=request, preview=str(held or "")))
        await turn.stream.caught_up()
    shown = request if approver is turn.scope.approve else held or request
    verdict = await approval.ask(approver, shown, turn.scope.seconds_left)
    if isinstance(verdict, str):
        turn.state.deny(request, verdict)
    turn.state.held.pop(request.id, None)
    if verdict is approval.Approval.ALWAYS:
        turn.conversation.allowed.add(request.tool)


async def ask_after_a_crash(turn: Turn, request: Request, path: StepPath) -> None:
    """A write that was cut off may have taken effect, so each further try needs a yes."""
    for _ in range(path.journal.times_cut_off(path)):
        call = Proposal(request, turn.tools[request.tool].schema, True, (), ())
        held = preview.held(call, [Hold("cut_off")], "", turn.state.language)
        verdict = await approval.ask(path.journal.approver(path), held, turn.scope.seconds_left)
        if isinstance(verdict, str):
            turn.state.deny(request, verdict, Change(**dict(request), outcome="unknown"))
            return
