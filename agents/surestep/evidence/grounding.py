"""Telling the arguments that have a source from those that the model made up."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from surestep.evidence import codes
from surestep.evidence.outcomes import found_nothing, never_found, write_failed
from surestep.evidence.parameters import (
    filled_in,
    is_id,
    is_no_address,
    is_one_by_default,
    shape_of,
)
from surestep.evidence.records import Listing, lists_in, records_in
from surestep.evidence.sources import Source, source_of, sources_of
from surestep.evidence.values import MEASURE, Value, counts_in_digits, spelt_numbers, values_in
from surestep.protocols.language import affirmed, is_negated, users_language
from surestep.protocols.relevance import spellings, vocabulary, words
from surestep.protocols.steps import StepInput
from surestep.protocols.tool_schema import Schema, ToolSchema
from surestep.text.formatting import as_text, leaves, occurs, one_line
from surestep.types import Request

_SPACING = re.compile(r"[ ().+-]")
_SPACED_DIGITS = re.compile(r"\d[\d ().-]*")
_HALF_PAST = 30
_PLACEHOLDER = re.compile(r"(?i)[<\[{](.+)[>\]}]|(?:\w+ )?(?:new[ _]|新的?)(.+)")
_ENDING = re.compile(r"(?:(?<=\D)\d{1,18}|[A-Z]{3,})$")
_SHORT_WORD = re.compile(r"(?<![\w-])[a-z]{4}(?![\w-])")

Fault = Literal[
    "made_up", "name_for_id", "other_record", "unnamed", "only_one", "as_it_is", "reworded"
]


@dataclass(frozen=True)
class Gap:
    """An argument that is not found as it stands in a message or a result.

    It is `made_up` if no rewording could give it, as with an id. A `name_for_id` is the user's
    words where an id belongs, and `other_record` is the wrong pick from a list. Only a reader can
    tell whether an `unnamed` pick, the `only_one` that was found or a `reworded` value was meant.
    An id is `as_it_is` if the record that the call is for has it already.
    """

    parameter: str
    fault: Fault
    is_id: bool = False
    record: str = ""
    """The one that was picked, or the one that fits the message better."""

    @property
    def is_made_up_id(self) -> bool:
        return self.is_id and self.fault == "made_up"


def gaps(request: Request, tool: ToolSchema, view: StepInput) -> list[Gap]:
    # An error may name a limit or another record, and nobody asked for those.
    everything = sources_of(view.message, view.calls, view.history, view.instructions)
    sources = [source for source in everything if not source.failed]
    said = [source for source in sources if source.origin != "tool"]
    sets_nothing = _sets_what_is_there(request, view)
    found = []
    for parameter, given in request.args.items():
        field = tool.properties.get(parameter, {})
        if "default" in field and given == field["default"]:
            continue
        for name, value, schema in _fields(parameter, given, field):
            if _is_in_a_taught_form(name, as_text(value), view):
                continue
            giving = said if sets_nothing and not is_id(name, value) else sources
            if fault := _fault(name, value, schema, request, giving):
                found.append(Gap(parameter, fault, is_id(name, value)))
                break
            if not is_id(name, value):
                continue
            if _is_a_count(name, request, view):
                found.append(Gap(parameter, "made_up", True))
                break
            if gap := _wrong_pick(parameter, value, request, view, sources):
                found.append(gap)
                break
            if _has_it_already(name, value, request, view):
                found.append(Gap(parameter, "as_it_is", True))
                break
    return found


def _fields(name: str, value: Any, schema: Schema) -> Iterator[tuple[str, Any, Schema]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(key, item, schema.get("properties", {}).get(key, {}))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item, schema.get("items", {}))
    elif not (value is None or isinstance(value, bool)):
        yield name, value, schema


def _is_in_a_taught_form(name: str, text: str, view: StepInput) -> bool:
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


def _fault(
    name: str, value: Any, schema: Schema, request: Request, sources: Sequence[Source]
) -> Fault | None:
    text = as_text(value)
    if text in codes.meanings(description := schema.get("description", "")):
        recent = ".".join(s.text for s in sources if s.origin == "user" and s.turns_ago < 2)
        wanted = words(affirmed(recent))
        if codes.named(description, wanted - words(f"{request.tool} {name}")) == text:
            return None
    if "enum" in schema:
        said = _is_said(text, frozenset(), sources) or _is_cut_short(text, schema["enum"], sources)
        return None if said else "reworded"
    if is_id(name, value):
        return _id_fault(name, text, request, sources)
    if not isinstance(value, str):
        sources = _without_titles(sources)
        giving = [source for source in sources if source.has_number(abs(value))]
        giving += [source for source in sources if value < 0 and source.has_number(value)]
        is_count = schema.get("type") == "integer"
        named = (_calls_it(name, value, source, is_count=is_count) for source in giving)
        is_given = any(named) and not _is_the_id(value, request, giving)
        return None if is_given or _is_shifted(name, value, request, sources) else "reworded"
    if _is_a_placeholder(name, text, schema, sources):
        return "reworded"
    rest = text
    for part in reversed(list(values_in(text))):
        if not (_is_whole(part, text, sources) or _is_spelt_out(part, request, sources)):
            return "made_up" if part.kind in ("identifier", "url") else "reworded"
        rest = rest[: part.start] + rest[part.end :]
    if rest != text and not words(rest):
        return None
    # "Add a comment" does not give "comment" as the comment's text.
    return None if _is_said(rest, words(f"{request.tool} {name}"), sources) else "reworded"


def _is_a_placeholder(name: str, text: str, schema: Schema, sources: Sequence[Source]) -> bool:
    """Whether it says what belongs there, as "new phone number" does in the user's own words."""
    if not text.islower() and any(text in source.text for source in sources):
        return False  # As New York is, or 新产品.
    found = _PLACEHOLDER.fullmatch(text)
    own = words(found[1] or found[2]) if found else frozenset()
    return 2 * len(own & words(f"{name} {schema.get('description', '')}")) >= len(own) > 0


def _is_cut_short(option: str, options: Sequence[Any], sources: Sequence[Source]) -> bool:
    """Whether the message has the start of this option and of no other, as "prod" is."""
    said = " ".join(s.text for s in sources if s.origin == "user" and not s.turns_ago)
    starts = (word for word in _SHORT_WORD.findall(said) if words(word))
    names = [as_text(other).lower() for other in options]
    return any(
        len(option) > 2 * len(start)
        and [n for n in names if n.startswith(start)] == [option.lower()]
        for start in starts
    )


def _is_the_id(number: float, request: Request, giving: Sequence[Source]) -> bool:
    """Whether the call has the number as its id too, and the user wrote it just once."""
    ids = (as_text(value) for name, value in request.args.items() if is_id(name, value))
    said = " ".join(source.text for source in giving if source.origin == "user")
    return as_text(number) in ids and len(re.findall(rf"(?<!\d){number}(?!\d)", said)) == 1


def _is_a_setter(tool: str) -> bool:
    return bool(words(tool) & words("set update change edit"))


def _sets_what_is_there(request: Request, view: StepInput) -> bool:
    """With no new value to give, a small model copies the old one from the record."""
    rows = (row for call in view.calls for row in records_in(call.observation))
    given = filled_in(request.args)
    if not (_is_a_setter(request.tool) and any(is_id(*each) for each in given.items())):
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


def _id_fault(name: str, text: str, request: Request, sources: Sequence[Source]) -> Fault | None:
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


def _is_whole(value: Value, text: str, sources: Sequence[Source]) -> bool:
    """Whether it has a source. "3 June" is none for a year that is neither now nor given."""
    year = value.readings[0][0] if isinstance(value.readings[0], tuple) else None
    if year and year != date.today().year and not any(s.has_number(year) for s in sources):
        return False
    return source_of(value, text, sources) is not None


def _is_spelt_out(value: Value, request: Request, sources: Sequence[Source]) -> bool:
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


def _is_a_count(name: str, request: Request, view: StepInput) -> bool:
    """Whether the id is the 2 of "2 pizzas", and the call leaves its quantity out."""
    value, tool = request.args.get(name), view.all_tools[request.tool]
    left_out = (field for other, field in tool.properties.items() if other not in request.args)
    if view.calls or type(value) is not int or not any(map(is_one_by_default, left_out)):
        return False
    message = counts_in_digits(view.question, users_language(view).code)
    found = re.search(rf"([A-Za-z]*) ?(?<![\d#.-]){value} ?(?:{MEASURE}|[a-z]{{3,}}s\b)", message)
    return bool(found and not words(found[1]) & words(name))


def _has_it_already(name: str, value: Any, request: Request, view: StepInput) -> bool:
    """Whether one record has all the call's values, and this is neither its own id nor said."""
    if (
        len(request.args) < 2
        or request.args.get(name) is not value
        or occurs(as_text(value), view.question)
    ):
        return False
    rows = (row for call in view.calls for row in records_in(call.observation))
    return any(request.args.items() <= row.items() and next(iter(row)) != name for row in rows)


def _wrong_pick(
    parameter: str, value: Any, request: Request, view: StepInput, sources: Sequence[Source]
) -> Gap | None:
    """For an id that was picked from a list, whether the user's words point at its record."""
    said = [view.question, *(t for past in view.history[-1:] for t in (past.question, past.answer))]
    if occurs(as_text(value).lower(), view.question.lower()):
        return None
    lists = (rows for s in sources if s.origin == "tool" for rows in lists_in(s.text))
    found_in = next((listed for listed in lists if as_text(value) in listed.places), None)
    if found_in is None:
        return None
    rows, held, picked = found_in.rows, found_in.words, found_in.places[as_text(value)]
    if any(occurs(as_text(value).lower(), text.lower()) for text in said):
        return _other_one_named(parameter, found_in, picked, request, view)
    lacking = never_found(view.calls, view.question)
    for text in said:
        asked = words(text)
        shared = [own & asked for own in held]
        if any(found > shared[picked] for found in shared):
            better = one_line(as_text(rows[shared.index(max(shared, key=len))]), 160)
            return Gap(parameter, "other_record", True, better)
        if shared[picked] and shared.count(shared[picked]) == 1 and not lacking:
            return None
    fault: Fault = "only_one" if len(rows) == 1 else "unnamed"
    return Gap(parameter, fault, True, one_line(as_text(rows[picked]), 160))


def _other_one_named(
    parameter: str, listed: Listing, picked: int, request: Request, view: StepInput
) -> Gap | None:
    """The last turn spoke of this record, so "it" will do. But the message may name another."""
    others = [as_text(value) for name, value in request.args.items() if name != parameter]
    taken = [listed.words[listed.places[value]] for value in others if value in listed.places]
    tool = view.all_tools[request.tool]
    asked = words(view.question).difference(words(" ".join(others)), vocabulary(tool), *taken)
    shared = [own & asked for own in listed.words]
    named = [at for at, found in enumerate(shared) if found > shared[picked]]
    if len(named) != 1 or is_negated(view.question):
        return None
    # The shared word may be chance, so the model is not sent to that record.
    return Gap(parameter, "unnamed", True, one_line(as_text(listed.rows[picked]), 160))


def _counts(name: str, digits: str, source: Source) -> bool:
    """Whether a result has the number only under names that are plainly not this id's."""
    keys = _keys_of(int(digits), source)
    fitting = (key for key in keys if is_id(key, "") or not key.isascii() or key in name)
    return bool(keys) and not any(fitting)


def _calls_it(name: str, number: float, source: Source, *, is_count: bool) -> bool:
    """Whether a result gives the number under a name like this.

    A balance is no amount to pay, and the free seats are not the seats to book.
    """
    keys = [words(key) for key in _keys_of(number, source)]
    alike = [key for key in keys if key & words(name)]
    return not keys or any(key <= words(name) or not is_count for key in alike)


def _keys_of(number: float, source: Source) -> list[str]:
    records = records_in(source.text) if source.origin == "tool" else []
    return [key for record in records for key, value in record.items() if value == number]


def _is_said(text: str, empty_words: frozenset[str], sources: Sequence[Source]) -> bool:
    """Whether most of its words are in the sources."""
    own = words(text)
    if not own:
        return any(occurs(text.strip().lower(), source.text.lower()) for source in sources)
    own -= empty_words
    said = {word for source in sources for word in own & words(source.text)}
    return 2 * len(said) > len(own)
