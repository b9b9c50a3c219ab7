"""Catching a name that a model, thinking in English, has put into Latin letters."""

import regex

from surestep.evidence import grounding
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.protocols.steps import Retry
from surestep.text.formatting import one_line
from surestep.types import Request

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)


def before_the_call(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    """A tool that is described in the user's script has its records in it too."""
    described = _OTHER_SCRIPT.search(inquiry.view.all_tools[request.tool].description)
    if not described or inquiry.to_confirm or "values" not in inquiry.thorough:
        return None
    return (yield from respell(inquiry, request))


def respell(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    view = inquiry.view
    tool = view.all_tools.get(request.tool)
    if not (tool and _OTHER_SCRIPT.search(inquiry.request)) or inquiry.sent_back("spelling"):
        return None
    for gap in grounding.gaps(request, tool, view):
        value = request.args[gap.parameter]
        latin = isinstance(value, str) and value.replace(" ", "").isalpha() and value.isascii()
        is_word = latin and not value.isupper()  # "USD" is a code, whatever the user called it.
        if is_word and gap.fault == "reworded" and value.lower() not in tool.line.lower():
            words = {"parameter": gap.parameter, "value": value}
            words["message"] = one_line(inquiry.request, 80)
            return (
                yield from inquiry.send_back(
                    "values", "spelling", str(request), choices=[tool.name], **words
                )
            )
    return None
