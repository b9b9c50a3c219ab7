"""Steering the look-up that follows one which found nothing."""

from surestep.evidence import grounding, spelling
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import came_back_empty
from surestep.evidence.parameters import filled_in, is_searched_for, needs_id, takes_a_number
from surestep.evidence.values import is_code
from surestep.protocols.steps import Retry
from surestep.protocols.tool_schema import ToolSchema
from surestep.text.formatting import as_text, occurs
from surestep.types import Call, Request

_GUESSES = 2


def review(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    """For a call that only reads."""
    view = inquiry.view
    empty = [call for call in view.calls if came_back_empty(call)]
    if "persist" not in inquiry.thorough or not empty or (yield from inquiry.attempted_writes()):
        return None
    if retry := (yield from _by_its_id(inquiry, request, empty[-1])):
        return retry
    moves_on = empty[-1] is view.calls[-1] and empty[-1].tool != request.tool and not view.told
    if (
        moves_on
        and view.model.small
        and (retry := (yield from spelling.shorten(inquiry, empty[-1])))
    ):
        return retry
    if not inquiry.sent_back("guessing") and _tries_one_after_another(inquiry, request, empty):
        return (
            yield from inquiry.send_back(
                "persist", "guessing", str(request), choices=[], tool=request.tool
            )
        )
    tool = view.all_tools[request.tool]
    if inquiry.sent_back("narrower") > 1 or not any(_narrows(request, c, tool) for c in empty):
        return None
    choices = [] if inquiry.sent_back("narrower") else (yield from inquiry.untried())
    return (
        yield from inquiry.send_back(
            "persist", "narrower", str(request), choices=choices, tool=request.tool
        )
    )


def _by_its_id(inquiry: Inquiry, request: Request, search: Call) -> Checking[Retry | None]:
    """A search by text seldom looks at ids, so the user's code may still be one."""
    view = inquiry.view
    texts = (as_text(value) for name, value in search.args.items() if is_searched_for(name))
    code = next((t for t in texts if is_code(t) and occurs(t, inquiry.request)), None)
    if not code or search is not view.calls[-1] or inquiry.sent_back("by_id"):
        return None
    readers = (view.tools[name] for name in (yield from inquiry.tools_that(write=False)))
    tried = {call.tool for call in view.calls}
    openers = [tool.name for tool in readers if tool.name not in tried and _opens(tool, code)]
    given = [text for text in map(as_text, request.args.values()) if is_code(text)]
    moves_on = any(text != code and occurs(text, inquiry.request) for text in given)
    if not openers or moves_on or (request.tool in openers and code in given):
        return None
    return (
        yield from inquiry.send_back(
            "persist", "by_id", str(request), choices=openers, tool=search.tool, value=code
        )
    )


def _tries_one_after_another(inquiry: Inquiry, request: Request, empty: list[Call]) -> bool:
    """Whether two searches found nothing that differ from this only in a filter nobody gave."""
    tool = inquiry.view.all_tools[request.tool]
    gaps = grounding.gaps(request, tool, inquiry.view)
    guessed = {gap.parameter for gap in gaps if gap.parameter not in tool.required}
    given = {name: value for name, value in request.args.items() if name not in guessed}
    alike = [c for c in empty if c.tool == tool.name and given.items() <= c.args.items()]
    return bool(guessed and given) and len(alike) >= _GUESSES


def _opens(tool: ToolSchema, code: str) -> bool:
    if len(tool.required) != 1 or not needs_id(tool):
        return False
    return code.isdecimal() or not takes_a_number(tool.properties[tool.required[0]])


def _narrows(request: Request, search: Call, tool: ToolSchema) -> bool:
    """Whether it only adds filters. A flag, a number or a changed default may widen a search."""
    given, before = filled_in(request.args), filled_in(search.args)
    if request.tool != search.tool or not before or not before.items() < given.items():
        return False
    added = given.keys() - before.keys()
    defaults = (tool.properties.get(name, {}).get("default") for name in added)
    return all(isinstance(given[name], str) for name in added) and not any(defaults)
