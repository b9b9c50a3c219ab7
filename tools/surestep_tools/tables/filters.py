"""Turning a filter, as a person or a small model words it, into SQL."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from surestep_tools.common.errors import ToolError
from surestep_tools.common.results import NO_ROW
from surestep_tools.common.text import short
from surestep_tools.tables.engine import ALL_SHOWN, Engine
from surestep_tools.tables.joins import Joined

_SIGN = re.compile(r"\s*(>=|<=|!=|<>|==|[<>=≥≤]|not\s)?\s*(.*?)\s*", re.DOTALL | re.IGNORECASE)
_SIGNS = {"≥": ">=", "≤": "<=", "<>": "!=", "not": "!=", "==": "=", "": "="}
_WORDED_SIGNS = {
    "before": "<",
    "after": ">",
    "since": ">=",
    "until": "<=",
    "from": "",
    "between": "",
}
_WORDED = re.compile(r"(?i)^\s*(before|after|since|until|from(?=.* to )|between)\b")
_RANGE = re.compile(r"\.\.+|\s(?:to|and|-)\s|[~–至到]")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MOST_MATCHES = 20


@dataclass(frozen=True)
class Condition:
    sql: str
    values: list[Any]
    meaning: Any
    """What it was taken to mean, for the result to repeat."""


def shown(value: Any) -> Any:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return shown(value / timedelta(1))
    if isinstance(value, float | Decimal):
        return float(f"{value:.14g}")  # Without the noise of adding in binary.
    return value


def _split(text: str) -> tuple[str, str]:
    found = _SIGN.fullmatch(text)
    sign, rest = ((found[1] or "").strip().lower(), found[2]) if found else ("", text)
    return _SIGNS.get(sign, sign), rest


def _number(name: str, text: str) -> float:
    try:
        return float(re.sub(r",(?=\d{3}\b)|[\s$€£¥%]", "", text).replace(",", "."))
    except ValueError:
        raise ToolError(f'{name} is a number. Filter it as 5, ">5" or "5..10".') from None


def _is_fraction(engine: Engine, table: Joined, name: str) -> bool:
    """A workbook stores 4.5% as 0.045."""
    field = table.fields[name]
    typical = f"SELECT median(abs(nullif({field.sql}, 0))) AS size FROM {table.rows}"  # noqa: S608
    return not field.column.is_percent and (engine.ask(typical)[0]["size"] or 0) <= 1


def _numbers(engine: Engine, table: Joined, name: str, text: str) -> Condition:
    sql, scale = table.fields[name].sql, 1
    if "%" in text and _is_fraction(engine, table, name):
        scale = 100
    meaning = text + ", where 1 is 100%" * (scale > 1)
    if len(ends := _RANGE.split(text)) == 2 and _split(text)[0] == "=":
        test, written = f"{sql} BETWEEN ? AND ?", ends
    else:
        parts = [_split(part) for part in re.split(r"(?:,|\sand\s|&)\s*(?=[<>])", text)]
        test = " AND ".join(f"{sql} {sign} ?" for sign, _ in parts)
        written = [rest for _, rest in parts]
    values = [_number(name, each) for each in written]
    return Condition(test, [shown(v / scale) for v in values] if scale > 1 else values, meaning)


def _period(name: str, text: str) -> tuple[int | None, range, int | None]:
    """The year, months and day that the text names."""
    rest, months = text.lower(), None
    if year := re.search(r"\d{4}", rest):
        rest = rest.replace(year[0], " ", 1)
    if quarter := re.search(r"q([1-4])", rest):
        rest, months = (
            rest.replace(quarter[0], ""),
            range(int(quarter[1]) * 3 - 2, int(quarter[1]) * 3 + 1),
        )
    words = [word for word in re.findall("[a-z]{3,}", rest) if word not in ("the", "month")]
    named = [n for word in words for n, month in enumerate(MONTHS, 1) if month.startswith(word)]
    months = range(named[0], named[0] + 1) if named else months
    numbers = [int(n) for n in re.findall(r"(?<![\d:])\d+(?![\d:])", rest)]
    if (
        months is None
        and numbers
        and (len(numbers) == 1 or re.match(r"\d{4}", text) or "月" in text)
    ):
        months = range(first := numbers.pop(0), first + 1)
    unknown = months is None and bool(re.search(r"\w", re.sub("年|in|year", "", rest)))
    unknown = unknown or len(named) > 1 or len(named) < len(set(words) - {"year"})
    if unknown or len(numbers) > 1 or not (year or months) or (months and not 0 < months[0] < 13):
        raise ToolError(f'{name} is a date. Filter it as "YYYY-MM-DD", "YYYY-MM", "May" or "A..B".')
    return year and int(year[0]), months or range(1, 13), numbers[0] if numbers else None


def _span(name: str, text: str, usual_year: int) -> tuple[date, date]:
    """Its first day, and the day after its last."""
    year, months, day = _period(name, text)
    year = year or usual_year
    try:
        last = date(year, months[-1], day or calendar.monthrange(year, months[-1])[1])
        return date(year, months[0], day or 1), last + timedelta(1)
    except (ValueError, OverflowError):
        raise ToolError(f'"{short(text, 40)}" is not a date.') from None


def _dates(engine: Engine, table: Joined, name: str, text: str) -> Condition:
    worded = _WORDED.sub(lambda word: _WORDED_SIGNS[word[1].lower()], text)
    sql, (sign, rest) = table.fields[name].sql, _split(worded)
    ends = [_split(end)[1] for end in _RANGE.split(rest)]
    year, months, _ = _period(name, ends[-1])
    if year is None:  # "In May" is the latest May that there are rows for, and the result says so.
        found = (
            f"SELECT max(year({sql})) AS year FROM {table.rows} WHERE month({sql}) BETWEEN ? AND ?"  # noqa: S608
        )
        year = (
            engine.ask(found, [months[0], months[-1]])[0]["year"]
            or table.fields[name].column.samples[1].year
        )
    start, end = _span(name, ends[0], year)[0], _span(name, ends[-1], year)[1]
    if start >= end:  # As in "November..January".
        start = _span(name, ends[0], year - 1)[0]
    last = end - timedelta(1)
    if sign in ("=", "!=") or len(ends) > 1:
        meaning = str(start) if start == last else f"{start} to {last}"
        test = f"{'NOT ' * (sign == '!=')}({sql} >= ? AND {sql} < ?)"
        return Condition(test, [start, end], "not " * (sign == "!=") + meaning)
    edge, said = (end, last) if sign in (">", "<=") else (start, start)
    return Condition(f"{sql} {'>=' if '>' in sign else '<'} ?", [edge], f"{sign} {said}")


def matches(engine: Engine, table: Joined, name: str, text: str) -> list[str]:
    """The values that are the text but for case, accents or a plural, or else that hold it."""
    field = table.fields[name]
    own, wanted = field.column.folded("value"), "lower(strip_accents($1))"
    whole_words = (
        rf"regexp_matches({own}, '(^|[^a-z0-9])' || regexp_escape({wanted}) || '($|[^a-z0-9])')"
    )
    plural = f"{wanted} IN ({own} || 's', {own} || 'es') OR {own} = {wanted} || 's'"
    tests = f"CASE WHEN {own} = {wanted} THEN 1 WHEN {plural} THEN 2 WHEN {whole_words} THEN 3 END"
    # One quick pass leaves few rows for those.
    near = f"contains({field.column.folded(field.sql)}, regexp_replace({wanted}, 'e?s$', ''))"
    values = f"(SELECT DISTINCT {field.sql} AS value FROM {table.rows} WHERE {near})"  # noqa: S608
    best = f"SELECT value, {tests} AS fit FROM {values} QUALIFY fit = min(fit) OVER () ORDER BY 1"  # noqa: S608
    return [row["value"] for row in engine.ask(best, [text], 10_000)]


def nearest(engine: Engine, table: Joined, name: str, text: str) -> list[str]:
    sql = table.fields[name].sql
    once = "" if table.fields[name].column.is_key and table.fields[name].is_own else "DISTINCT"
    values = f"(SELECT {once} {sql} AS value FROM {table.rows} WHERE {sql} NOTNULL)"  # noqa: S608
    likeness = "jaro_winkler_similarity(lower(value), lower(?)) DESC, 1"
    rows = engine.ask(f"FROM {values} ORDER BY {likeness} LIMIT {ALL_SHOWN}", [text], ALL_SHOWN)
    is_all = len(table.fields[name].column.samples) <= ALL_SHOWN
    return [short(row["value"], 40) for row in (rows if is_all else rows[:5])]


def absence(engine: Engine, table: Joined, name: str, text: str) -> tuple[str, bool]:
    """What to say of a value that a column lacks, and whether another column has it."""
    start = f'{NO_ROW} {name} "{short(text, 60)}".'
    for other, field in table.fields.items():
        if field.column.kind == "text" and (found := matches(engine, table, other, text)):
            return f'{start} It is a value of {other}, so use {other}="{found[0]}".', True
    return f"{start} The nearest are: {', '.join(nearest(engine, table, name, text))}.", False


def _texts(engine: Engine, table: Joined, name: str, text: str) -> Condition:
    sign, found = "=", matches(engine, table, name, text)
    if not found:
        sign, rest = _split(text)
        for part in re.split(r"\s*(?:[,|，、]|\sor\s|\sand\s)\s*", rest):
            if sign not in ("=", "!=") or not (more := matches(engine, table, name, part)):
                raise ToolError(absence(engine, table, name, part)[0])
            found += more
    test = f"{'NOT ' * (sign != '=')}coalesce(list_contains(?, {table.fields[name].sql}), false)"
    named = ", ".join(found) if len(found) <= _MOST_MATCHES else f"{len(found)} values with {text}"
    return Condition(test, [found], "not " * (sign != "=") + named)


def condition(engine: Engine, table: Joined, name: str, text: str) -> Condition:
    ways = {"number": _numbers, "date": _dates, "text": _texts}
    return ways[table.fields[name].column.kind](engine, table, name, text)
