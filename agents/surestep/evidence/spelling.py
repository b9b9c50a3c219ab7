"""Having a name spelt as the records do: in the user's script, and with no other words."""

import regex

from surestep.evidence import grounding, names
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.parameters import is_searched_for
from surestep.evidence.values import values_in
from surestep.protocols.relevance import words
from surestep.protocols.steps import Retry
from surestep.text.formatting import one_line
from surestep.types import Request

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)
_AFTER_A_TITLE = regex.compile(r"(?:M[rsx]s?|Dr|Prof|Sra?|Mme|Herr|Frau)\.? (\p{Lu}.+)")
_OWNER = regex.compile(r"(\p{Lu}[\w ]+)['’]s \p{Ll}.*")


def shorten(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    """For a search that found nothing. Told to use fewer words, a small model adds some."""
    if inquiry.sent_back("shorter") or (yield from inquiry.call_writes(request)):
        return None
    if not (name := (yield from _name_within(inquiry, request))):
        return None
    return (
        yield from inquiry.send_back(
            "persist", "shorter", str(request), choices=[request.tool], tool=request.tool, name=name
        )
    )


def _name_within(inquiry: Inquiry, request: Request) -> Checking[str]:
    """The name in a search that also has a title before it, or more of the user's sentence."""
    texts = [value for value in request.args.values() if isinstance(value, str)]
    forms = (form.fullmatch(text) for form in (_AFTER_A_TITLE, _OWNER) for text in texts)
    if found := next(filter(None, forms), None):
        return found[1]
    copied = [text for text in texts if text in inquiry.request and len(words(text)) > 1]
    if not (copied and inquiry.view.model.small and "persist" in inquiry.thorough):
        return ""
    name = yield from names.read(inquiry)
    return name if any(name in text and name != text for text in copied) else ""


def before_the_call(inquiry: Inquiry, request: Request) -> Checking[Retry | None]:
    """A tool that is described in the user's script has its records in it too."""
    described = _OTHER_SCRIPT.search(inquiry.view.all_tools[request.tool].description)
    if not described or inquiry.to_confirm or "values" not in inquiry.thorough:
        return None
    return (yield from respell(inquiry, request, fruitless=False))


def _stands_for_a_name(value: object, message: str) -> bool:
    """A model that cannot copy a name makes up the number that the parameter also takes."""
    if not isinstance(value, str) or any(values_in(message)):
        return False
    kinds = {found.kind for found in values_in(value)}
    return bool(kinds) and kinds <= {"number", "identifier"}


def respell(inquiry: Inquiry, request: Request, *, fruitless: bool) -> Checking[Retry | None]:
    view = inquiry.view
    tool = view.all_tools.get(request.tool)
    if not (tool and _OTHER_SCRIPT.search(inquiry.request)) or inquiry.sent_back("spelling"):
        return None
    for gap in grounding.gaps(request, tool, view):
        value = request.args[gap.parameter]
        latin = isinstance(value, str) and value.replace(" ", "").isalpha() and value.isascii()
        is_word = latin and not value.isupper()  # "USD" is a code, whatever the user called it.
        is_name = is_word and gap.fault == "reworded" and value.lower() not in tool.line.lower()
        is_void = fruitless or (gap.is_made_up_id and is_searched_for(gap.parameter))
        if is_name or (is_void and _stands_for_a_name(value, inquiry.request)):
            told = {"parameter": gap.parameter, "value": value}
            # Of two names, the one that is read may be another parameter's.
            alone = len(request.args) == 1 and not (yield from inquiry.call_writes(request))
            name = (yield from names.read(inquiry)) if alone else ""
            told["message"] = name or one_line(inquiry.request, 80)
            return (
                yield from inquiry.send_back(
                    "values", "spelling", str(request), choices=[tool.name], **told
                )
            )
    return None
