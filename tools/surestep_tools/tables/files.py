"""Finding the tables in files, each as a file that DuckDB reads."""

import csv
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surestep_tools.common.errors import ToolError
from surestep_tools.common.layout import delimiter_of, rows_of
from surestep_tools.common.sheets import WORKBOOKS, sheets
from surestep_tools.common.text import read_text, short
from surestep_tools.tables.regions import Region, regions

LARGEST = 2**30
MOST_TABLES = 200
_TEXT = (".csv", ".tsv", ".tab")
_DATABASES = (".db", ".sqlite", ".sqlite3", ".db3")
KINDS = (*_TEXT, *WORKBOOKS, *_DATABASES, ".parquet")


@dataclass(frozen=True)
class Raw:
    """A table before its columns have types, unless it is Parquet."""

    name: str
    file: Path
    headings: Sequence[str] = ()
    style: str = ""
    """It is "comma" if decimal commas are likely, and "exact" if a program wrote the numbers."""
    links: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """The table and column that a column is declared to refer to."""
    texts: frozenset[str] = frozenset()
    """The columns that are declared as text."""
    notes: Sequence[str] = ()
    is_sheet: bool = False
    """A person laid it out, so some of its rows may be totals."""


def files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise ToolError(f"there is no file or folder at {path}. Check the path.")
    if not path.is_dir():
        return [path]
    hidden = (".", "~$", "__MACOSX")
    found = (p for p in sorted(path.rglob("*")) if p.suffix.lower() in KINDS and p.is_file())
    return [p for p in found if not any(n.startswith(hidden) for n in p.relative_to(path).parts)]


def _written(rows: Iterable[Sequence[Any]], scratch: Path) -> Path:
    file = scratch / f"{len(list(scratch.iterdir()))}.csv"
    with file.open("w", encoding="utf-8", errors="replace", newline="") as out:
        csv.writer(out).writerows(rows)
    return file


def _sheet(name: str, rows: Iterable[list[str]], style: str, scratch: Path) -> Iterator[Raw]:
    found: list[tuple[Region, Path]] = []
    for region in regions(name, rows, is_grid=style == "exact"):
        if len(found) >= MOST_TABLES:
            raise ToolError(f"{name} holds over {MOST_TABLES} tables. Give fewer.")
        found.append((region, _written(region.body(), scratch)))
    for number, (region, file) in enumerate(found, 1):
        own, notes = name, region.notes
        if len(found) > 1:
            own = f"{name} {short(region.title, 30) or f'table {number}'}"
            notes = [f"This is one of the {len(found)} tables in {name}.", *notes]
        yield Raw(own, file, region.headings, style, notes=notes, is_sheet=True)


def _database(path: Path, scratch: Path) -> Iterator[Raw]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.text_factory = lambda data: data.decode(errors="replace")
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        for (name,) in db.execute(f"{listing} AND name NOT LIKE 'sqlite_%'").fetchall():
            columns = db.execute("SELECT name, upper(type) FROM pragma_table_info(?)", (name,))
            kept = {column: kind for column, kind in columns if kind != "BLOB"}
            keys = 'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)'
            links = {own: (table, to) for own, table, to in db.execute(keys, (name,))}
            if kept:
                rows = db.execute(f"SELECT {', '.join(map(quoted, kept))} FROM {quoted(name)}")  # noqa: S608
                texts = frozenset(c for c, kind in kept.items() if re.search("CHAR|TEXT", kind))
                yield Raw(name, _written(rows, scratch), list(kept), "exact", links, texts)


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def tables_in(path: Path, scratch: Path) -> Iterator[Raw]:
    kind = path.suffix.lower()
    try:
        if path.stat().st_size > LARGEST:
            raise ToolError(f"{path} is over 1 GB. Split it, or keep only the rows that you need.")
        with path.open("rb") as file:
            is_database = file.read(15) == b"SQLite format 3"
        if is_database or kind in _DATABASES:
            yield from _database(path, scratch)
        elif kind == ".parquet":
            yield Raw(path.stem, path)
        elif kind in WORKBOOKS:
            found = list(sheets(path))
            for name, rows in found:
                yield from _sheet(name if len(found) > 1 else path.stem, rows, "exact", scratch)
        else:
            mark = delimiter_of(text := read_text(path, LARGEST))
            text = re.sub(r'(?i)\A"?sep=.*\n', "", text)
            yield from _sheet(path.stem, rows_of(text, mark), "comma" * (mark == ";"), scratch)
    except (OSError, sqlite3.Error, csv.Error) as error:
        raise ToolError(f"cannot read {path}: {short(error, 160)}. Check the file.") from None
