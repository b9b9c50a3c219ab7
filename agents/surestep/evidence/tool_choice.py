"""Catching a small model that reaches for one tool when the words are about another."""

from surestep.events import Checked
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.parameters import needs_id, takes_a_number
from surestep.evidence.values import values_in
from surestep.protocols import relevance
from surestep.protocols.steps import Retry
from surestep.protocols.tool_schema import ToolSchema
from surestep.types import Request


def review(inquiry: Inquiry, request: Request, thought: str) -> Checking[Request | Retry]:
    """For a call that only reads. The thought is the model's English for another language."""
    view = inquiry.view
    if not view.model.small or view.ordered or inquiry.sent_back("better_tool"):
        return request
    chosen = view.all_tools[request.tool]
    tried = {call.tool for call in view.calls}
    readers = [
        view.tools[n] for n in (yield from inquiry.tools_that(write=False)) if n not in tried
    ]
    unspent = inquiry.unspent(view.calls)
    for asked in (unspent, unspent | relevance.words(thought)):
        own = asked & relevance.vocabulary(chosen)
        better = [
            tool
            for tool in readers
            if own < asked & relevance.vocabulary(tool) and relevance.words(tool.name) & asked - own
        ]
        better.sort(key=lambda tool: -len(asked & relevance.vocabulary(tool)))
        if alike := next((tool for tool in better if _takes(tool, request)), None):
            reason = f"the message is about {alike.name}, and not {request.tool}"
            yield Checked(check="asked", passed=False, reason=reason)
            return request.model_copy(update={"tool": alike.name})
        if not any(value.kind == "number" for value in values_in(view.question)):
            better = [tool for tool in better if not _needs_a_number(tool)]
        # A tool that needs an id is often the end of a chain, of which this call is the start.
        if better and not (own or view.calls or _feeds(chosen, better[0])):
            name = better[0].name
            return (
                yield from inquiry.send_back(
                    "asked", "better_tool", str(request), choices=[name], tool=name
                )
            )
    return request


def _needs_a_number(tool: ToolSchema) -> bool:
    return any(takes_a_number(tool.properties[name]) for name in tool.required)


def _takes(tool: ToolSchema, request: Request) -> bool:
    if not (request.args and set(tool.required) <= set(request.args) <= set(tool.properties)):
        return False
    try:
        tool.convert(request.args)
    except Exception:  # A user's validator can raise anything.
        return False
    return True


def _feeds(first: ToolSchema, second: ToolSchema) -> bool:
    supplied = (relevance.suppliers(name, {first.name: first}) for name in second.required)
    return needs_id(second) or any(supplied)
