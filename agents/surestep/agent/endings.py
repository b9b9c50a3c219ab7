"""When a turn has to end, and what the user gets if the model will not end it."""

from collections.abc import Sequence

from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.consent import preview
from surestep.errors import SurestepError
from surestep.language.sentences import Language
from surestep.protocols.steps import Acted, Answer, Retry, Step
from surestep.sources.outcomes import account
from surestep.types import Call, Status

_REPEATS_IN_A_ROW = 2
_CORRECTIONS_IN_A_ROW = 3
_LONG_WAITS = 2


def reason_to_end(steps: Sequence[Step], steps_left: float) -> Status | None:
    acted = [step for step in steps if isinstance(step, Acted)]
    if sum(not step.ran for step in acted[-_REPEATS_IN_A_ROW:]) == _REPEATS_IN_A_ROW:
        return "looped"
    recent = steps[-_CORRECTIONS_IN_A_ROW:]
    if sum(isinstance(step, Retry) and not step.fault for step in recent) == _CORRECTIONS_IN_A_ROW:
        return "unreadable"
    if sum(isinstance(step, Retry) and step.ran_on for step in steps) >= _LONG_WAITS:
        return "unreadable"
    return "out_of_steps" if steps_left <= 0 else None


def last_resort(language: Language, calls: Sequence[Call]) -> str:
    """An answer made of the results alone, so that the work is not lost."""
    if not calls:
        return language.say("gave_up")
    heading = f"{language.say('gave_up')} {language.say('results_so_far')}"
    return "\n".join([heading, *(f"- {call}" for call in calls)])


def salvaged(state: TurnState, text: str = "") -> Answer:
    """The best that there is, when the model gives no answer."""
    return Answer(text=state.sent_back or text or last_resort(state.language, state.calls))


def too_late(wanted: str) -> SurestepError:
    return SurestepError(f"the deadline passed before there was {wanted}. Raise `deadline`.")


def end_by_asking(turn: Turn) -> bool:
    """End the turn if a write is held, or if a no has ended it, and tell whether it has ended."""
    state = turn.state
    if state.waiting:
        text = preview.question(state.waiting.held, state.calls, state.language)
        answer = Answer(text=text, status="waiting")
    elif state.dropped is not None:
        deeds = account(state.language, state.calls) or state.language.say("unchanged")
        asking = state.language.say("ask", parameter=state.dropped) if state.dropped else ""
        answer = Answer(text=f"{deeds} {asking}".strip())
    else:
        return False
    state.needs_a_value = bool(state.dropped)
    turn.answer(answer)
    return True
