"""A table with the columns of the tables that its rows refer to, so that nobody writes a join."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from surestep_tools.common.making import unique
from surestep_tools.tables.engine import Column, Engine, Table
from surestep_tools.tables.files import quoted

_MOSTLY_FOUND = 0.5
_FURTHEST = 2
_ANY_TABLE_S = ("id", "name", "no", "nr", "number", "row", "index", "column", "序号", "编号")


@dataclass(frozen=True)
class Field:
    column: Column
    sql: str
    is_own: bool
    via: tuple[str, str] = ("", "")
    """If it is borrowed: the table that has it, and the column that leads there."""
    term: str = ""
    """The condition that it stands for, if it is someone's word for one."""


@dataclass(frozen=True)
class Joined:
    name: str
    rows: str
    """What follows FROM."""
    fields: dict[str, Field]
    notes: list[str]
    """Its own, and those of the tables that it takes columns from."""
    links: dict[str, tuple[str, str]]
    """The table and the key that each of its own columns refers to."""


def _singular(name: str) -> str:
    return name[:-3] + "y" if name.endswith("ies") else name.removesuffix("s")


def _guesses(table: Table, column: Column, other: Table) -> Iterator[str]:
    """The columns of the other table that this one may refer to."""
    name, thing = column.name, _singular(other.name)
    if (declared := table.links.get(name)) and declared[0] == other.name:
        yield declared[1] or next(iter(other.columns))
    if name in (
        thing,
        *(f"{start}_{end}" for start in (thing, other.name) for end in ("id", "code")),
    ):
        yield from ("id", "code", name, f"{thing}_id", "name")
    if name == next(iter(other.columns)) and name not in _ANY_TABLE_S and column.kind != "date":
        yield name


def _by_content(column: Column, other: Table) -> Iterator[str]:
    """People call it what they like, but few columns hold another table's names by chance."""
    first, *rest = other.columns.values()
    is_a_code = first.kind == "number" or bool(re.search(r"\d", "".join(map(str, first.samples))))
    if column.kind == "text" and len(column.samples) > 2 and not column.is_key:
        yield from (own.name for own in (first, *rest[:is_a_code]) if own.kind == "text")


def _links(engine: Engine, table: Table) -> Iterator[tuple[Column, Table, str]]:
    """Only a key is joined on, so that no row is ever counted twice."""
    for column in table.columns.values():
        others = [other for other in engine.tables.values() if other is not table]
        named = [(o, k) for o in others for k in _guesses(table, column, o)]
        for other, key in (*named, *((o, k) for o in others for k in _by_content(column, o))):
            if key not in other.columns or not other.columns[key].is_key:
                continue
            keys = f"SELECT {quoted(key)}::VARCHAR FROM {quoted(other.name)}"  # noqa: S608
            found = f"avg(({quoted(column.name)}::VARCHAR IN ({keys}))::INT)"
            [row] = engine.ask(f"SELECT {found} AS found FROM {quoted(table.name)}")  # noqa: S608
            if (row["found"] or 0) >= _MOSTLY_FOUND:
                yield column, other, key
                break


def joined(engine: Engine, table: Table) -> Joined:
    fields = {n: Field(c, f"t0.{quoted(n)}", True) for n, c in table.columns.items()}
    parts, waiting = [f"{quoted(table.name)} t0"], [(table, "t0", [table.name])]
    links: dict[str, tuple[str, str]] = {}
    for near, alias, path in waiting:
        found = list(_links(engine, near)) if len(path) <= _FURTHEST else []
        for column, other, key in found:
            if other.name in path:
                continue
            links |= {column.name: (other.name, key)} if near is table else {}
            far, same = f"t{len(parts)}", column.kind == other.columns[key].kind
            sides = (f"{alias}.{quoted(column.name)}", f"{far}.{quoted(key)}")
            match = " = ".join(side + "::VARCHAR" * (not same) for side in sides)
            parts.append(f"LEFT JOIN {quoted(other.name)} {far} ON {match}")
            waiting.append((other, far, [*path, other.name]))
            thing = (
                column.name.removesuffix("_id")
                if column.name.endswith("_id")
                else _singular(other.name)
            )
            # With an opener and a closer, a bare "team" would be a guess.
            is_one_of_two = sum(each[1] is other for each in found) > 1
            is_unnamed = is_one_of_two and key not in _guesses(near, column, other)
            via = other.name, column.name
            for name, added in other.columns.items():
                if name != key:
                    own = thing if name == "name" and thing not in fields else name
                    own = f"{thing}_{name}" if own in fields or own == "name" else own
                    own = f"{column.name}_{name}" if is_unnamed else own
                    fields[unique(own, fields)] = Field(added, f"{far}.{quoted(name)}", False, via)
    borrowed = [f"{other.name}: {note}" for other, *_ in waiting[1:] for note in other.notes]
    notes = [*table.notes, *dict.fromkeys(borrowed)]
    return Joined(table.name, " ".join(parts), fields, notes, links)
