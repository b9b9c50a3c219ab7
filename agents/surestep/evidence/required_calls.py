"""Holding a step to a caller's demand that it call a tool."""

from surestep.errors import ModelError
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.protocols import guard
from surestep.protocols.steps import Calls, Decision, Retry

_TRIES = 3


def review(inquiry: Inquiry, decision: Decision) -> Checking[Retry | None]:
    """An answer stands only where a check has stopped a write, and told the model to give one."""
    view = inquiry.view
    choices = list(view.must_call)
    if isinstance(decision, Retry) or not view.has_to_call:
        return None
    if isinstance(decision, Calls) and all(call.tool in choices for call in decision.requests):
        idle = all(guard.repeats(decision.requests, view.acted, view.all_tools))
        if len(choices) == 1 or not idle:
            return None
    choices = [name for name in choices if all(call.tool != name for call in view.calls)] or choices
    if inquiry.sent_back("must_call") >= _TRIES - 1:
        raise ModelError(
            f"{view.model.name} did not call {' or '.join(choices[:5])} in {_TRIES} tries.\n"
            "Say more of what the call is for, or use a stronger model."
        )
    said = str(decision.requests[0]) if isinstance(decision, Calls) else decision.text
    return (
        yield from inquiry.send_back(
            "tool_choice", "must_call", said, choices=choices, tools=", ".join(choices[:20])
        )
    )
