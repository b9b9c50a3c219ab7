"""Tools that answer from tables in files or DataFrames, and only ever read."""

import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from llama_index.core.tools import FunctionTool
from pandas import DataFrame

from surestep_tools.common.errors import ToolError, suggest
from surestep_tools.common.making import schema_tool
from surestep_tools.common.results import TableResult
from surestep_tools.tables import queries
from surestep_tools.tables.engine import Engine, Source, plain_name, stamps
from surestep_tools.tables.filters import shown
from surestep_tools.tables.joins import Joined, joined
from surestep_tools.tables.terms import with_terms


class _Tables:
    """They are loaded again when a file has changed."""

    def __init__(
        self, source: Source, load: Callable[[], Engine], terms: Mapping[str, str]
    ) -> None:
        self._source, self._load, self._terms, self._lock = source, load, terms, threading.Lock()
        self._loaded: tuple[Engine, dict[str, Joined]] | None = None

    def now(self) -> tuple[Engine, dict[str, Joined]]:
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
    return result


def _kinds(table: Joined) -> dict[str, str]:
    return {name: field.column.kind for name, field in table.fields.items()}


def _own_tool(tables: _Tables, table: Joined, rows: int, about: str) -> FunctionTool:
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
    return schema_tool(f"query_{table.name}", description, schema, query, read_only=True)


def _sql_tool(tables: _Tables, most: int, terms: Mapping[str, str]) -> FunctionTool:
    def result(engine: Engine, sql: str) -> TableResult:
        found = engine.ask(sql, most=most + 1)
        if not any(value is not None for row in found for value in row.values()):
            raise ToolError("no row matches. A table's own tool shows its nearest values.")
        rows = [{name: shown(value) for name, value in row.items()} for row in found[:most]]
        page = {"rows": rows} | ({"cut": "there are more rows"} if len(found) > most else {})
        return TableResult(page, lambda: engine.frame(sql))

    def run_sql(sql: str) -> TableResult:
        engine, words = tables.now()[0], set(re.findall(r"\w+", sql.lower()))
        named = (table for table in engine.tables.values() if table.name in words)
        notes = [f"{table.name}: {note}" for table in named for note in table.notes]
        return _noted(notes, lambda: result(engine, sql))

    listed = "; ".join(f"{n}({', '.join(t.columns)})" for n, t in tables.now()[0].tables.items())
    meanings = "".join(f' "{word}" means {condition}.' for word, condition in terms.items())
    meanings += " For today, write current_date." * ("today" in meanings)
    description = f"Run one DuckDB SELECT, if no other tool fits. Tables: {listed}.{meanings}"
    schema = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}
    return schema_tool("run_sql", description, schema, run_sql, read_only=True, advanced=True)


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
    """A tool for each table, and one for SQL that small models are not shown.

    Args:
        source: A SQLite, CSV, Excel or Parquet file, or a folder of them. Or else a
            DataFrame, or a dict of them by name.
        description: What the tables hold, or what each holds by its name.
        terms: People's words for conditions, such as {"lapsed": "renewal_date < today"}.
        sql: False leaves out the tool for SQL.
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
    made = [_own_tool(tables, table, rows, about[name]) for name, table in found.items()]
    return [*made, _sql_tool(tables, rows, terms)] if sql else made


tools = table_tools
