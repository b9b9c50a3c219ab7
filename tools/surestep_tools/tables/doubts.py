"""Comparing a query with its question: what it has from nowhere, and what it leaves out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from surestep_tools.common.asking import today, word
from surestep_tools.tables.engine import ALL_SHOWN, Engine
from surestep_tools.tables.filters import absence
from surestep_tools.tables.mentions import Mention, folded, tokens
from surestep_tools.tables.periods import Period
from surestep_tools.tables.statements import Statement

_DATE = re.compile(r"(\d{4}(?:-\d\d){0,2})[ T%-]?[\d:%]*")
# Nobody has to say that a year has 12 months.
_UNITS = ("days", "weeks", "months", "years")
_PARTS_OF_A_DATE = (exp.Quarter, exp.DayOfWeek, exp.DayOfWeekIso, exp.Hour)
_FACTORS = (0.5, 2, 7, 12, 24, 30, 60, 100, 365, 1000)
_SURE_FROM = 0.5


@dataclass(frozen=True)
class Question:
    """With what code has found in it."""

    text: str
    part: str
    """What the agent needs of the tables, if that is only a part of it."""
    values: Sequence[Mention]
    periods: Sequence[Period]
    terms: Sequence[str]
    numbers: Sequence[float]
    before: str
    """The SQL that it may be following up."""
    is_wary: bool
    """Its model pads a query. A strong one that stands by a value has worked it out."""


@dataclass(frozen=True)
class Doubt:
    advice: str
    caveat: str = ""
    """What the working has to say, if the query runs all the same."""
    is_fatal: bool = True


def _days(question: Question) -> list[str]:
    """Those on which a range of the question's may begin or end, however it is written."""
    spans = [(period.first, period.last) for period in question.periods]
    edges = [(first - timedelta(1), first, last, last + timedelta(1)) for first, last in spans]
    whole = [int(n) for n in question.numbers if n.is_integer() and 0 < n < 3000]
    years = {year + more for year in (*whole, today().year) for more in (0, 1)}
    steps = (relativedelta(**{unit: n}) for n in whole if n < 1000 for unit in _UNITS)  # type: ignore[arg-type]
    days = [today(), *(today() + step * way for step in steps for way in (1, -1))]
    days += [day for around in edges for day in around]
    return [*map(str, days), *(f"{year}-{day}" for year in years for day in ("01-01", "12-31"))]


def _from_nowhere(statement: Statement, question: Question) -> Iterator[Doubt]:
    days, said = _days(question), question.numbers
    numbers = {0, 1, *said, *(1 + n * s for n in said for s in (1, -1))}
    numbers |= {n * factor for n in said for factor in (7, 12, 30, 60)}
    numbers |= {n for p in question.periods for n in (p.first.year, p.first.month, p.first.day)}
    for literal in statement.tree.find_all(exp.Literal):
        is_compared = isinstance(literal.parent, exp.Predicate)
        if is_compared and literal.parent and isinstance(literal.parent.this, _PARTS_OF_A_DATE):
            continue
        if re.search(rf"(?<![\w.-]){re.escape(literal.name)}(?![\w.-])", question.before):
            continue
        if literal.is_string and (day := _DATE.fullmatch(literal.name)) and "-" in day[1]:
            is_given = any(each.startswith(day[1]) for each in days) or day[1] in question.text
        elif literal.is_number and (is_compared or isinstance(literal.parent, exp.Mul | exp.Div)):
            known = numbers if is_compared else (*numbers, *_FACTORS)
            is_given = any(abs(float(literal.name) - number) < 1e-9 for number in known)
        else:
            continue
        if not is_given:
            advice = f"The question does not give {literal.name}. Leave out what it does not ask."
            yield Doubt(advice, f"{word('assumed')}: {literal.name}", question.is_wary)


def _absent(engine: Engine, statement: Statement, question: Question) -> Iterator[Doubt]:
    """The user's own word may be what the table lacks, and then no row is the right answer."""
    for each in statement.absent:
        is_said = folded(each.text) in folded(question.text)
        advice, is_elsewhere = absence(engine, each.table, each.column, each.text)
        is_a_kind = len(each.table.fields[each.column].column.samples) <= ALL_SHOWN
        if not is_said or is_elsewhere or is_a_kind:
            yield Doubt(advice, is_fatal=not is_said or is_elsewhere)


def _unnamed(statement: Statement, question: Question) -> Iterator[Doubt]:
    """One of a column's many values, of which the question has no word."""
    said = set(tokens(f"{question.text} {question.part} {question.before}"))
    for test in statement.tree.find_all(exp.EQ):
        found, value = statement.source_of(test.this), test.expression
        if found and value.is_string and found[2].column.kind == "text":
            samples, own = found[2].column.samples, set(tokens(value.name))
            if (len(samples) > ALL_SHOWN or found[2].column.is_key) and own and not own & said:
                advice = f"The question does not name '{value.name}'. Leave that filter out."
                yield Doubt(advice, f"{word('assumed')}: {value.name}", is_fatal=False)


def _unused(statement: Statement, question: Question) -> Iterator[Doubt]:
    tree = statement.tree
    literals = [literal.name for literal in tree.find_all(exp.Literal)]
    columns = {column.name.lower() for column in tree.find_all(exp.Column)}
    tested = (
        c.name for c in tree.find_all(exp.Column) if c.find_ancestor(exp.Predicate, exp.Group)
    )
    used = set(tokens(" ".join([*literals, *tested])))
    for value in question.values:
        if value.share >= _SURE_FROM and not value.tokens & used:
            advice = f"The question names '{value.value}', so filter by {value.column}."
            yield Doubt(advice, f"{word('not used')}: {value.value}", is_fatal=False)
    is_dated = any(re.match(r"\d{4}", literal) for literal in literals) or tree.find(
        exp.CurrentDate
    )
    for period in question.periods:
        if not is_dated and period.first != today():
            advice = f"\"{period.said}\" needs BETWEEN '{period.first}' AND '{period.last}'."
            yield Doubt(advice, f"{word('not used')}: {period.said}", is_fatal=False)
    for term in question.terms:
        if term not in columns:
            yield Doubt(
                f"The question says {term}, so use that column.",
                f"{word('not used')}: {term}",
                is_fatal=False,
            )


def doubts(engine: Engine, statement: Statement, question: Question) -> list[Doubt]:
    found = (
        *_absent(engine, statement, question),
        *_from_nowhere(statement, question),
        *_unnamed(statement, question),
        *_unused(statement, question),
    )
    return list(dict.fromkeys(found))
