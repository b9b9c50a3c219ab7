"""Telling a column's type from its text, however its numbers or dates are spelt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from surestep_tools.common.errors import warn

_BLANKS = "('', '-', '–', '—', 'n/a', 'na', '#n/a', 'null', 'none', 'nan')"
_UNITS = r"\p{Sc}|%|\b(?:EUR|USD|GBP|CHF|CNY|RMB|JPY)\b|元|円|[\s\x{a0}\x{202f}'’]"
_POINT = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|0|[1-9]\d{0,14})?(?:\.\d+)?(?:[eE][-+]\d{1,3})?"
_COMMA = r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|0|[1-9]\d{0,14})(?:,\d+)?"
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日")
_BY_NAME = ("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%y", "%d-%b-%Y")
_DAY_FIRST = ("%d.%m.%y", "%d.%m.%Y", "%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%y", "%d.%m.%Y")
_MOSTLY = 0.6
_SAMPLE = 300


@dataclass(frozen=True)
class _Reading:
    kind: str
    sql: str
    """It gives NULL for a text that it cannot read."""


def _readings(text: str, style: str) -> Iterator[_Reading]:
    bare = f"regexp_replace({text}, $${_UNITS}$$, '', 'g')"
    bare = f"translate({bare}, '０１２３４５６７８９．，－−', '0123456789.,--')"
    bare = rf"regexp_replace({bare}, '^\((.*)\)$', '-\1')"  # An accountant's minus.
    spellings = [(_POINT, f"replace({bare}, ',', '')")]
    spellings.append((_COMMA, f"replace(replace({bare}, '.', ''), ',', '.')"))
    plain = rf"regexp_full_match({text}, '-?(0|[1-9]\d{{0,14}})')"
    yield _Reading("number", f"CASE WHEN {plain} THEN {text}::BIGINT END")
    for pattern, digits in spellings[::-1] if style == "comma" else spellings:
        fits = f"regexp_full_match({bare}, '{pattern}')"
        yield _Reading("number", f"CASE WHEN {fits} THEN TRY_CAST({digits} AS DOUBLE) END")
    iso = rf"regexp_matches({text}, '^\d{{4}}-\d\d-\d\d')"
    yield _Reading("date", f"CASE WHEN {iso} THEN TRY_CAST({text} AS TIMESTAMP) END")
    for order in (_DAY_FIRST, _MONTH_FIRST) if style == "comma" else (_MONTH_FIRST, _DAY_FIRST):
        days = (*order, *_BY_NAME, *_YEAR_FIRST)
        forms = [day + clock for clock in ("", " %H:%M", " %H:%M:%S") for day in days]
        yield _Reading("date", f"try_strptime({text}, {forms})")


def typed(db: Any, table: str, column: str, label: str, style: str, *, is_text: bool) -> str | None:
    """The SQL that gives a column of text its type, or None if it is empty."""
    text = f"trim({column})"
    given = f"{table} WHERE lower({text}) NOT IN {_BLANKS}"
    sample = f"(SELECT * FROM {given} LIMIT {_SAMPLE})"  # noqa: S608

    def share(sql: str, rows: str) -> float:
        found = db.execute(f"SELECT count({sql}) / count(*) FROM {rows}").fetchone()[0]  # noqa: S608
        return float(found or 0)

    if not db.execute(f"SELECT count(*) FROM {sample}").fetchone()[0]:  # noqa: S608
        return None
    readings = [r for r in _readings(text, style) if not (is_text and r.kind == "number")]
    likely = [reading for reading in readings if share(reading.sql, sample) >= _MOSTLY]
    for reading in likely:
        if share(reading.sql, given) < 1:
            continue
        other = readings[-1].sql
        either = reading == readings[-2] and share(other, given) == 1
        if either and share(f"nullif({reading.sql}, {other})", given):
            order = "day first" if style == "comma" else "month first"
            warn(f"the dates of {label} are read {order}. Write them as YYYY-MM-DD to be sure.")
        return reading.sql
    if likely:
        odd = db.execute(f"SELECT {text} FROM {given} AND {likely[-1].sql} IS NULL").fetchone()  # noqa: S608
        if odd and not odd[0].isdecimal():  # Codes with a 0 in front are meant as text.
            warn(f'{label} is read as text, since "{odd[0][:40]}" is not a {likely[-1].kind}.')
    return f"nullif({text}, '')"
