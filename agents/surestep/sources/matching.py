"""What the user and the tools have said, and whether a value is in it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property, lru_cache
from typing import Any

from surestep.language.clauses import word_lists
from surestep.protocols.steps import Exchange
from surestep.sources import outcomes
from surestep.sources.calculations import operands
from surestep.sources.values import Amount, Value, narrow, spelt_numbers, values_in
from surestep.types import Call, Origin

_TURNS_BACK = 50
# Nobody has to say that a year has 12 months.
_COMMON = frozenset((0, 1, 2, 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600))


class _Text:
    """What a result or a message holds."""

    def __init__(self, text: str) -> None:
        # In JSON, the n of an escaped line break would join the word after it.
        text = re.sub(r"\\[nrt]", "  ", text)
        self.plain, self.found = narrow(text).lower(), list(values_in(text))
        given = set(spelt_numbers(self.plain))
        for value in self.found:
            written = self.plain[value.start : value.end]
            parts = {"date": r"\d{4}", "identifier": r"\d{3,}"}.get(value.kind)
            for reading in value.readings:
                if isinstance(reading, Amount):
                    given |= {reading.value, *[reading.value / 100] * reading.percent}
            if value.kind == "number" and "," in written:  # CSV, or "[10,200]".
                listed = self.plain[max(value.start - 1, 0) : value.start] in ("[", ",", "(")
                listed |= bool(re.match(r",\S|[\])]", self.plain[value.end : value.end + 2]))
                parts = r"\d+(?:\.\d+)?" if listed else None
            given |= {Decimal(part) for part in (re.findall(parts, written) if parts else ())}
        self.amounts = sorted(given)

    def has(self, value: Decimal, within: Decimal = Decimal(0)) -> bool:
        at = bisect_left(self.amounts, value - within)
        return at < len(self.amounts) and self.amounts[at] <= value + within


# Each turn looks at the same earlier results.
_read = lru_cache(maxsize=256)(_Text)


@dataclass(frozen=True)
class Source:
    text: str
    origin: Origin
    call: Call | None = None
    turns_ago: int = 0

    @cached_property
    def failed(self) -> bool:
        return bool(self.call and outcomes.failed(self.call))


def sources_of(
    question: str, calls: Sequence[Call], history: Sequence[Exchange], instructions: str
) -> list[Source]:
    """The likeliest first. Earlier answers are not among them, as those may be made up too."""
    turns = [(question, calls)]
    for past in reversed(history[-_TURNS_BACK:]):
        turns.append((past.question, past.calls))
    found = []
    for ago, (asked, made) in enumerate(turns):
        results = [Source(call.observation, "tool", call, ago) for call in reversed(made)]
        # An error mostly repeats what was asked, so it comes after the question.
        found += sorted([*results, Source(asked, "user", None, ago)], key=lambda s: s.failed)
    sound = [Source(instructions, "instructions")]
    # A sum is no source if a number in it has none. The oldest are taken first.
    newest_first = sorted(found, key=lambda s: (s.turns_ago, s.origin == "user"))
    for source in reversed(newest_first):
        if not (source.call and any(not _is_given(n, sound) for n in operands(source.call))):
            sound.append(source)
    kept = set(map(id, sound))
    return [*(source for source in found if id(source) in kept), sound[0]]


def _is_given(number: Decimal, sources: Sequence[Source]) -> bool:
    """A rate of 20% may be written as 20, 0.2, 1.2 or 0.8."""
    rates = (number, abs(number - 1))
    forms = {-number, abs(number - 100), *rates, *(rate * 100 for rate in rates)}
    is_had = (_read(source.text).has(form) for source in sources for form in forms)
    return number in _COMMON or any(is_had) or any(_is_rounded(number, s) for s in sources)


def _is_rounded(number: Decimal, source: Source) -> bool:
    decimals = -int(number.as_tuple().exponent)
    return decimals > 1 and _read(source.text).has(number, Decimal(10) ** -decimals / 2)


def source_of(value: Value, text: str, sources: Sequence[Source]) -> Source | None:
    """The first source that holds a value of `text`, however either spells it."""
    giving = (s for has in _matchers(value, text) for s in sources if has(_read(s.text)))
    with localcontext(prec=500):  # By default, an id of 29 digits would be rounded.
        return next(giving, None)


def _ranges(wanted: Amount, around: str) -> list[tuple[Decimal, Decimal]]:
    """The numbers that this could be a rounding of, each as a value and how far it may be off."""
    values = [(wanted.value, wanted.step)]
    values += [(wanted.value / 100, wanted.step / 100)] * wanted.percent
    language = word_lists()
    if wanted.value and re.search(language["hedges"], around):
        # "About 1,400" is rounded at its last digit that is not 0, but never by over a tenth.
        coarse = Decimal(10) ** int(wanted.value.normalize().as_tuple().exponent)
        values.append((wanted.value, min(coarse, abs(wanted.value) / 5)))
    if re.search(language["below_zero"], around):
        values += [(-value, step) for value, step in values]
    return [(value, step / 2) for value, step in values]


def _matchers(wanted: Value, whole: str) -> Iterator[Callable[[_Text], bool]]:
    """Ways to find the value in a source, the most exact first."""
    if amounts := [reading for reading in wanted.readings if isinstance(reading, Amount)]:
        first = amounts[0]
        exact = [*(amount.value for amount in amounts), *[first.value / 100] * first.percent]
        yield lambda text: any(map(text.has, exact))
        before, after = whole[max(wanted.start - 24, 0) : wanted.start], whole[wanted.end :][:24]
        ranges = _ranges(first, f"{before}\0{after}".lower())
        yield lambda text: any(text.has(value, within) for value, within in ranges)
        return

    def fits(ours: Any, theirs: Any) -> bool:
        if wanted.kind == "date":
            # "3 March" leaves the year open, whichever side says it.
            same_year = None in (ours[0], theirs[0]) or ours[0] == theirs[0]
            return bool(same_year and ours[1] == theirs[1] and ours[2] in (None, theirs[2]))
        return bool(ours == theirs or (wanted.kind == "time" and theirs.startswith(f"{ours}:")))

    yield lambda text: any(
        fits(ours, theirs)
        for other in text.found
        if other.kind == wanted.kind
        for theirs in other.readings
        for ours in wanted.readings
    )
    written = narrow(whole[wanted.start : wanted.end]).lower()
    if wanted.kind == "identifier" and "@" not in written:  # Part of a path, or with a space.
        parts = re.findall(r"[a-z]+|\d+", written)
        spaced = rf"(?<![a-z\d]){'[ _.-]?'.join(parts)}(?![a-z\d]|\.\d)"
        # Compiling a pattern for each of a long answer's values would take seconds.
        yield (
            lambda text: all(p in text.plain for p in parts) and bool(re.search(spaced, text.plain))
        )
