"""The spans of time that a question names, which small models cannot work out."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from importlib import import_module
from typing import Any

from dateutil.relativedelta import relativedelta

from surestep_tools.tables.filters import MONTHS

_LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_YEAR = r"(?<![\d.,/$€£-])(?:19|20)\d\d(?![\d]|[.,-]\d)"
_ORDINALS = ("first|1st|一|1", "second|2nd|二|2", "third|3rd|三|3", "fourth|4th|四|4")
# The date library has no quarters, and lacks these everyday words.
_MORE = {
    "0 month ago": ["这个月", "当月"],
    "1 month ago": ["上月", "previous month"],
    "0 week ago": ["这周", "这个星期"],
    "1 week ago": ["上个星期"],
    "0 quarter ago": ["this quarter", "本季度", "这个季度"],
    "1 quarter ago": ["last quarter", "previous quarter", "上个季度", "上季度"],
    "in 1 quarter": ["next quarter", "下个季度", "下季度"],
}
_BACK, _AHEAD = "last|past|previous|最近|过去|近", "next|coming|未来|接下来|今后"


@dataclass(frozen=True)
class Period:
    said: str
    first: date
    last: date


@cache
def _words(language: str) -> list[dict[str, Any]]:
    found = []
    for code in dict.fromkeys([language, "en"]):
        with suppress(ImportError):
            found.append(import_module(f"dateparser.data.date_translation_data.{code}").info)
    return found


def _any_of(words: list[str]) -> str:
    listed = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return rf"(?<![a-zà-ÿа-я\d十])(?:{listed})(?![a-zà-ÿа-я])"


def _span(said: str, first: date, length: relativedelta) -> Period:
    return Period(said.strip(), first, first + length - timedelta(1))


def _start_of(unit: str, day: date) -> date:
    months = {"month": day.month, "quarter": day.month - (day.month - 1) % 3, "year": 1}
    if unit in months:
        return date(day.year, months[unit], 1)
    return day - timedelta(day.weekday() * (unit == "week"))


def _relative(text: str, language: str, today: date) -> Iterator[Period]:
    """As "last month" and "the next 30 days" are."""
    tables = [_MORE, *(words.get("relative-type", {}) for words in _words(language))]
    for key, phrases in (entry for table in tables for entry in table.items()):
        step = re.fullmatch(rf"(in )?(\d) ({'|'.join(_LENGTHS)})( ago)?", key)
        if step and (said := re.search(_any_of(phrases), text)):
            length, count = _LENGTHS[step[3]], int(step[2]) * (1 if step[1] else -1)
            yield _span(said[0], _start_of(step[3], today) + length * count, length)
    for unit, length in _LENGTHS.items():
        names = sorted((n for w in _words(language) for n in w.get(unit, [unit])), key=len)[::-1]
        counted = rf"(?:({_BACK})|{_AHEAD}) ?(\d{{1,3}}) ?(?:{'|'.join(names)})(?![a-z])"
        for found in re.finditer(counted, text):
            other = today + length * int(found[2]) * (-1 if found[1] else 1)
            yield Period(found[0], *sorted([today, other]))


def _in_a_year(text: str, language: str) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each month, quarter and half that is named, with its first month and how many it has."""
    for number, ordinal in enumerate(_ORDINALS, 1):
        quarter = rf"(?<![a-z])q{number}(?!\d)|(?:{ordinal}) ?(?:quarter|季度)"
        yield from ((found, number * 3 - 2, 3) for found in re.finditer(quarter, text))
    for first, half in ((1, "first half|上半年"), (7, "second half|下半年")):
        yield from ((found, first, 6) for found in re.finditer(half, text))
    for number, month in enumerate(MONTHS, 1):
        own = [name for words in _words(language) for name in words.get(month, ())]
        # Short forms such as "mar" and "out" are words too.
        names = [name for name in own if len(name) > 3 or not name.isascii()] or own
        for found in re.finditer(_any_of(names), text):
            if not re.match(r" (?:i|we|be|have|not)\b", text[found.end() :]) or month != "may":
                yield found, number, 1


def _day_beside(found: re.Match[str]) -> int | None:
    before, after = found.string[: found.start()], found.string[found.end() :]
    day = re.search(r"(?<!\d)(\d\d?)(?:(?:st|nd|rd|th)(?: of)?|\.| de)? $", before)
    day = day or re.match(r" ?(\d\d?)(?:st|nd|rd|th|[日号]|\b)(?![\d.,]\d)", after)
    return int(day[1]) if day else None


def periods(
    question: str, language: str, today: date, has_rows: Callable[[Period], bool]
) -> list[Period]:
    """A month with no year is in this year, or else in the nearest that has rows for it."""
    text = question.lower()
    found = list(dict.fromkeys(_relative(text, language, today)))
    for day in re.findall(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            found.append(_span(day, date.fromisoformat(day), _LENGTHS["day"]))
    for numbered in re.finditer(r"(?<![\d/.])(\d\d?)[/.](\d\d?)[/.](\d{4})", text):
        one, other, year = map(int, numbered.groups())
        for month, number in dict.fromkeys(
            [(other, one), (one, other)]
        ):  # The working shows which was taken.
            with suppress(ValueError):
                found.append(_span(numbered[0], date(year, month, number), _LENGTHS["day"]))
    whole_years = [p for p in found if p == _span(p.said, p.first, _LENGTHS["year"])]
    written = [(year.start(), int(year[0])) for year in re.finditer(_YEAR, text)]
    years = [*written, *((text.index(p.said), p.first.year) for p in whole_years)]
    parts = []
    for said, month, months in _in_a_year(text, language):
        nearest = sorted(years, key=lambda year: abs(year[0] - said.end()))[:1]
        tried = [year for _, year in nearest] or [today.year + n for n in (0, -1, 1, -2, -3)]
        number = (months == 1 and _day_beside(said)) or 0
        length = _LENGTHS["day"] if number else relativedelta(months=months)
        name = f"{number} {said[0]}" if number else said[0]
        with suppress(ValueError):
            spans = [_span(name, date(year, month, number or 1), length) for year in tried]
            parts.append(next(filter(has_rows, spans), spans[0]))
    if parts:
        return [*(period for period in found if period not in whole_years), *parts]
    named = (_span(str(year), date(year, 1, 1), _LENGTHS["year"]) for _, year in written)
    return [*found, *filter(has_rows, named)]
