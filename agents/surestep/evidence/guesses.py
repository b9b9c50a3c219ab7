"""Stopping a look-up of something that nobody named, since its result would pass for the answer."""

import re

from surestep.evidence import omissions, value_checks
from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry, Objection
from surestep.evidence.parameters import is_composed
from surestep.evidence.values import values_in
from surestep.protocols import relevance
from surestep.protocols.language import users_language
from surestep.text.formatting import occurs
from surestep.types import Request

_CAPITAL = re.compile(r" [A-Z]\w")


def review(
    inquiry: Inquiry, request: Request, gaps: list[Gap], beside: list[Request]
) -> Checking[Request | Objection]:
    """For a call that only reads."""
    view, tool = inquiry.view, inquiry.view.all_tools[request.tool]
    if "values" not in inquiry.thorough:
        return request
    needed = [gap for gap in gaps if gap.parameter in tool.required]
    if gap := next((gap for gap in needed if gap.is_made_up_id), None):
        return (yield from value_checks.find(inquiry, request, gap))
    if needed and not (view.steps or beside) and (code := omissions.code(view, request)):
        return (yield from inquiry.send_back("values", "unused", str(request), words=code))
    for gap in () if view.calls or view.history or beside else needed:
        if (yield from _is_a_guess(inquiry, request, gap.parameter)):
            return (yield from _find(inquiry, request, gap))
    return request


def _is_a_guess(inquiry: Inquiry, request: Request, parameter: str) -> Checking[bool]:
    """Only a name counts. A guessed unit, limit or option still finds the right thing."""
    view, value = inquiry.view, request.args[parameter]
    tool = view.all_tools[request.tool]
    if not isinstance(value, str) or is_composed(parameter) or "enum" in tool.properties[parameter]:
        return False
    own = relevance.words(value)
    if not own or own & relevance.words(f"{view.message} {view.instructions or ''}"):
        return False
    asked = f"{view.question}\nValue: {parameter}"
    if (verdict := (yield from inquiry.judge.verdict("gives", asked))) is not None:
        return verdict == "no"
    if users_language(view).code != "en" or any(values_in(view.question)):
        return False
    is_sample = occurs(value, tool.line) and not _CAPITAL.search(view.question)
    # With no word to spare, the message cannot have said it otherwise.
    return is_sample or not inquiry.unspent([request])


def _find(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[Objection]:
    """Another tool may give it, as in "the weather where Ann lives"."""
    others = {name: inquiry.view.tools[name] for name in (yield from inquiry.untried())}
    others.pop(request.tool, None)
    suppliers = [] if inquiry.sent_back("look_up") else relevance.suppliers(gap.parameter, others)
    return (yield from value_checks.find(inquiry, request, gap, suppliers))
