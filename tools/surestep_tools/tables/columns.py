"""Telling a column's type from its text, however its numbers or dates are spelt.

A column that could be read in two ways stays text, so that no figure rests on a guess.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

BLANKS = ("", "-", "–", "—", "n/a", "na", "null", "none", "nan")
_MONEY = r"\p{Sc}|\b(?:EUR|USD|GBP|CHF|CNY|RMB|JPY)\b|元|円"
_UNITS = rf"{_MONEY}|%|[\s\x{{a0}}\x{{202f}}'’]"
_SAME_MONEY = (
    *({"$", "USD"}, {"€", "EUR"}, {"£", "GBP"}),
    *({"¥", "￥", "CNY", "RMB", "元"}, {"¥", "￥", "JPY", "円"}),
)
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"
_POINT = rf"[-+]?(?:{_GROUPED}|0|[1-9]\d{{0,14}})?(?:\.\d+)?(?:[eE][-+]\d{{1,3}})?"
_COMMA = r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|0|[1-9]\d{0,14})(?:,\d+)?"
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日")
_BY_NAME = ("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%y", "%d-%b-%Y")
_DAY_FIRST = ("%d.%m.%y", "%d.%m.%Y", "%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%y", "%d.%m.%Y")
_NAMES_A_DATE = re.compile(r"(?:^|_)(?:date|datum|fecha|дата)$|^date_|日期|日付")
_SERIALS = "BETWEEN 18264 AND 73050"  # From 1950 to 2099.
_MOSTLY = 0.6
_SAMPLE = 300


@dataclass(frozen=True)
class Typed:
    sql: str
    note: str = ""
    is_percent: bool = False
    """Its cells have a % sign, so 5 is 5%."""


@dataclass(frozen=True)
class _Reading:
    kind: str
    sql: str
    """It gives NULL for a text that it cannot read."""


def is_given(sql: str) -> str:
    """A spreadsheet's error, such as #N/A, or a statistician's mark, such as [c], is no value."""
    is_error = rf"regexp_full_match(trim({sql}), '#[A-Z/0]+[!?]|#N/A|\[[a-z]\]|\.{{2,3}}|…')"
    return f"(lower(trim({sql})) NOT IN {BLANKS} AND NOT {is_error})"


def _readings(text: str, style: str) -> Iterator[_Reading]:
    bare = f"regexp_replace({text}, $${_UNITS}$$, '', 'g')"
    bare = f"translate({bare}, '０１２３４５６７８９．，－−', '0123456789.,--')"
    # An accountant's minus, and an accountant's nought.
    bare = rf"regexp_replace(regexp_replace({bare}, '^\((.*)\)$', '-\1'), '^-$', '0')"
    spellings = [(_POINT, f"replace({bare}, ',', '')")]
    spellings.append((_COMMA, f"replace(replace({bare}, '.', ''), ',', '.')"))
    plain = rf"regexp_full_match({text}, '-?(0|[1-9]\d{{0,14}})')"
    yield _Reading("number", f"CASE WHEN {plain} THEN {text}::BIGINT END")
    for pattern, digits in spellings[::-1] if style == "comma" else spellings:
        fits = f"regexp_full_match({bare}, '{pattern}') AND {text} NOT IN {BLANKS}"
        yield _Reading("number", f"CASE WHEN {fits} THEN TRY_CAST({digits} AS DOUBLE) END")
    iso = rf"regexp_matches({text}, '^\d{{4}}-\d\d-\d\d')"
    yield _Reading("date", f"CASE WHEN {iso} THEN TRY_CAST({text} AS TIMESTAMP) END")
    for order in (_DAY_FIRST, _MONTH_FIRST):
        days = (*order, *_BY_NAME, *_YEAR_FIRST)
        forms = [day + clock for clock in ("", " %H:%M", " %H:%M:%S") for day in days]
        yield _Reading("date", f"try_strptime({text}, {forms})")


class Untyped:
    """A column of the table `_raw`."""

    def __init__(self, db: Any, column: str, style: str, *, is_text: bool) -> None:
        self.name, self._db, self._style, self._text = column, db, style, f"trim({column})"
        self._given = f"_raw WHERE {is_given(column)}"
        self._sample = f"(SELECT * FROM {self._given} LIMIT {_SAMPLE})"  # noqa: S608
        self._all = [r for r in _readings(self._text, style) if not is_text or r.kind == "date"]

    def _ask(self, sql: str, rows: str) -> Any:
        return self._db.execute(f"SELECT {sql} FROM {rows}").fetchone()[0]  # noqa: S608

    def _share(self, sql: str, rows: str) -> float:
        return float(self._ask(f"count({sql}) / nullif(count(*), 0)", rows) or 0)

    def is_empty(self) -> bool:
        return not self._ask("count(*)", self._sample)

    def as_number(self) -> str | None:
        """The SQL that reads most of it as numbers, though some of its rows may be no data."""
        numbers = [reading.sql for reading in self._all if reading.kind == "number"]
        shares = {sql: self._share(sql, self._sample) for sql in [*numbers[1:], *numbers[:1]]}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= _MOSTLY else None

    def typed(self, name: str, *, day_first: bool | None) -> Typed | None:
        """None if it is empty."""
        if self.is_empty():
            return None
        likely = [r for r in self._all if self._share(r.sql, self._sample) >= _MOSTLY]
        whole = next((r for r in likely if self._share(r.sql, self._given) == 1), None)
        if whole and whole.kind == "number":
            return self._number(name, whole)
        if whole:
            return self._date(name, whole, day_first=day_first)
        if likely:
            best = max(likely, key=lambda reading: self._share(reading.sql, self._given))
            odd = self._ask(f"first({self._text})", f"{self._given} AND {best.sql} IS NULL")
            if not odd.isdecimal():  # Codes with a 0 in front are meant as text.
                return self._as_text(f'{name} is text, since "{odd[:40]}" is not a {best.kind}.')
        return self._as_text("")

    def _as_text(self, note: str) -> Typed:
        return Typed(f"nullif({self._text}, '')", note)

    def _number(self, name: str, reading: _Reading) -> Typed:
        if _NAMES_A_DATE.search(name) and self._ask(
            f"bool_and({reading.sql} {_SERIALS})", self._given
        ):
            day = f"TIMESTAMP '1899-12-30' + to_seconds(round({reading.sql} * 86400))"
            return Typed(day, f"The numbers in {name} are read as Excel's dates.")
        if reading == self._all[0]:
            return Typed(reading.sql)
        signs = f"list(DISTINCT regexp_extract({self._text}, $${_MONEY}|%$$))"
        units = set(self._ask(signs, self._given)) - {""}
        if len(units) > 1 and not any(units <= same for same in _SAME_MONEY):
            mixed = ", ".join(sorted(units))
            return self._as_text(f"{name} is not added up, since it has mixed units: {mixed}.")
        other = self._all[2].sql
        if self._style == "comma" or not self._ask(
            f"bool_and({other} NOTNULL) AND bool_or({other} > {reading.sql})", self._given
        ):
            return Typed(reading.sql, is_percent="%" in units)
        if units & {"€", "EUR"}:  # As in "1.200 €".
            return Typed(other)
        # A workbook's own numbers are exact, whatever they look like.
        note = f"The points in {name} are read as decimal points." * (self._style != "exact")
        return Typed(reading.sql, note, is_percent="%" in units)

    def _date(self, name: str, reading: _Reading, *, day_first: bool | None) -> Typed:
        by_day, by_month = (each.sql for each in self._all[-2:])
        if (
            reading.sql != by_day
            or self._share(by_month, self._given) < 1
            or not self._share(f"nullif({by_day}, {by_month})", self._given)
        ):
            return Typed(reading.sql)
        if day_first is not None:
            return Typed(by_day if day_first else by_month)
        if self._style == "comma":
            return Typed(by_day, f"{name} is read day first, as in files with semicolons.")
        return self._as_text(
            f"{name} is text, since no row shows whether the day or the month is first. "
            "Write the dates as YYYY-MM-DD, or set the tables' option day_first."
        )
