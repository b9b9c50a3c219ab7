"""What a small model is reminded of before it answers, since it goes by the last lines it read."""

from surestep.evidence import outcomes
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.protocols import prompts, relevance
from surestep.text.formatting import as_text, one_line
from surestep.types import Call

_LONGEST_RECALLED = 160


def reminder(inquiry: Inquiry) -> Checking[str]:
    """A write that later calls have buried, or how things stand after a dead end."""
    calls = inquiry.view.calls
    if "persist" not in inquiry.thorough or len(calls) < 2:
        return ""
    if writes := (yield from inquiry.attempted_writes()):
        return "" if writes[-1] is calls[-1] else _recalled(writes[-1])
    if inquiry.view.ordered:
        return ""
    if term := _never_found(inquiry):
        return str(prompts.load("checks")["not_there"]["thought"]).format(term=term)
    recovered = any(map(outcomes.found_nothing, calls)) and not outcomes.found_nothing(calls[-1])
    return _recalled(calls[-1]) if recovered else ""


def _never_found(inquiry: Inquiry) -> str:
    """What the first search was for. Whatever is found next would be taken for it."""
    calls = inquiry.view.calls
    results = " ".join(call.observation for call in calls if not outcomes.failed(call))
    found = relevance.words(results)
    for term in map(as_text, calls[0].args.values() if outcomes.found_nothing(calls[0]) else ()):
        sought = relevance.words(term)
        if sought and sought <= relevance.words(inquiry.request) and not sought & found:
            return term
        is_code = not sought and term and term in inquiry.request
        if is_code and term not in results + as_text([call.args for call in calls[1:]]):
            return term
    return ""


def _recalled(call: Call) -> str:
    if len(call.observation) > _LONGEST_RECALLED:
        return ""
    result = one_line(call.observation, _LONGEST_RECALLED).rstrip(".") + "."
    return str(prompts.load("checks")["recalled"]["thought"]).format(tool=call.tool, result=result)
