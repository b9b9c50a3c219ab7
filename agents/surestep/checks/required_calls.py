"""Holding a step to a caller's demand that it call a tool."""

from surestep.checks.facts import Facts
from surestep.checks.verdicts import Revise
from surestep.errors import ModelError
from surestep.protocols import repeats
from surestep.protocols.steps import Answer, Calls

_TRIES = 3


def review(facts: Facts, decision: Calls | Answer) -> Revise | None:
    """An answer stands only where a check has stopped a write, and told the model to give one."""
    view = facts.view
    choices = list(view.must_call)
    if not view.has_to_call:
        return None
    if isinstance(decision, Calls) and all(call.tool in choices for call in decision.requests):
        idle = all(repeats.among(decision.requests, view.acted, view.all_tools))
        if len(choices) == 1 or not idle:
            return None
    choices = [name for name in choices if all(call.tool != name for call in view.calls)] or choices
    if facts.faults.count("must_call") >= _TRIES - 1:
        raise ModelError(
            f"{view.model.name} did not call {' or '.join(choices[:5])} in {_TRIES} tries.\n"
            "Say more of what the call is for, or use a stronger model."
        )
    return Revise("must_call", {"tools": ", ".join(choices[:20])}, choices)
