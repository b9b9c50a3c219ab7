"""Whether the user said a value, in any spelling of a number, a date or a time."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from surestep.language.clauses import has_words_for
from surestep.language.detection import written_in
from surestep.language.relevance import words
from surestep.sources.values import Amount, Value, kind_of, narrow, spelt_numbers, values_in
from surestep.text.formatting import as_text, leaves, occurs

Terms = frozenset[Any]

_DAYTIME = range(7, 20)
# A date with no year is the next such day, or one of about this many days ago.
_JUST_PAST = timedelta(60)
_LONGEST_SEARCHED = 600


def keys_of(value: Value) -> Terms:
    """What it has in common with every other spelling of itself."""
    return frozenset(
        r.value if isinstance(r, Amount) else r[1:] if isinstance(r, tuple) else r
        for r in value.readings
    )


@lru_cache(maxsize=8192)
def _terms(text: str) -> Terms:
    found: set[Any] = set(words(text))
    for value in values_in(text):
        found |= keys_of(value)
        if value.kind == "identifier":  # "Ticket 17" is T-17.
            found |= {Decimal(run) for run in re.findall(r"\d+", str(value.readings[0]))}
    return frozenset(found)


def terms(data: Any) -> Terms:
    """The words and the values of a text or a record."""
    return frozenset().union(*(_terms(as_text(leaf)) for leaf in leaves(data) if leaf is not None))


def figures(data: Any) -> Terms:
    """Its terms, and each number by which someone could have given one of them."""
    found = set(terms(data))
    found |= {term / 60 for term in found if isinstance(term, Decimal)}
    for text in map(as_text, leaves(data)):
        numbers = [Decimal(run) for run in re.findall(r"\d+", text[:_LONGEST_SEARCHED])]
        found |= {*numbers, *(number - 12 for number in numbers if ":" in text)}
    return frozenset(found)


@lru_cache(maxsize=256)
def numbers_in(text: str) -> list[Decimal]:
    amounts = [r for value in values_in(text) for r in value.readings if isinstance(r, Amount)]
    shares = [amount.value / 100 for amount in amounts if amount.percent]
    return [*(amount.value for amount in amounts), *shares, *set(spelt_numbers(text.lower()))]


@lru_cache(maxsize=64)
def days_in(text: str, today: date) -> list[date]:
    """What a date library makes of words such as "tomorrow" or "3 de junio"."""
    from dateparser.data import language_order  # It takes half a second to import.
    from dateparser.search import search_dates

    language = written_in(text)
    base = datetime(today.year, today.month, today.day)
    settings: Any = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "future"}
    known = [language if language and language in language_order else "en"]
    found = search_dates(text[:_LONGEST_SEARCHED], known, settings) or ()
    # It takes short words such as "sat" and "may" for dates, and so it does bare figures.
    return [day.date() for said, day in found if len(re.sub(r"[\W\d]", "", said).encode()) > 4]


def _days(text: str, today: date) -> Iterator[tuple[int | None, int, int | None]]:
    for value in values_in(text):
        readings = {r for r in value.readings if isinstance(r, tuple) and r[1] <= 12}
        if len(readings) == 1:
            year, month, day = readings.pop()
            start = today - _JUST_PAST
            yield year or start.year + ((month, day or 31) < (start.month, start.day)), month, day
    if not (any(v.kind == "date" for v in values_in(text)) or has_words_for("ranks", text)):
        yield from ((day.year, day.month, day.day) for day in days_in(text, today))


def _is_given(value: Value, text: str, today: date) -> bool:
    first = value.readings[0]
    if isinstance(first, Amount):
        is_hours = has_words_for("hours", text) and first.value / 60 in numbers_in(text)
        return is_hours or first.value in numbers_in(text)
    if value.kind == "date":
        return any(first == day for day in _days(text, today))
    if value.kind != "time":
        return first in terms(text)
    hour, _, minutes = str(first).partition(":")
    times = [said.readings for said in values_in(text) if said.kind == "time"]
    if not times and first == "0:00":
        return True  # It only fills a date out.
    on_the_hour = minutes == "00" and {int(hour), int(hour) - 12} & set(numbers_in(text))
    is_likely = int(hour) in _DAYTIME and (on_the_hour or any(first in t for t in times))
    return bool(is_likely) or (first,) in times


def is_said(value: Any, text: str, today: date) -> bool:
    own, said = narrow(as_text(value)).strip(), narrow(text).lower()
    parts = list(values_in(own))
    if re.fullmatch(r"\+?[\d ().-]{7,}", own) and not any(p.kind == "date" for p in parts):
        runs = {re.sub(r"\D", "", run) for run in re.findall(r"\d[\d ().-]*", said)}
        if re.sub(r"\D", "", own) in runs:  # As in a telephone number.
            return True
    is_a_number = len(parts) == 1 and parts[0].kind == "number" and not words(own)
    if not is_a_number and occurs(own.lower(), said):  # But not as a part of a path or a name.
        whole = rf"(?<![/\\@_])(?<!\w-){re.escape(own.lower())}(?![/\\@_]|[-.]\w)"
        return bool(re.search(whole, said, re.ASCII))
    if re.search(r"^\S*[/\\]\S*$", own) and not parts:
        return False
    rest = own
    for part in reversed(parts):
        rest = rest[: part.start] + rest[part.end :]
    is_given = all(_is_given(part, text, today) for part in parts)
    return bool(parts or words(rest)) and is_given and words(rest) <= words(text)


def names_in(text: str) -> list[str]:
    """The words with a capital inside a sentence, other than days, months and German nouns."""
    found = [] if written_in(text) == "de" else re.findall(r"(?<=[^.!?\s] )[A-Z][a-z]+", text)
    return [name for name in found if not (name.endswith("day") or kind_of(f"1 {name}") == "date")]
