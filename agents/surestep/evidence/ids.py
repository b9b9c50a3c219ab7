"""Whether an id is one that the user or a result gave."""

import re
from collections.abc import Sequence

from surestep.evidence.gaps import Fault
from surestep.evidence.outcomes import found_nothing, write_failed
from surestep.evidence.parameters import (
    is_id,
    is_no_address,
    is_one_by_default,
    shape_of,
)
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import MEASURE, counts_in_digits, values_in
from surestep.protocols.language import users_language
from surestep.protocols.relevance import spellings, words
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, leaves, occurs
from surestep.types import Request

_SPACING = re.compile(r"[ ().+-]")
_SPACED_DIGITS = re.compile(r"\d[\d ().-]*")
_ENDING = re.compile(r"(?:(?<=\D)\d{1,18}|[A-Z]{3,})$")


def fault(name: str, text: str, request: Request, sources: Sequence[Source]) -> Fault | None:
    sources = [source for source in sources if not _spurns(source, text)]
    holding = [source for source in sources if occurs(text.lower(), source.text.lower())]
    is_small = text.isdecimal() and len(text) < 3  # Most results have one, as a count or a price.
    holding = [s for s in holding if not (is_small and _counts(name, text, s))]
    if is_no_address(name, text):
        return "name_for_id" if holding else "made_up"
    if any(source.origin == "tool" for source in holding):
        return None
    if not re.search(r"\d", text):
        is_name = is_id(name, "") and not text.isupper()  # An email address is an id of its own.
        return ("name_for_id" if is_name else None) if holding else "made_up"
    # In "order 2 pizzas", the 2 is the quantity or the id, and not both.
    uses = sum(as_text(other) == text for other in leaves(request.args))
    users = [source for source in sources if source.origin == "user"]
    if is_small:
        said = sum(len(re.findall(rf"(?<!\d){text}(?!\d)", source.text)) for source in holding)
        in_words = int(text) > 1 and any(source.has_number(int(text)) for source in users)
        return None if max(said, in_words) >= uses else "made_up"
    if (digits := _SPACING.sub("", text)).isdecimal():  # As in a telephone number.
        runs = (run for source in users for run in _SPACED_DIGITS.findall(source.text))
        if any(_SPACING.sub("", run) == digits for run in runs):
            return None
    parts = list(values_in(text))
    respelt = parts and all(source_of(part, text, sources) for part in parts)
    return None if holding or (respelt and parts[0].start == 0) else "made_up"


def _spurns(source: Source, text: str) -> bool:
    """Whether it is the result of a call that was given this id, and says that there is none."""
    call = source.call
    if not call or text.lower() not in (as_text(leaf).lower() for leaf in leaves(call.args)):
        return False
    return found_nothing(call) or (write_failed(call) and bool(re.search(r"\d", text)))


def _counts(name: str, digits: str, source: Source) -> bool:
    """Whether a result has the number only under names that are plainly not this id's."""
    keys = source.keys_of(int(digits))
    fitting = (key for key in keys if is_id(key, "") or not key.isascii() or key in name)
    return bool(keys) and not any(fitting)


def is_a_count(name: str, request: Request, view: StepInput) -> bool:
    """Whether the id is the 2 of "2 pizzas", and the call leaves its quantity out."""
    value, tool = request.args.get(name), view.all_tools[request.tool]
    left_out = (field for other, field in tool.properties.items() if other not in request.args)
    if view.calls or type(value) is not int or not any(map(is_one_by_default, left_out)):
        return False
    message = counts_in_digits(view.question, users_language(view).code)
    found = re.search(rf"([A-Za-z]*) ?(?<![\d#.-]){value} ?(?:{MEASURE}|[a-z]{{3,}}s\b)", message)
    return bool(found and not words(found[1]) & words(name))


def is_in_a_taught_form(name: str, text: str, view: StepInput) -> bool:
    """Whether it is the user's number or word, made into a code as an example's was.

    After "part 412" with "P00412", "part 77" gives "P00077". After "D-LEE", "York" gives "D-YOR".
    """
    shown = (call.args.get(name) for example in view.examples for call in example.calls)
    ending = _ENDING.search(text)
    if not ending or shape_of(text) not in (shape_of(as_text(value)) for value in shown):
        return False
    if ending[0].isdecimal():
        return Source(view.question, "user").has_number(int(ending[0]))
    return any(word.upper().startswith(ending[0]) for word in spellings(view.question))
