"""Which tools might give an id that a call lacks."""

from collections.abc import Iterable
from typing import Any

from surestep.evidence import names
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import came_back_empty, found_nothing
from surestep.evidence.parameters import is_id, needs_id
from surestep.evidence.records import keys_in, records_in
from surestep.protocols import relevance
from surestep.protocols.steps import Retry, StepInput
from surestep.text.formatting import as_text, occurs
from surestep.types import Call, Request


def lookups(inquiry: Inquiry, request: Request, parameter: str) -> Checking[list[str]]:
    """The tools that might give an id. After one look-up, only those that are named after it.

    One that needs an id itself counts once a result has given that, as a customer's for an order.
    """
    view, found = inquiry.view, {}
    fruitless = bool(view.calls) and all(map(found_nothing, view.calls))
    again = inquiry.sent_back("look_up") >= (2 if fruitless else 1)
    if again and view.told and view.told.fault == "look_up":
        return []
    tried = {call.tool for call in view.calls if not _was_too_narrow(call, view)} | {request.tool}
    known = keys_in(call.observation for call in view.calls)
    for name in (yield from inquiry.tools_that(write=False)):
        tool = view.tools[name]
        has_its_ids = set(tool.required) <= known - {parameter}
        is_next = has_its_ids and bool(named_after(parameter, [name]))
        if name not in tried and (is_next or not needs_id(tool)):
            found[name] = tool
    if again:
        return named_after(parameter, found)
    field = view.all_tools[request.tool].properties.get(parameter, {})
    scores = relevance.scores(f"{parameter} {field.get('description', '')}", found)
    return [name for name in found if scores[name] or not any(scores.values())]


def _was_too_narrow(call: Call, view: StepInput) -> bool:
    """Whether a tool's only call found nothing with several filters, of which one may be wrong."""
    once = sum(other.tool == call.tool for other in view.calls) == 1
    return once and len(call.args) > 1 and came_back_empty(call)


def unmet(inquiry: Inquiry, *planned: Request) -> frozenset[str]:
    """The words of the message that no call has taken or given."""
    calls = inquiry.view.calls
    results = relevance.words(" ".join(call.observation for call in calls))
    return inquiry.unspent([*calls, *planned]) - results


def unfound(inquiry: Inquiry, request: Request) -> Checking[str]:
    """The name among those."""
    return names.among(inquiry, request, unmet(inquiry, request))


def searches(inquiry: Inquiry, request: Request) -> Checking[list[str]]:
    """The untried tools that could search for a name that a look-up has not given."""
    view = inquiry.view
    if not view.calls or inquiry.sent_back("search") or not (yield from unfound(inquiry, request)):
        return []
    tools = (view.tools[name] for name in (yield from inquiry.untried()))
    return [tool.name for tool in tools if tool.required and not needs_id(tool)]


def other_kind(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    """A person's id is given for that of their order, say, and a tool would list the orders."""
    view = inquiry.view
    calls = view.recent_calls
    rows = [row for call in calls for row in records_in(call.observation)]
    used = {call.tool for call in calls if not found_nothing(call)}
    for name, value in () if inquiry.sent_back("other_kind") else request.args.items():
        holding = [(key, row) for row in rows for key, held in row.items() if held == value]
        keys = [key for key, _ in holding]
        if not (keys and is_id(name, "")) or occurs(as_text(value), inquiry.request):
            continue
        if all(key == _own_id(row) and _name_other_things(key, name) for key, row in holding):
            readers = yield from inquiry.tools_that(write=False)
            unused = {tool: view.tools[tool] for tool in readers if tool not in used}
            if choices := relevance.suppliers(name, unused):
                told = {"parameter": name, "key": keys[0], "value": as_text(value)}
                return (
                    yield from inquiry.send_back(
                        "values", "other_kind", str(request), choices=choices, **told
                    )
                )
    return None


def _own_id(row: dict[str, Any]) -> str | None:
    """Its first. A later one, such as its owner's, may be of any kind."""
    return next((key for key in row if is_id(key, "")), None)


def _name_other_things(key: str, parameter: str) -> bool:
    """A bare "id" or "number" can be anything's."""
    own = relevance.words(key)
    return len(relevance.spellings(key)) > 1 and not own & relevance.words(parameter)


def named_after(parameter: str, tools: Iterable[str]) -> list[str]:
    return [name for name in tools if relevance.words(name) & relevance.words(parameter)]
