"""What a model is shown to write a query: the tables, and what code has found in the question."""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from surestep_tools.common.asking import Exchanges
from surestep_tools.common.text import short
from surestep_tools.tables.doubts import Question
from surestep_tools.tables.engine import ALL_SHOWN, reserved_words
from surestep_tools.tables.joins import Field, Joined
from surestep_tools.tables.mentions import tokens
from surestep_tools.tables.statements import Tables

_ROOM = 6000  # In characters, for the tables.


@cache
def fixed_part() -> tuple[str, Exchanges]:
    words = tomllib.loads(files(__package__).joinpath("prompt.toml").read_text("utf-8"))
    return words["task"], [(each["question"], each["sql"]) for each in words["examples"]]


def _name(name: str) -> str:
    return f'"{name}"' if name in reserved_words() else name


def _text(value: object) -> str:
    return "'{}'".format(short(value, 60).replace("'", "''"))


def _column(table: Joined, name: str, field: Field) -> str:
    column, link = field.column, table.links.get(name)
    if field.term:
        return f"{_name(name)} BOOLEAN, -- true if {short(field.term, 200)}"
    line = f"{_name(name)} {column.kind.upper()}"
    line += f" REFERENCES {_name(link[0])}({_name(link[1])})," if link else ","
    if column.is_percent:
        return f"{line} -- in percent"
    if column.kind != "text" or link or not column.samples:
        return line
    if len(column.samples) <= ALL_SHOWN and not column.is_key:
        return f"{line} -- one of {', '.join(map(_text, sorted(column.samples)))}"
    return f"{line} -- such as {_text(column.samples[0])}"


def _table(table: Joined) -> str:
    own = [_column(table, name, field) for name, field in table.fields.items() if field.is_own]
    return "\n  ".join([f"CREATE TABLE {_name(table.name)} (", *own]).removesuffix(",") + "\n);"


def schema(tables: Tables, about: str, question: Question) -> str:
    """Of very many tables, those that have most to do with the question."""
    asked = set(tokens(f"{question.text} {question.before}"))

    def relevance(table: Joined) -> int:
        named = sum(value.table == table.name for value in question.values)
        named += len(asked & set(tokens(table.name)))
        return named * 3 + len(asked & set(tokens(" ".join(table.fields))))

    room, shown = _ROOM, dict[str, str]()
    for table in sorted(tables.values(), key=relevance, reverse=True):
        for name in (table.name, *(other for other, _ in table.links.values())):
            if name not in shown and (len(text := _table(tables[name])) <= room or not shown):
                shown[name], room = text, room - len(text)
    heading = [f"-- {short(about, 600)}"] * bool(about)
    return "\n".join([*heading, *(shown[name] for name in tables if name in shown)])


def _hints(question: Question) -> Iterator[str]:
    # Told of two places for one value, a model would filter by both.
    for text in dict.fromkeys(value.value for value in question.values):
        places = [value for value in question.values if value.value == text]
        own = [f"{each.table}.{each.column}" for each in places if each.table == places[0].table]
        yield f"{' or '.join(own)} has {_text(text)}."
    for period in question.periods:
        if period.first == period.last:
            yield f"\"{period.said}\" is '{period.first}'."
        else:
            yield f"\"{period.said}\" is BETWEEN '{period.first}' AND '{period.last}'."


def request(question: Question) -> str:
    part = [f"For now, only this is needed: {question.part}"] * bool(question.part)
    return "\n".join([f"Question: {question.text}", *part, *_hints(question)])
