"""Tools that answer from tables in SQLite, CSV, Excel or Parquet files, and only ever read."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from llama_index.core.tools import FunctionTool

from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import schema_tool
from surestep_tools.tables import queries
from surestep_tools.tables.engine import Engine, stamps
from surestep_tools.tables.filters import shown
from surestep_tools.tables.joins import Joined, joined


class _Tables:
    """They are loaded again when a file has changed."""

    def __init__(self, source: Path, seconds: float, *, day_first: bool | None) -> None:
        self._day_first = day_first
        self._source, self._seconds, self._lock = source, seconds, threading.Lock()
        self._loaded: tuple[Engine, dict[str, Joined]] | None = None

    def now(self) -> tuple[Engine, dict[str, Joined]]:
        with self._lock:
            if self._loaded is None or self._loaded[0].stamps != stamps(self._source):
                engine = Engine(self._source, self._seconds, day_first=self._day_first)
                self._loaded = engine, {n: joined(engine, t) for n, t in engine.tables.items()}
            return self._loaded


def _noted(notes: Sequence[str], work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Its result or its error, with what was left out of the table or guessed."""
    try:
        return work() | ({"notes": " ".join(notes)} if notes else {})
    except ToolError as error:
        raise ToolError(" ".join([str(error), *notes])) from None


def _kinds(table: Joined) -> dict[str, str]:
    return {name: field.column.kind for name, field in table.fields.items()}


def _own_tool(tables: _Tables, table: Joined, rows: int) -> FunctionTool:
    schema = queries.schema_of(table)

    def checked(engine: Engine, now: Joined | None, args: dict[str, Any]) -> dict[str, Any]:
        if now is None or _kinds(now) != _kinds(table):
            raise ToolError(f"the columns of {table.name} have changed. Load the tools again.")
        if unknown := args.keys() - schema["properties"].keys():
            raise ToolError(f"there is no {unknown.pop()}. Use: {', '.join(schema['properties'])}.")
        for name, field in schema["properties"].items():
            if args.get(name) and args[name] not in field.get("enum", [args[name]]):
                raise ToolError(f"{name} is one of: {', '.join(field['enum'])}.")
        return queries.query(engine, now, rows, args)

    def query(**args: Any) -> dict[str, Any]:
        engine, found = tables.now()
        now = found.get(table.name)
        return _noted(now.notes if now else (), lambda: checked(engine, now, args))

    name, description = f"query_{table.name}", queries.description_of(table)
    return schema_tool(name, description, schema, query, read_only=True)


def _sql_runner(tables: _Tables, most: int) -> Callable[[str], dict[str, Any]]:
    def result(engine: Engine, sql: str) -> dict[str, Any]:
        found = engine.ask(sql, most=most + 1)
        if not any(value is not None for row in found for value in row.values()):
            raise ToolError("no row matches. A table's own tool shows its nearest values.")
        rows = [{name: shown(value) for name, value in row.items()} for row in found[:most]]
        return {"rows": rows} | ({"cut": "there are more rows"} if len(found) > most else {})

    def run_sql(sql: str) -> dict[str, Any]:
        engine, words = tables.now()[0], set(re.findall(r"\w+", sql.lower()))
        named = (table for table in engine.tables.values() if table.name in words)
        notes = [f"{table.name}: {note}" for table in named for note in table.notes]
        return _noted(notes, lambda: result(engine, sql))

    return run_sql


def table_tools(
    source: str | os.PathLike[str],
    *,
    sql: bool = True,
    rows: int = 20,
    seconds: float = 10,
    day_first: bool | None = None,
) -> list[FunctionTool]:
    """A tool for each table, and one for SQL that small models are not shown.

    Args:
        source: A SQLite, CSV, Excel or Parquet file, or a folder of them.
        sql: False leaves out the tool for SQL.
        rows: The most that a query gives.
        seconds: The limit for one query.
        day_first: How to read dates such as 03/04/2027, where no row settles it.
    """
    if rows < 1 or seconds <= 0:
        raise ToolError("rows and seconds must be above 0.")
    tables = _Tables(Path(source).expanduser().absolute(), seconds, day_first=day_first)
    engine, found = tables.now()
    made = [_own_tool(tables, table, rows) for table in found.values()]
    if sql:
        listed = "; ".join(f"{name}({', '.join(t.columns)})" for name, t in engine.tables.items())
        description = f"Run one DuckDB SELECT, if no other tool fits. Tables: {listed}."
        schema = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}
        run = _sql_runner(tables, rows)
        made.append(schema_tool("run_sql", description, schema, run, read_only=True, advanced=True))
    return made


tools = table_tools
