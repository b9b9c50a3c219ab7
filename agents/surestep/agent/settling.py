"""Carrying out the user's reply to a held step, with no word from the model."""

from collections.abc import Mapping

from surestep.agent.turn_state import TurnState
from surestep.consent import ledger, preview
from surestep.consent.replies import Consent, edited
from surestep.errors import UsageError
from surestep.protocols.language import is_question
from surestep.protocols.prompts import say
from surestep.protocols.steps import Answer, Calls, Waiting
from surestep.protocols.tool_schema import ToolSchema
from surestep.sources.outcomes import account
from surestep.types import Request, changes_in


def take_up(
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
        state.agreed[request.id] = consent
        if before.id in waiting.inner:
            state.inner[request.id] = waiting.inner[before.id]
        elif consent.agreed:
            state.writes[request.id] = False
        else:
            state.deny(request, refusal)
    state.pending = Calls(requests=tuple(requests), thought=step.thought) if waiting.inner else step
    return True


def keep_on_track(state: TurnState, waiting: Waiting, consent: Consent) -> None:
    """After a plain no, a small model guesses again or boasts, so it only answers questions."""
    was_a_question = not state.ordered and is_question(state.question)
    if consent.agreed or consent.reason:
        state.ordered = True
    elif was_a_question:
        state.ordered = False
    else:
        guessed = next((held.guessed for held in waiting.held if held.guessed), "")
        state.ordered, state.dropped = True, "" if changes_in(state.calls) else guessed


def fixed_ending(state: TurnState) -> Answer | None:
    """The question about what is held, or the reply to a no that ends the turn."""
    if state.waiting:
        text = preview.question(state.waiting.held, state.calls, state.language)
        return Answer(text=text, status="waiting")
    if state.dropped is None:
        return None
    language = state.language
    deeds = account(language, state.calls) or language.say("unchanged")
    asking = language.say("ask", parameter=state.dropped) if state.dropped else ""
    return Answer(text=f"{deeds} {asking}".strip())
