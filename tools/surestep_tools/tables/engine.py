"""A copy of the tables in DuckDB, which can reach nothing else once they are loaded."""

import re
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from pandas import DataFrame

from surestep_tools.common.asking import today
from surestep_tools.common.errors import ToolError, warn
from surestep_tools.common.making import snake_case, unique
from surestep_tools.common.text import short
from surestep_tools.tables.columns import Typed, Untyped
from surestep_tools.tables.files import MOST_TABLES, Raw, files_at, quoted, tables_in
from surestep_tools.tables.notes import examples
from surestep_tools.tables.totals import remove_totals

Source = Path | Mapping[str, DataFrame]
_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "4GB",
    "temp_directory": "",
}
ALL_SHOWN = 8
"""A column with no more values than this is described by all of them."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """One of "number", "date" or "text"."""
    samples: Sequence[Any]
    """The commonest texts, or else the least and the greatest value."""
    is_key: bool
    """No two rows have the same value."""
    is_percent: bool = False
    """Its cells have a % sign, so 5 is 5%."""
    note: str = ""
    is_ascii: bool = False

    def folded(self, sql: str) -> str:
        """The SQL for its text without case or accents. Taking those off is slow."""
        return f"lower({sql})" if self.is_ascii else f"lower(strip_accents({sql}))"


@dataclass
class Table:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    links: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was left out or guessed."""


def plain_name(text: str, otherwise: str) -> str:
    name = snake_case(text) or otherwise
    return f"{otherwise}_{name}" if name[0].isdigit() else name


@cache
def reserved_words() -> frozenset[str]:
    listing = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'"
    with duckdb.connect() as db:
        return frozenset(name for (name,) in db.execute(listing).fetchall())


def _files(source: Source) -> list[Path]:
    return files_at(source) if isinstance(source, Path) else []


def stamps(source: Source) -> list[tuple[Path, int, int]]:
    paths = [each for path in _files(source) for each in (path, Path(f"{path}-wal"))]
    found = ((path, path.stat()) for path in paths if path.exists())
    return [(path, status.st_size, status.st_mtime_ns) for path, status in found if status.st_size]


class Engine:
    def __init__(self, source: Source, seconds: float, *, day_first: bool | None) -> None:
        self.stamps, self._seconds, self._day_first = stamps(source), seconds, day_first
        self.tables: dict[str, Table] = {}
        self._db = duckdb.connect(config=dict(_SETTINGS))  # type: ignore[arg-type]
        with suppress(duckdb.InvalidInputException):  # Jupyter without ipywidgets has no bar.
            self._db.execute("SET enable_progress_bar = false")
        with suppress(duckdb.CatalogException):  # A key can be a number here and text there.
            self._db.execute("SET GLOBAL old_implicit_casting = true")
        for name, frame in () if isinstance(source, Path) else source.items():
            self._take(name, frame)
        for path in _files(source):
            try:
                self._load(path)
            except ToolError as error:
                if path == source:
                    raise
                warn(f"{error} It is left out.")
        if not self.tables:
            where = f"at {source}" if isinstance(source, Path) else "among those given"
            raise ToolError(
                f"there is no table with rows {where}. Give CSV, Excel, SQLite or Parquet."
            )
        self._db.execute("CREATE MACRO julianday(day) AS julian(day::TIMESTAMP)")  # SQLite's.
        self._db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def _take(self, name: str, frame: DataFrame) -> None:
        """An index that is more than the rows' numbers is a column."""
        is_data = any(frame.index.names) or frame.index.dtype.kind != "i"
        if frame.empty:
            return
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "frame.parquet")
            try:
                self._db.from_df(frame.reset_index(drop=not is_data)).write_parquet(str(file))
                self._add(Raw(str(name), file))
            except (duckdb.Error, ValueError) as error:
                raise ToolError(f"cannot read the DataFrame {name}: {short(error, 160)}") from None

    def _load(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for raw in tables_in(path, Path(scratch)):
                if len(self.tables) >= MOST_TABLES:
                    raise ToolError(f"{path} makes it over {MOST_TABLES} tables. Give fewer.")
                try:
                    self._add(raw)
                except duckdb.Error as error:
                    raise ToolError(f"cannot read {path}: {short(error, 160)}. Check it.") from None

    def _selected(self, raw: Raw, notes: list[str]) -> dict[str, Typed]:
        """Load it as the table `_raw`, and give the way to read each column from there."""
        db, make = self._db, "CREATE OR REPLACE TEMP TABLE _raw AS FROM"
        chosen: dict[str, Typed] = {}
        # DuckDB reads a path as a pattern.
        file = re.sub(r"[*?\[]", r"[\g<0>]", str(raw.file))
        if not raw.headings:
            db.execute(f"{make} read_parquet(?)", [file])
            for name, kind, *_ in db.execute("DESCRIBE _raw").fetchall():
                if kind != "BLOB":
                    chosen[unique(plain_name(name, "column"), chosen)] = Typed(quoted(name))
            return chosen
        kinds = {f"c{at}": "VARCHAR" for at in range(len(raw.headings))}
        form = "header = false, auto_detect = false, delim = ',', quote = '\"', escape = '\"'"
        # Without new_line, a line break in a cell is taken for the file's own kind.
        db.execute(rf"{make} read_csv(?, columns = {kinds}, {form}, new_line = '\r\n')", [file])
        untyped = [
            Untyped(db, column, raw.style, is_text=heading in raw.texts)
            for column, heading in zip(kinds, raw.headings, strict=True)
        ]
        if raw.is_sheet:
            notes += remove_totals(db, untyped)
        empty = []
        for heading, column in zip(raw.headings, untyped, strict=True):
            name = unique(plain_name(heading, "column"), chosen)
            if typed := column.typed(name, day_first=self._day_first):
                chosen[name] = typed
                notes += filter(None, [typed.note])
            elif heading and raw.is_sheet:
                empty.append(heading)
        if empty:
            fix = " If they hold formulas, open the file and save it." * (raw.style == "exact")
            notes.append(f"Columns with no values: {examples(empty)}.{fix}")
        return chosen

    def _add(self, raw: Raw) -> None:
        table = Table(unique(plain_name(raw.name, "table"), self.tables), notes=[*raw.notes])
        if not (chosen := self._selected(raw, table.notes)):
            return
        listed = ", ".join(f"{typed.sql} AS {quoted(name)}" for name, typed in chosen.items())
        self._db.execute(f"CREATE TABLE {quoted(table.name)} AS SELECT {listed} FROM _raw")  # noqa: S608
        self._db.execute("DROP TABLE _raw")
        for name, kind, *_ in self._db.execute(f"DESCRIBE {quoted(table.name)}").fetchall():
            column, typed = self._described(table.name, name, kind), chosen[name]
            table.columns[name] = replace(column, is_percent=typed.is_percent, note=typed.note)
        first = next(iter(table.columns.values()))
        if raw.is_sheet and first.kind == "text" and not first.is_key:
            blank = f"SELECT count(*) FROM {quoted(table.name)} WHERE {quoted(first.name)} ISNULL"  # noqa: S608
            if count := self._db.execute(blank).fetchall()[0][0]:
                table.notes.append(
                    f"Rows with no {first.name}, which no filter on it finds: {count}."
                )
        for note in table.notes:
            warn(f"{table.name}: {note}")
        for own, (other, key) in raw.links.items():
            target = plain_name(other, "table"), key and plain_name(key, "column")
            table.links[plain_name(own, "column")] = target
        self.tables[table.name] = table

    def _described(self, table: str, name: str, sql_type: str) -> Column:
        is_number = re.fullmatch(r"U?\w*INT(EGER)?|DOUBLE|FLOAT|DECIMAL\(.*\)", sql_type)
        is_date = re.fullmatch(r"DATE|TIMESTAMP[\w ]*", sql_type)
        column, rows = quoted(name), quoted(table)
        if not is_number and sql_type != (wanted := "TIMESTAMP" if is_date else "VARCHAR"):
            self._db.execute(f"ALTER TABLE {rows} ALTER {column} TYPE {wanted}")
        facts = f"count(DISTINCT {column}) = count(*), min({column}), max({column})"
        [(is_key, *samples)] = self._db.execute(f"SELECT {facts} FROM {rows}").fetchall()  # noqa: S608
        if not (is_number or is_date):
            common = f"WHERE {column} NOTNULL GROUP BY 1 ORDER BY count(*) DESC, 1"
            common += f" LIMIT {ALL_SHOWN + 1}"
            found = self._db.execute(f"SELECT {column} FROM {rows} {common}").fetchall()  # noqa: S608
            samples = [value for (value,) in found]
            plain = f"SELECT bool_and(strlen({column}) = length({column})) FROM {rows}"  # noqa: S608
            is_ascii = bool(self._db.execute(plain).fetchall()[0][0])
            return Column(name, "text", samples, is_key, is_ascii=is_ascii)
        return Column(name, "number" if is_number else "date", samples, is_key)

    def ask(self, sql: str, values: Sequence[Any] = (), most: int = 1) -> list[dict[str, Any]]:
        """Up to `most` rows of one query that only reads."""
        with self._running(sql, values) as cursor:
            rows, names = cursor.fetchmany(most), list[str]()
            for described in cursor.description or ():
                names.append(unique(described[0], names))
            return [dict(zip(names, row, strict=True)) for row in rows]

    def frame(self, sql: str, values: Sequence[Any] = ()) -> DataFrame:
        with self._running(sql, values) as cursor:
            return cursor.df()

    @contextmanager
    def _running(self, sql: str, values: Sequence[Any]) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._db.cursor() as cursor:
            timer = threading.Timer(self._seconds, cursor.interrupt)
            timer.daemon = True
            try:
                kinds = [statement.type for statement in cursor.extract_statements(sql)]
                if kinds != [duckdb.StatementType.SELECT]:
                    raise ToolError("the tables can only be read. Give one SELECT statement.")
                if "getvariable" in sql:
                    cursor.execute("SET VARIABLE today = ?", [today()])
                timer.start()
                yield cursor.execute(sql, values)
            except duckdb.InterruptException:
                raise ToolError(
                    f"the query took over {self._seconds:g} s. Make it simpler."
                ) from None
            except duckdb.PermissionException:
                raise ToolError("only the tables can be read, and no file or address.") from None
            except duckdb.Error as error:
                raise ToolError(short(str(error).partition("\nLINE")[0], 350)) from None
            finally:
                timer.cancel()
