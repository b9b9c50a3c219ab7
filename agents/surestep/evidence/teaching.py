"""Letting a taught example steer a call, and keeping its values out of it."""

from surestep.evidence import grounding
from surestep.evidence.inquiry import Checking, Inquiry, Objection
from surestep.protocols.relevance import vocabulary, words
from surestep.protocols.steps import Example, StepInput
from surestep.text.formatting import as_text, leaves, occurs, to_json
from surestep.types import Request


def was_taught(view: StepInput, tool: str) -> bool:
    return any(call.tool == tool for example in view.examples for call in example.calls)


def _is_the_lesson(view: StepInput, example: Example, request: Request, value: str) -> bool:
    """A value that its own question does not hold, such as a code, is what an example teaches."""
    tool = view.all_tools[request.tool]
    own = words(example.question) - vocabulary(tool)
    for other in (leaf for call in example.calls for leaf in leaves(call.args)):
        own -= words(as_text(other))
    shared = own & words(view.question)
    return not occurs(value, example.question.lower()) and 2 * len(shared) >= len(own) > 0


def _copied_parameter(view: StepInput, request: Request) -> str | None:
    tool = view.all_tools[request.tool]
    for gap in grounding.gaps(request, tool, view):
        if "enum" in tool.properties.get(gap.parameter, {}):
            continue
        for value in (as_text(leaf).lower() for leaf in leaves(request.args[gap.parameter])):
            giving = [
                example
                for example in view.examples
                if value in (as_text(v).lower() for c in example.calls for v in leaves(c.args))
            ]
            if giving and not any(_is_the_lesson(view, e, request, value) for e in giving):
                return gap.parameter
    return None


def copied(inquiry: Inquiry, request: Request) -> Checking[Objection | None]:
    if not (inquiry.view.examples and (parameter := _copied_parameter(inquiry.view, request))):
        return None
    if inquiry.sent_back("copied"):
        reason = f"only a taught example gives {parameter}"
        return (yield from inquiry.end("values", reason, "ask", parameter=parameter))
    value = to_json(request.args[parameter])
    return (
        yield from inquiry.send_back(
            "values", "copied", str(request), parameter=parameter, value=value
        )
    )
