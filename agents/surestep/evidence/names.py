"""Whom or what a message names, so that one's record is not taken for another's."""

import calendar
import re

from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.judging import wording
from surestep.evidence.parameters import is_id
from surestep.evidence.records import records_in
from surestep.evidence.values import values_in
from surestep.protocols.language import users_language
from surestep.protocols.relevance import spellings, vocabulary, words
from surestep.text.formatting import as_text, occurs, one_line
from surestep.types import Call, Request

# A capital within a sentence, which in German any noun has.
_NAME = re.compile(r"(?<=[a-z,] )[A-ZÀ-Þ][a-zß-ÿ]{2,}")
_LONGEST_READ = 300


def among(inquiry: Inquiry, request: Request, stems: frozenset[str]) -> Checking[str]:
    """The name that some of these words of the message make up, if they do."""
    return with_capitals(inquiry, stems) or (yield from _read_among(inquiry, request, stems))


def with_capitals(inquiry: Inquiry, stems: frozenset[str]) -> str:
    found = [] if users_language(inquiry.view).code == "de" else _NAME.findall(inquiry.request)
    return " ".join(name for name in found if words(name) & stems)


def _read_among(inquiry: Inquiry, request: Request, stems: frozenset[str]) -> Checking[str]:
    """A first word, or one with no capitals, takes a model call. That is spent only on a write."""
    text = inquiry.request
    possible = stems & words(
        " ".join(w for w in spellings(text) if text.islower() or not w.islower())
    )
    if not (
        possible and "values" in inquiry.thorough and (yield from inquiry.call_writes(request))
    ):
        return ""
    name = yield from read(inquiry)
    return name if words(name) and words(name) <= possible else ""


def read(inquiry: Inquiry) -> Checking[str]:
    """The name that the model finds in the message, if it is there as the model spells it."""
    written = yield from inquiry.judge.written("names", one_line(inquiry.request, _LONGEST_READ))
    name, marked, _ = written.strip().partition(wording("names")["mark"])
    return name if marked and name.lower() in inquiry.request.lower() else ""


def mistaken(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[Gap | None]:
    """An id from an earlier turn, where the message names what none of the call's records has."""
    view = inquiry.view
    said = f"{inquiry.unfinished.question if inquiry.unfinished else ''}\n{view.question}"
    fresh = " ".join([said, *(call.observation for call in view.calls)]).lower()
    ids = {name: as_text(value) for name, value in request.args.items() if is_id(name, value)}
    parameter = next((name for name, text in ids.items() if not occurs(text.lower(), fresh)), "")
    earlier = [call for past in view.history for call in past.calls]
    finders = [call for call in earlier if parameter and _holds(call, ids[parameter])]
    if not finders or _may_stand_for_a_name(request, gaps):
        return None
    own = (c for c in (*earlier, *view.calls) if any(_holds(c, text) for text in ids.values()))
    known = [as_text(request.args), *map(_text, own), *calendar.day_name, *calendar.month_name]
    new = words(said) - words(" ".join(known)) - vocabulary(view.all_tools[request.tool])
    if any(_is_name(value) for call in finders for value in call.args.values()):
        name = yield from among(inquiry, request, new)
    else:  # With no sign that records go by name, its spelling and the model have to agree.
        name = with_capitals(inquiry, new) and (yield from _read_among(inquiry, request, new))
    if not name:
        return None
    # The name may be a bystander's, so the model is not sent to a record that has it.
    if any(words(name) <= words(call.observation) for call in view.calls):
        rows = map(as_text, records_in(finders[-1].observation))
        row = next((row for row in rows if ids[parameter] in row), finders[-1].observation)
        return Gap(parameter, "unnamed", True, one_line(row, 160))
    return Gap(parameter, "made_up", True)


def _is_name(value: object) -> bool:
    """With capitals, or in a script that has none."""
    text = value if isinstance(value, str) else ""
    return bool(words(text)) and text == text.title() and not re.search(r"\d", text)


def _text(call: Call) -> str:
    return f"{as_text(call.args)} {call.observation}"


def _holds(call: Call, value: str) -> bool:
    return occurs(value.lower(), _text(call).lower())


def _may_stand_for_a_name(request: Request, gaps: list[Gap]) -> bool:
    """As a date does for a holiday, a code for a city, or an id that has yet to be looked up."""
    reworded = (request.args[gap.parameter] for gap in gaps if gap.fault == "reworded")
    if any(gap.is_made_up_id for gap in gaps) or any(isinstance(text, str) for text in reworded):
        return True
    return any(found.kind in ("date", "time") for found in values_in(as_text(request.args)))
