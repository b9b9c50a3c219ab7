"""Whom or what a message names, so that one's record is not taken for another's."""

import re

from surestep.evidence.grounding import Gap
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


def with_capitals(inquiry: Inquiry, stems: frozenset[str]) -> str:
    found = [] if users_language(inquiry.view).code == "de" else _NAME.findall(inquiry.request)
    return " ".join(name for name in found if words(name) & stems)


def among(inquiry: Inquiry, request: Request, stems: frozenset[str]) -> Checking[str]:
    """The name that some of these words of the message make up, if they do."""
    text = inquiry.request
    if plain := with_capitals(inquiry, stems):
        return plain
    # A first word, or one with no capitals to go by, takes a reader. That is spent only on a write.
    possible = words(" ".join(w for w in spellings(text) if text.islower() or not w.islower()))
    if not possible & stems or "values" not in inquiry.thorough:
        return ""
    if not (yield from inquiry.call_writes(request)):
        return ""
    name = yield from read(inquiry)
    return name if frozenset() < words(name) <= possible & stems else ""


def read(inquiry: Inquiry) -> Checking[str]:
    """The name that the model finds in the message, if it is there as the model spells it."""
    written = yield from inquiry.judge.written("names", one_line(inquiry.request, _LONGEST_READ))
    name, marked, _ = written.strip().partition(wording("names")["mark"])
    return name if marked and name.lower() in inquiry.request.lower() else ""


def mistaken(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[list[Gap]]:
    """An id from an earlier turn, where the message names what none of the call's records has."""
    view = inquiry.view
    ids = {name: as_text(value) for name, value in request.args.items() if is_id(name, value)}
    earlier = [call for past in view.history for call in past.calls]
    old = [
        name
        for name, text in ids.items()
        if any(_holds(call, text) for call in earlier)
        and not any(occurs(text.lower(), call.observation.lower()) for call in view.calls)
        and not occurs(text.lower(), inquiry.request.lower())
    ]
    if not old or _may_stand_for_a_name(request, gaps):
        return []
    own = (c for c in (*earlier, *view.calls) if any(_holds(c, text) for text in ids.values()))
    known = words(" ".join([as_text(request.args), *map(_text, own)]))
    new = words(inquiry.request) - known - vocabulary(view.all_tools[request.tool])
    if not (name := (yield from among(inquiry, request, new))):
        return []
    records = (as_text(record) for call in view.calls for record in records_in(call.observation))
    if better := next((record for record in records if words(name) <= words(record)), None):
        return [Gap(old[0], "other_record", True, one_line(better, 160))]
    return [Gap(old[0], "made_up", True)]


def _text(call: Call) -> str:
    return f"{as_text(call.args)} {call.observation}"


def _holds(call: Call, value: str) -> bool:
    return occurs(value.lower(), _text(call).lower())


def _may_stand_for_a_name(request: Request, gaps: list[Gap]) -> bool:
    """As a date does for "Friday", a code for "Berlin", or an id that has yet to be looked up."""
    texts = (request.args[gap.parameter] for gap in gaps if gap.fault == "reworded")
    dated = any(found.kind in ("date", "time") for found in values_in(as_text(request.args)))
    return (
        dated
        or any(gap.is_made_up_id for gap in gaps)
        or any(isinstance(text, str) for text in texts)
    )
