"""From a question to its rows: a prompt of its own writes the query, and code checks it."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial

from sqlglot import exp

from surestep_tools.common.asking import Asking
from surestep_tools.common.errors import ToolError
from surestep_tools.common.results import TableResult
from surestep_tools.common.text import short
from surestep_tools.tables import prompt, statements
from surestep_tools.tables.answers import answer
from surestep_tools.tables.doubts import Doubt, Question, doubts
from surestep_tools.tables.engine import Engine
from surestep_tools.tables.mentions import mentions, tokens
from surestep_tools.tables.periods import Period, periods
from surestep_tools.tables.statements import Statement, Tables

_TRIES = 3
_LONGEST = 2000
_START = "SELECT"


def _has_rows(engine: Engine, period: Period) -> bool:
    columns = (column for table in engine.tables.values() for column in table.columns.values())
    spans = [column.samples for column in columns if column.kind == "date" and column.samples[0]]
    return any(a.date() <= period.last and period.first <= b.date() for a, b in spans)


def _studied(engine: Engine, tables: Tables, asked: str, turn: Asking) -> Question:
    text = turn.message[:_LONGEST] if turn.is_small and turn.message else asked
    part = asked if turn.is_part and asked != text else ""
    terms = {name for table in tables.values() for name, f in table.fields.items() if f.term}
    said = set(tokens(text))
    return Question(
        text,
        part,
        mentions(engine, text),
        periods(text, turn.language, turn.today, partial(_has_rows, engine)),
        sorted(term for term in terms if set(tokens(term)) <= said),
        turn.numbers(),
        " ".join(sql for _, sql in turn.queries),
        turn.is_small,
    )


def _sql_in(reply: str) -> str:
    block = re.search(r"(?is)```(?:sql)?\s*((?:select|with)\b.*?)(?:```|$)", reply)
    return (block[1] if block else reply.partition("```")[0].partition(";\n")[0]).strip()


def _tried(
    engine: Engine, tables: Tables, question: Question, sql: str, most: int
) -> tuple[TableResult | None, Sequence[Doubt]]:
    """The result, unless the query cannot stand, and what there is against it."""
    try:
        statement: Statement = statements.read(engine, tables, sql)
        if not statement.tree.find(exp.Table):
            return None, ()
        found = doubts(engine, statement, question)
        if any(doubt.is_fatal for doubt in found):
            return None, found
        caveats = [doubt.caveat for doubt in found if doubt.caveat]
        return answer(engine, statement, most, caveats), found
    except ToolError as error:
        return None, [Doubt(str(error))]


async def ask(
    engine: Engine, tables: Tables, about: str, text: str, turn: Asking, most: int
) -> TableResult:
    if len(text) > _LONGEST:
        raise ToolError(f"the question is over {_LONGEST:,} characters. Make it shorter.")
    question = await asyncio.to_thread(_studied, engine, tables, text, turn)
    task, examples = prompt.fixed_part()
    said = [(f"Question: {earlier}", sql) for earlier, sql in turn.queries]
    request, heading = prompt.request(question), prompt.schema(tables, about, question)
    best, told = None, list[Doubt]()
    for _ in range(_TRIES):
        (first, reply), *rest = *said, (request, "")
        *shown, (request_now, _) = (f"{heading}\n\n{first}", reply), *rest
        sql = _sql_in(await turn.write(task, [*examples, *shown], request_now, _START))
        result, found = await asyncio.to_thread(_tried, engine, tables, question, sql, most)
        if result is not None and not found:
            return result
        best = best if result is None else result
        if set(found) <= set(told):  # It has been told all that, or finds no answer here.
            break
        said, told = [*said, (request, sql)], [*told, *found]
        advice = " ".join(doubt.advice for doubt in found[:3])
        request = f"That query is wrong. {advice}\n{prompt.request(question)}"
    if best is not None:
        return best
    cause = f" {short(told[-1].advice, 200)}" if told else ""
    raise ToolError(f"no query could be written for that, so the answer is not known.{cause}")
