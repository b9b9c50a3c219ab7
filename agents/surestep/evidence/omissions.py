"""Finding what the user said and a call leaves out."""

from surestep.evidence import codes
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import found_nothing
from surestep.evidence.parameters import (
    filled_in,
    is_id,
    is_one_by_default,
    options_of,
    shape_of,
    takes_a_number,
)
from surestep.evidence.records import keys_in
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import Value, counts_in_digits, values_in
from surestep.protocols.language import affirmed, is_negated, users_language
from surestep.protocols.relevance import spellings, words
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, leaves, occurs, to_json
from surestep.types import Request


def left_out(inquiry: Inquiry, request: Request, beside: list[Request]) -> Checking[str | None]:
    """Words of the message that seem to belong in this call."""
    if "values" not in inquiry.thorough:
        return None
    if said := _setting(inquiry.view, request) or _own_id(inquiry.view, request, beside):
        return said
    option = _option(inquiry.view, request, beside)
    if option and not (yield from inquiry.judge.can("gives")):
        return option
    return _number(inquiry.view, request, beside)


def _setting(view: StepInput, request: Request) -> str | None:
    """The user's word for an option or a code, where an order's call has nothing but an id."""
    given = filled_in(request.args)
    if request.tool != view.goal or not given or not all(is_id(*each) for each in given.items()):
        return None
    offered: list[frozenset[str]] = []
    for name, field in view.all_tools[request.tool].properties.items():
        if name not in given and field.get("default") is None:
            offered += codes.meanings(field.get("description", "")).values()
            offered += [words(as_text(option)) for option in options_of(field)]
    said = affirmed(view.question)
    named = {stem for own in offered if own <= words(said) - words(request.tool) for stem in own}
    return next((word for word in spellings(said) if words(word) & named), None)


def _own_id(view: StepInput, request: Request, beside: list[Request]) -> str | None:
    """The user's code, where an order's call has a result's id and no result links the two."""
    ids = [as_text(value) for name, value in request.args.items() if is_id(name, value)]
    if request.tool != view.goal or not ids or any(occurs(text, view.question) for text in ids):
        return None
    fruitful = [call for call in view.recent_calls if not found_nothing(call)]
    taken = [Source(to_json(call.args), "tool") for call in (*fruitful, *beside, request)]
    taken += [Source(call.observation, "tool") for call in fruitful]
    message = affirmed(view.question)
    spare = _spare(message, taken, "identifier") if fruitful else []
    said = message[spare[0].start : spare[0].end] if len(spare) == 1 else ""
    # An id that a result gives under this parameter's name is of the right kind.
    keys = keys_in(call.observation for call in fruitful)
    is_own = "id" in keys or any(name in keys and is_id(name, "") for name in request.args)
    return said if said and not is_own else None


def _option(view: StepInput, request: Request, beside: list[Request]) -> str | None:
    """The one option that the message names, where the call has one that it does not."""
    if is_negated(view.question):
        return None
    said = words(view.question)
    taken = [leaf for call in (*view.calls, *beside, request) for leaf in leaves(call.args)]
    for name, value in request.args.items():
        options = view.all_tools[request.tool].properties.get(name, {}).get("enum", ())
        named = [option for option in options if frozenset() < words(as_text(option)) <= said]
        if len(named) == 1 and named[0] not in taken and not words(as_text(value)) & said:
            return as_text(named[0])
    return None


def _number(view: StepInput, request: Request, beside: list[Request]) -> str | None:
    """The words round the one number that no call has taken, if this call has a place for it."""
    fields = view.all_tools[request.tool].properties
    free = [field for name, field in fields.items() if name not in request.args]
    if not any(map(takes_a_number, free)):
        return None
    goal = view.all_tools.get(view.goal or "")
    if goal and goal.name != request.tool and any(map(takes_a_number, goal.properties.values())):
        return None  # It is for the write that this call leads to.
    message = view.question
    if any(map(is_one_by_default, free)):
        message = counts_in_digits(message, users_language(view).code)
    taken = [Source(to_json(call.args), "tool") for call in (*view.calls, *beside, request)]
    spare = _spare(message, taken, "number")
    if len(spare) != 1:
        return None
    return " ".join(message[spare[0].start :][:30].split()[:2]).rstrip(".?!,")


def has_no_place_for_a_count(view: StepInput, request: Request) -> bool:
    """As when a tool that removes everything is called for "two of those"."""
    if any(map(takes_a_number, view.all_tools[request.tool].properties.values())):
        return False
    message = counts_in_digits(view.question, users_language(view).code)
    taken = [Source(to_json(call.args), "tool") for call in (*view.calls, request)]
    taken += [Source(call.observation, "tool") for call in view.calls]
    return bool(_spare(message, taken, "number"))


def _spare(message: str, taken: list[Source], *kinds: str) -> list[Value]:
    """The message's values of these kinds that none of the sources has."""
    values = (value for value in values_in(message) if value.kind in kinds)
    return [value for value in values if not source_of(value, message, taken)]


def code(view: StepInput, request: Request) -> str | None:
    found = (v for v in values_in(view.question) if v.kind == "identifier")
    given = [view.question[code.start : code.end] for code in found]
    taken = to_json(request.args).lower()
    return given[0] if given and not any(code.lower() in taken for code in given) else None


def unused(view: StepInput) -> list[str]:
    """The numbers and codes of the message that no call has taken or given."""
    message = view.question
    taken = [Source(f"{to_json(call.args)} {call.observation}", "tool") for call in view.calls]
    return [message[v.start : v.end] for v in _spare(message, taken, "number", "identifier")]


def after_the_used(view: StepInput, value: str) -> str:
    """The message from the last argument that comes before `value`."""
    message = view.question
    taken = (as_text(leaf).lower() for call in view.calls for leaf in leaves(call.args))
    before = message[: message.find(value)].lower()
    ends = (before.rfind(text) + len(text) for text in taken if text in before)
    return message[max(ends, default=0) :].lstrip(" ,.;，。")


def is_like_an_argument(value: str, call: Request) -> bool:
    """Whether the call took one of the same form, as "B20" is to "A17"."""
    return any(shape_of(value) == shape_of(as_text(given)) for given in call.args.values())
