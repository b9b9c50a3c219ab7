"""Tools that answer from tables in files or DataFrames, and only ever read."""

import asyncio
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from llama_index.core.tools import FunctionTool
from pandas import DataFrame

from surestep_tools.common.asking import asking
from surestep_tools.common.errors import ToolError, suggest
from surestep_tools.common.making import marked, schema_tool
from surestep_tools.common.results import NO_ROW, TableResult
from surestep_tools.common.text import short
from surestep_tools.tables import queries, questions
from surestep_tools.tables.engine import Engine, Source, Table, plain_name, stamps
from surestep_tools.tables.filters import shown
from surestep_tools.tables.joins import Joined, joined
from surestep_tools.tables.notes import doubts_among
from surestep_tools.tables.terms import with_terms
from surestep_tools.tables.working import of_sql

_READS: dict[str, Any] = {"read_only": True, "searches": "tables"}


class _Tables:
    """They are loaded again when a file has changed."""

    def __init__(
        self, source: Source, load: Callable[[], Engine], terms: Mapping[str, str]
    ) -> None:
        self._source, self._load, self._terms, self._lock = source, load, terms, threading.Lock()
        self._loaded: tuple[Engine, dict[str, Joined]] | None = None

    def now(self, taught: Mapping[str, str] | None = None) -> tuple[Engine, dict[str, Joined]]:
        """A term that was taught for other tables is left out."""
        engine, tables = self._current()
        for term in (taught or {}).items():
            with suppress(ToolError):
                tables = with_terms(engine, tables, dict([term]))
        return engine, tables

    def check_term(self, word: str, condition: str) -> None:
        with_terms(*self._current(), {word: condition})

    def _current(self) -> tuple[Engine, dict[str, Joined]]:
        with self._lock:
            if self._loaded is None or self._loaded[0].stamps != stamps(self._source):
                engine = self._load()
                found = {name: joined(engine, table) for name, table in engine.tables.items()}
                self._loaded = engine, with_terms(engine, found, self._terms)
            return self._loaded


def _noted(notes: Sequence[str], work: Callable[[], TableResult]) -> TableResult:
    """Its result or its error, with what was left out of the table or guessed."""
    try:
        result = work()
    except ToolError as error:
        raise ToolError(" ".join([str(error), *notes])) from None
    result.update({"notes": " ".join(notes)} if notes else {})
    result.working = " ⚠ ".join([result.working, *doubts_among(notes)])
    return result


def _kinds(table: Joined) -> dict[str, str]:
    return {name: field.column.kind for name, field in table.fields.items()}


def _own_tool(
    tables: _Tables, table: Joined, rows: int, about: str, **options: Any
) -> FunctionTool:
    schema = queries.schema_of(table)

    def checked(engine: Engine, now: Joined | None, args: dict[str, Any]) -> TableResult:
        if now is None or _kinds(now) != _kinds(table):
            raise ToolError(f"the columns of {table.name} have changed. Load the tools again.")
        if unknown := args.keys() - schema["properties"].keys():
            raise ToolError(f"there is no {unknown.pop()}. Use: {', '.join(schema['properties'])}.")
        for name, field in schema["properties"].items():
            if args.get(name) and args[name] not in field.get("enum", [args[name]]):
                raise ToolError(f"{name} is one of: {', '.join(field['enum'])}.")
        return queries.query(engine, now, rows, args)

    def query(**args: Any) -> TableResult:
        engine, found = tables.now()
        now = found.get(table.name)
        return _noted(now.notes if now else (), lambda: checked(engine, now, args))

    description = f"{about} {queries.description_of(table)}".strip()
    return schema_tool(f"query_{table.name}", description, schema, query, **options)


def _notes_on(tables: Iterable[Table], sql: str) -> list[str]:
    words = set(re.findall(r"\w+", sql.lower()))
    return [f"{t.name}: {note}" for t in tables if t.name in words for note in t.notes]


def _question_tool(tables: _Tables, most: int, about: Mapping[str, str]) -> FunctionTool:
    heading = " ".join(dict.fromkeys(filter(None, about.values())))

    async def ask_tables(question: str) -> TableResult:
        if (turn := asking.get()) is None:
            raise ToolError("this tool needs a surestep agent. Use another of the tables' tools.")
        engine, found = await asyncio.to_thread(tables.now, turn.terms)
        result = await questions.ask(engine, found, heading, question, turn, most)
        return _noted(_notes_on(engine.tables.values(), result.sql), lambda: result)

    listed = "; ".join(
        f"{name} ({', '.join(n for n, field in table.fields.items() if field.is_own)})"
        for name, table in tables.now()[1].items()
    )
    what = f"Count, add up, compare or look up records. {heading} Tables: {listed}."
    tool = FunctionTool.from_defaults(async_fn=ask_tables, description=short(what, 600))
    # Its limit allows for a slow model, and each query has its own.
    options = {"asks_model": True, "check_term": tables.check_term, "timeout": 600}
    return marked(**_READS, **options)(tool)


def _sql_tool(tables: _Tables, most: int, terms: Mapping[str, str]) -> FunctionTool:
    def result(engine: Engine, sql: str) -> TableResult:
        found = engine.ask(sql, most=most + 1)
        if not any(value is not None for row in found for value in row.values()):
            raise ToolError(f"{NO_ROW} that: {of_sql(sql)}. A table's own tool shows what is near.")
        rows = [{name: shown(value) for name, value in row.items()} for row in found[:most]]
        page = {"rows": rows} | ({"cut": "there are more rows"} if len(found) > most else {})
        return TableResult(page, lambda: engine.frame(sql), of_sql(sql), sql)

    def run_sql(sql: str) -> TableResult:
        engine = tables.now()[0]
        return _noted(_notes_on(engine.tables.values(), sql), lambda: result(engine, sql))

    listed = "; ".join(f"{n}({', '.join(t.columns)})" for n, t in tables.now()[0].tables.items())
    meanings = "".join(f' "{word}" means {condition}.' for word, condition in terms.items())
    meanings += " For today, write current_date." * ("today" in meanings)
    description = f"Run one DuckDB SELECT, if no other tool fits. Tables: {listed}.{meanings}"
    schema = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}
    return schema_tool("run_sql", description, schema, run_sql, **_READS, advanced=True)


def _source(given: object) -> Source:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser().absolute()
    frames = dict(given) if isinstance(given, Mapping) else {"data": given}
    if not all(isinstance(frame, DataFrame) for frame in frames.values()):
        raise ToolError("give a path, a pandas DataFrame, or a dict of DataFrames by name.")
    return frames


def _descriptions(given: str | Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    if isinstance(given, str):
        return dict.fromkeys(names, given)
    found = {plain_name(name, "table"): text for name, text in given.items()}
    if unknown := next((name for name in found if name not in names), None):
        raise ToolError(f'there is no table "{unknown}" to describe. {suggest(unknown, names)}')
    return dict.fromkeys(names, "") | found


def table_tools(
    source: str | os.PathLike[str] | DataFrame | Mapping[str, DataFrame],
    *,
    description: str | Mapping[str, str] = "",
    terms: Mapping[str, str] | None = None,
    sql: bool = True,
    rows: int = 20,
    seconds: float = 10,
    day_first: bool | None = None,
) -> list[FunctionTool]:
    """A tool for each table, one for a question and one for SQL. Small models get the second.

    Args:
        source: A SQLite, CSV, Excel or Parquet file, or a folder of them. Or else a
            DataFrame, or a dict of them by name.
        description: What the tables hold, or what each holds by its name.
        terms: People's words for conditions, such as {"lapsed": "renewal_date < today"}.
        sql: False leaves out the two tools that run a model's SQL.
        rows: The most that a query gives.
        seconds: The limit for one query.
        day_first: How to read dates such as 03/04/2027, where no row settles it.
    """
    if rows < 1 or seconds <= 0:
        raise ToolError("rows and seconds must be above 0.")
    given, terms = _source(source), terms or {}
    tables = _Tables(given, lambda: Engine(given, seconds, day_first=day_first), terms)
    found = tables.now()[1]
    about = _descriptions(description, list(found))
    options = _READS | {"advanced": sql, "check_term": tables.check_term}
    made = [_own_tool(tables, t, rows, about[name], **options) for name, t in found.items()]
    if sql:
        made += [_question_tool(tables, rows, about), _sql_tool(tables, rows, terms)]
    return made


tools = table_tools
