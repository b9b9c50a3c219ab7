"""Whether an amount, a date or a time is one that the user or a result gave."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import date

from surestep.evidence.parameters import (
    filled_in,
    is_id,
)
from surestep.evidence.records import records_in
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import Value, spelt_numbers
from surestep.protocols.relevance import words
from surestep.protocols.steps import StepInput
from surestep.protocols.tool_schema import Schema
from surestep.text.formatting import as_text, leaves, occurs
from surestep.types import Request

_HALF_PAST = 30


def is_given(
    name: str, number: float, schema: Schema, request: Request, sources: Sequence[Source]
) -> bool:
    sources = _without_titles(sources)
    giving = [source for source in sources if source.has_number(abs(number))]
    giving += [source for source in sources if number < 0 and source.has_number(number)]
    is_count = schema.get("type") == "integer"
    named = (_calls_it(name, number, source, is_count=is_count) for source in giving)
    if any(named) and not _is_the_id(number, request, giving):
        return True
    return _is_shifted(name, number, request, sources)


def _calls_it(name: str, number: float, source: Source, *, is_count: bool) -> bool:
    """Whether a result gives the number under a name like this.

    A balance is no amount to pay, and the free seats are not the seats to book.
    """
    keys = [words(key) for key in source.keys_of(number)]
    alike = [key for key in keys if key & words(name)]
    return not keys or any(key <= words(name) or not is_count for key in alike)


def _is_the_id(number: float, request: Request, giving: Sequence[Source]) -> bool:
    """Whether the call has the number as its id too, and the user wrote it just once."""
    ids = (as_text(value) for name, value in request.args.items() if is_id(name, value))
    said = " ".join(source.text for source in giving if source.origin == "user")
    return as_text(number) in ids and len(re.findall(rf"(?<!\d){number}(?!\d)", said)) == 1


def _is_a_setter(tool: str) -> bool:
    return bool(words(tool) & words("set update change edit"))


def sets_what_is_there(request: Request, view: StepInput) -> bool:
    """With no new value to give, a small model copies the old one from the record."""
    rows = (row for call in view.calls for row in records_in(call.observation))
    given = filled_in(request.args)
    named = words(request.tool) & words(" ".join(n for n in given if not is_id(n, given[n])))
    notes = named and words(request.tool) & words("record save log")  # As `record_weight` does.
    if not ((_is_a_setter(request.tool) or notes) and any(is_id(*each) for each in given.items())):
        return False
    return any(given.items() <= row.items() for row in rows)


def _is_shifted(name: str, number: float, request: Request, sources: Sequence[Source]) -> bool:
    """Whether it sets a record's amount to the old one, but for a step that the user gave."""
    if not _is_a_setter(request.tool):
        return False
    others = [value for key, value in request.args.items() if key != name]
    records = (r for s in sources if s.origin == "tool" for r in records_in(s.text))
    own = (r for r in records if not others or any(value in r.values() for value in others))
    fields = (field for record in own for field in record.items())
    olds = {old for key, old in fields if type(old) in (int, float) and words(key) & words(name)}
    said = [source for source in sources if source.origin == "user" and not source.turns_ago]
    steps = {round(abs(number - old), 6) for old in olds if old != number}
    return any(source.has_number(step) for source in said for step in steps)


def _without_titles(sources: Sequence[Source]) -> list[Source]:
    """Without the names by which records were found. "Seven Samurai" is no order for 7."""
    titles = {
        value.lower()
        for source in sources
        for value in (source.call.args.values() if source.call else ())
        if isinstance(value, str) and " " in value and value.lower() in source.text.lower()
    }
    found = []
    for source in sources:
        text = source.text
        for title in titles:
            text = re.sub(re.escape(title), "", text, flags=re.IGNORECASE)
        found.append(replace(source, text=text))
    return found


def is_whole(value: Value, text: str, sources: Sequence[Source]) -> bool:
    """Whether it has a source. "3 June" is none for a year that is neither now nor given."""
    year = value.readings[0][0] if isinstance(value.readings[0], tuple) else None
    if year and year != date.today().year and not any(s.has_number(year) for s in sources):
        return False
    return source_of(value, text, sources) is not None


def is_spelt_out(value: Value, request: Request, sources: Sequence[Source]) -> bool:
    """Whether the user gave the numbers of a date or a time, as in "3 de junio" or "六点半"."""
    # One that is written out in full has been compared already.
    said = [s for s in sources if s.origin == "user" and not s.has_kind(value.kind)]
    twice = {n for s in said for n in spelt_numbers(s.text) if occurs(str(n), s.text)}
    taken = {n for n in leaves(request.args) if isinstance(n, int | float) and n not in twice}
    reading = value.readings[0]
    wanted: list[Set[int | None]]
    if value.kind == "date" and isinstance(reading, tuple):
        year, _, day = reading
        wanted = [{day}, {year}] if year and year != date.today().year else [{day}]
    elif value.kind == "time" and isinstance(reading, str):
        hour, minute = map(int, reading.split(":")[:2])
        hours = {hour, hour + (minute >= _HALF_PAST)}  # "Ten to nine" and "halb neun" are at 8.
        wanted = [hours | {hour % 12 or 12 for hour in hours}]
        wanted += [{minute, 60 - minute}] if minute % 15 else []
    else:
        return False
    return all(
        any(n and s.has_number(n) for n in numbers - taken for s in said) for numbers in wanted
    )
