"""Finding what the user said and a call leaves out."""

from surestep.evidence.inquiry import Inquiry
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.protocols.steps import StepInput
from surestep.protocols.tool_schema import Schema
from surestep.text.formatting import to_json
from surestep.types import Request


def number(inquiry: Inquiry, request: Request, beside: list[Request]) -> str | None:
    """The words round the one number that no call has taken, if this call has a place for it."""
    view, message = inquiry.view, inquiry.view.question
    fields = view.all_tools[request.tool].properties
    free = (field for name, field in fields.items() if name not in request.args)
    if inquiry.sent_back("left_out") or not any(map(_takes_a_number, free)):
        return None
    taken = [Source(to_json(call.args), "tool") for call in (*view.calls, *beside, request)]
    numbers = (value for value in values_in(message) if value.kind == "number")
    spare = [value for value in numbers if not source_of(value, message, taken)]
    if len(spare) != 1:
        return None
    return " ".join(message[spare[0].start :][:30].split()[:2]).rstrip(".?!,")


def code(view: StepInput, request: Request) -> str | None:
    codes = (v for v in values_in(view.question) if v.kind == "identifier")
    given = [view.question[code.start : code.end] for code in codes]
    taken = to_json(request.args).lower()
    return given[0] if given and not any(code.lower() in taken for code in given) else None


def _takes_a_number(field: Schema) -> bool:
    return any(form.get("type") in ("integer", "number") for form in field.get("anyOf", [field]))
