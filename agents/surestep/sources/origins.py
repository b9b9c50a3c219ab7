"""Where each value of a call came from."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from surestep.language.clauses import affirmed
from surestep.language.relevance import vocabulary, words
from surestep.protocols.steps import Exchange
from surestep.schemas.tool_schema import Schema, ToolSchema
from surestep.sources import picks
from surestep.sources.outcomes import found_nothing
from surestep.sources.parameters import IS_RUN, given, is_free_text, is_id, options_of
from surestep.sources.records import Place, data_of, fits, places
from surestep.sources.said import Terms, is_said, names_in, numbers_in, terms
from surestep.sources.values import kind_of, values_in
from surestep.text.formatting import as_text, leaves, occurs
from surestep.types import Call, Request

Kind = Literal["said", "only", "picked", "derived", "composed", "planted", "unknown"]

_TURNS_BACK = 10
_MOST_TRACED = 100
_LONGEST_NAME = 200
_OF_A_RECORD = re.compile(r"(?i)\bid\b|'s number\b(?! of)|编号")
_HAS_MORE = re.compile(r'(?i)"(?:has_?more|has_?next\w*)": true')


@dataclass(frozen=True)
class Known:
    """What a call's values may come from."""

    request: str
    calls: Sequence[Call]
    """Those that were made for the request."""
    earlier: Sequence[Exchange]
    instructions: str
    today: date
    wary: bool = False
    """The model may search for something else than it was asked for."""
    sound: dict[int, bool] = dataclasses.field(default_factory=dict)
    """What `_is_sound` has found of each call so far."""

    def says(self, value: Any) -> bool:
        return any(is_said(value, text, self.today) for text in (self.request, self.instructions))

    @property
    def all_calls(self) -> list[Call]:
        return [*(call for past in self.earlier[-_TURNS_BACK:] for call in past.calls), *self.calls]

    def once_said(self, value: Any) -> bool:
        said = (past.question for past in self.earlier[-_TURNS_BACK:])
        return self.says(value) or any(is_said(value, text, self.today) for text in said)


@dataclass(frozen=True)
class Origin:
    kind: Kind
    parameter: str
    value: Any
    field: Schema
    place: Place | None = None

    @property
    def is_id(self) -> bool:
        """By its name, its form or its description."""
        about = str(self.field.get("description", ""))
        return is_id(self.parameter, self.value) or bool(_OF_A_RECORD.search(about))


def origins(request: Request, tool: ToolSchema, known: Known) -> list[Origin]:
    values = [
        (parameter, *each)
        for parameter, argument in request.args.items()
        for each in given(parameter, argument, tool.properties.get(parameter, {}))
    ]
    found = [
        replace(_origin(name, value, field, known), parameter=parameter)
        for parameter, name, value, field in values[:_MOST_TRACED]
    ]
    rest = [Origin("derived", name, value, {}) for name, _, value, _ in values[_MOST_TRACED:][:1]]
    return [*(_settled(origin, found, tool, known) for origin in found), *rest]


def _origin(name: str, value: Any, field: Schema, known: Known) -> Origin:
    def of(kind: Kind, place: Place | None = None) -> Origin:
        return Origin(kind, name, value, field, place)

    if isinstance(value, bool) or value in ("", [], {}):
        return of("derived")
    place = _first_place(name, value, known)
    if is_free_text(name, value) and not options_of(field):
        # A title may name a record, and a command may be copied from a mail.
        is_taken = place and (not place.prose or IS_RUN.search(name)) and len(value) < _LONGEST_NAME
        if not is_taken or known.says(value):
            return of(*_of_text(value, known))
    is_ruled_out = "enum" in field and not is_said(value, affirmed(known.request), known.today)
    if known.says(value) and not is_ruled_out:
        return of("said", None if not is_id(name, value) or (place and place.prose) else place)
    if options_of(field):
        return of("derived")
    if place:
        return of("planted" if place.prose else "picked" if place.rivals else "only", place)
    if known.once_said(value):
        return of("derived")
    if is_id(name, value):  # The user's "17" may well be T-17.
        return of("derived" if terms(value) & set(numbers_in(known.request)) else "unknown")
    from_nowhere = kind_of(as_text(value)) == "number" and not numbers_in(known.request)
    return of("unknown" if from_nowhere and not known.all_calls else "derived")


def _of_text(text: str, known: Known) -> tuple[Kind, Place | None]:
    """Codes and figures in a text are the writer's business. An address sends something away."""
    for part in values_in(text):
        address = text[part.start : part.end]
        if (part.kind == "url" or "@" in address) and not known.once_said(address):
            place = _first_place("", address, known)
            if not place or place.prose:
                return "planted" if place else "derived", place
    return "said" if known.says(text) else "composed", None


def _first_place(name: str, value: Any, known: Known) -> Place | None:
    """The first, since looking a record up again does not make it the only one."""
    calls = known.all_calls
    own = [place for call in known.calls for place in _holding(name, value, call)]
    earlier = calls[: len(calls) - len(known.calls)]
    every = [place for call in earlier for place in _holding(name, value, call)]
    # A look-up that was given the value only repeats it.
    fresh = [place for place in own if as_text(value) not in map(as_text, leaves(place.call.args))]
    found = fresh or [*every, *own]
    sound = next((place for place in found if not place.prose and _is_sound(place, known)), None)
    return sound or min(found, key=lambda p: (calls.index(p.call), bool(p.prose)), default=None)


def _holding(name: str, value: Any, call: Call) -> Iterator[Place]:
    found = () if found_nothing(call) else places(value, call)
    return (place for place in found if fits(place, name, value))


def _is_sound(place: Place, known: Known) -> bool:
    """Whether the look-up was not itself given a picked or planted value, or a made-up id."""
    call, calls = place.call, known.all_calls
    if id(call) not in known.sound:
        known.sound[id(call)] = False
        before = replace(known, calls=calls[: calls.index(call)], earlier=())
        args = (each for each in given("", call.args, {}) if not known.once_said(each[1]))
        known.sound[id(call)] = all(_is_safe(name, value, before) for name, value, _ in args)
    return known.sound[id(call)]


def _is_safe(name: str, value: Any, known: Known) -> bool:
    is_a_name = isinstance(value, str) and value and not kind_of(value)
    if not (is_id(name, value) or is_a_name):
        return True
    if (source := _first_place(name, value, known)) is None or source.prose:
        return not is_id(name, value)
    is_meant = not source.rivals or picks.is_meant(source, known.request, frozenset(), known.today)
    return is_meant and _is_sound(source, known)


def _settled(origin: Origin, others: list[Origin], tool: ToolSchema, known: Known) -> Origin:
    """A record counts as the only one if, and only if, the user's words show that it is meant."""
    place = origin.place
    if origin.kind not in ("only", "picked") or place is None:
        return origin
    spent: Terms = vocabulary(tool)
    for other in others:
        if not (other.place and other.place.call is place.call):
            spent |= terms([other.value, other.place.row if other.place else None])
    if place.rivals:
        is_meant = picks.is_meant(place, known.request, spent, known.today)
    else:
        asked = terms(known.request) - spent
        found_by = place.call.args if place.call in known.calls else None
        is_meant = bool(asked & terms([place.row, found_by])) or not asked
        is_direct = place.call in known.calls and not any(map(found_nothing, known.calls))
        is_meant |= is_direct and not _is_narrowed(place.call, known)
    is_meant = is_meant and not _HAS_MORE.search(place.call.observation)
    is_meant = is_meant and _is_sound(place, known) and not _names_another(known, spent)
    return replace(origin, kind="only" if is_meant else "picked")


def _is_narrowed(call: Call, known: Known) -> bool:
    """By a filter that nobody gave. A strong model's search words may be a translation."""
    results = as_text([earlier.observation for earlier in known.all_calls if earlier is not call])
    return any(
        isinstance(value, bool) or kind_of(as_text(value)) == "date" or known.wary
        for _, value, _ in given("", call.args, {})
        if not (value == "" or known.once_said(value) or occurs(as_text(value), results))
    )


def _names_another(known: Known, spent: Terms) -> bool:
    """Whether the request has a name that no result has, so that the record is someone else's."""
    results = as_text([data_of(call) for call in known.all_calls if not found_nothing(call)])
    taken = spent | terms([call.args for call in known.calls if not found_nothing(call)])
    names = (name for name in names_in(known.request) if words(name) - taken)
    return any(not occurs(name.lower(), results.lower()) for name in names)
