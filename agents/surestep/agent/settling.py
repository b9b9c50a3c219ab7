"""Carrying out the user's reply to a held step, with no word from the model."""

from collections.abc import Mapping

from surestep import events
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.consent import ledger
from surestep.consent.replies import Consent, edited, nothing_held
from surestep.errors import UsageError
from surestep.language.clauses import is_question
from surestep.prompts import say
from surestep.protocols.steps import Answer, Calls, Waiting
from surestep.schemas.tool_schema import ToolSchema
from surestep.types import Request, changes_in


def settle(turn: Turn, waiting: Waiting, consent: Consent) -> None:
    """Act on the user's reply to what the turn has held."""
    state = turn.state
    if not _take_up(state, waiting, consent, turn.view().tools):
        if turn.scope.parent and turn.scope.parent.consent:
            raise nothing_held()
        state.steps, state.said, state.is_stale = [], "", True
        turn.answer(Answer(text=state.language.say("settled")))
        return
    if consent.always:
        turn.conversation.trusted |= {r.tool for r in state.to_run if r.id in state.writes}
    reason = f"the user said {consent.word} to {', '.join(h.tool for h in waiting.held)}"
    turn.emit(events.Checked(check="asked", passed=True, reason=reason))
    if turn.profile.wary:
        _keep_on_track(state, waiting, consent)


def _take_up(
    state: TurnState, waiting: Waiting, consent: Consent, tools: Mapping[str, ToolSchema]
) -> bool:
    """Make the held step the pending one. False if another turn has had the reply first."""
    step = waiting.step or Calls(requests=())
    if gone := next((r.tool for r in step.requests if r.tool not in tools), None):
        raise UsageError(f'the held write needs the tool "{gone}". Give it to the agent.')
    if (edit := edited(waiting, consent, tools)) and not waiting.inner:
        step = step.part([edit])
    if not ledger.claim(waiting):
        return False
    refusal = say("denied_because" if consent.reason else "denied", reason=consent.reason)
    # A specialist's first call has had its result, so the reply goes to it in a new one.
    requests = [
        Request(tool=r.tool, args=r.args).with_id() if r.id in waiting.inner else r
        for r in step.requests
    ]
    for before, request in zip(step.requests, requests, strict=True):
        state.consents[request.id] = consent
        if before.id in waiting.inner:
            state.inner[request.id] = waiting.inner[before.id]
        elif consent.agreed:
            state.writes[request.id] = False  # It is a write, and not just assumed to be one.
        else:
            state.deny(request, refusal)
    state.pending = Calls(requests=tuple(requests), thought=step.thought) if waiting.inner else step
    return True


def _keep_on_track(state: TurnState, waiting: Waiting, consent: Consent) -> None:
    """After a plain no, a small model guesses again or boasts, so it only answers questions."""
    was_a_question = state.ordered is False or (not state.ordered and is_question(state.question))
    if consent.agreed or consent.reason:
        state.ordered = True
    elif was_a_question:
        state.ordered = False
    else:
        guessed = next((held.guessed for held in waiting.held if held.guessed), "")
        state.ordered, state.dropped = True, "" if changes_in(state.calls) else guessed
