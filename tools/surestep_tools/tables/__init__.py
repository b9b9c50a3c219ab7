"""Tools that answer from tables in SQLite, CSV, Excel or Parquet files, and only ever read."""

import os
import threading
from collections.abc import Callable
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

    def __init__(self, source: Path, seconds: float) -> None:
        self._source, self._seconds, self._lock = source, seconds, threading.Lock()
        self._loaded: tuple[Engine, dict[str, Joined]] | None = None

    def now(self) -> tuple[Engine, dict[str, Joined]]:
        with self._lock:
            if self._loaded is None or self._loaded[0].stamps != stamps(self._source):
                engine = Engine(self._source, self._seconds)
                self._loaded = engine, {n: joined(engine, t) for n, t in engine.tables.items()}
            return self._loaded


def _own_tool(tables: _Tables, table: Joined, rows: int) -> FunctionTool:
    schema = queries.schema_of(table)

    def query(**args: Any) -> dict[str, Any]:
        engine, now = tables.now()
        if table.name not in now or now[table.name].fields.keys() != table.fields.keys():
            raise ToolError(f"the columns of {table.name} have changed. Load the tools again.")
        if unknown := args.keys() - schema["properties"].keys():
            raise ToolError(f"there is no {unknown.pop()}. Use: {', '.join(schema['properties'])}.")
        for name, field in schema["properties"].items():
            if args.get(name) and args[name] not in field.get("enum", [args[name]]):
                raise ToolError(f"{name} is one of: {', '.join(field['enum'])}.")
        return queries.query(engine, now[table.name], rows, args)

    name, description = f"query_{table.name}", queries.description_of(table)
    return schema_tool(name, description, schema, query, read_only=True)


def _sql_runner(tables: _Tables, most: int) -> Callable[[str], dict[str, Any]]:
    def run_sql(sql: str) -> dict[str, Any]:
        found = tables.now()[0].ask(sql, most=most + 1)
        if not any(value is not None for row in found for value in row.values()):
            raise ToolError("no row matches. A table's own tool shows its nearest values.")
        rows = [{name: shown(value) for name, value in row.items()} for row in found[:most]]
        return {"rows": rows} | ({"cut": "there are more rows"} if len(found) > most else {})

    return run_sql


def table_tools(
    source: str | os.PathLike[str], *, sql: bool = True, rows: int = 20, seconds: float = 10
) -> list[FunctionTool]:
    """A tool for each table, and one for SQL that small models are not shown.

    Args:
        source: A SQLite, CSV, Excel or Parquet file, or a folder of them.
        sql: False leaves out the tool for SQL.
        rows: The most that a query gives.
        seconds: The limit for one query.
    """
    if rows < 1 or seconds <= 0:
        raise ToolError("rows and seconds must be above 0.")
    tables = _Tables(Path(source).expanduser().absolute(), seconds)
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
