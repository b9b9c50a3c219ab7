"""When a turn has to end, and what the user gets if the model will not end it."""

from collections.abc import Sequence

from surestep.protocols.prompts import say
from surestep.protocols.steps import Acted, Retry, Step
from surestep.text.formatting import is_chinese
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


def last_resort(question: str, calls: Sequence[Call]) -> str:
    """An answer made of the results alone, so that the work is not lost."""
    language = "_zh" if is_chinese(question) else ""
    if not calls:
        return say(f"gave_up{language}")
    heading = f"{say(f'gave_up{language}')} {say(f'results_so_far{language}')}"
    return "\n".join([heading, *(f"- {call}" for call in calls)])


def forgetting(turns: int) -> str:
    which = "turn no longer fits" if turns == 1 else f"{turns} turns no longer fit"
    return f"The first {which} in the model's context."
