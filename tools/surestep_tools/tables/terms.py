"""People's own words for conditions, such as "lapsed", each as a column of yes and no."""

from collections.abc import Mapping
from dataclasses import replace

from surestep_tools.common.errors import ToolError
from surestep_tools.tables.engine import Column, Engine, plain_name
from surestep_tools.tables.files import quoted
from surestep_tools.tables.joins import Field, Joined


def _with_term(engine: Engine, table: Joined, name: str, condition: str) -> Joined:
    """It raises if the condition does not fit this table."""
    if name in table.fields:
        raise ToolError(f"{table.name} has a column of that name.")
    listed = [f"{field.sql} AS {quoted(own)}" for own, field in table.fields.items()]
    listed += ["getvariable('today') AS today"] * ("today" not in table.fields)
    flat = f"(SELECT t0.rowid AS rowid, {', '.join(listed)} FROM {table.rows})"  # noqa: S608
    if engine.ask(f"DESCRIBE SELECT ({condition}\n) FROM {flat}")[0]["column_type"] != "BOOLEAN":  # noqa: S608
        raise ToolError("it is not true or false.")
    test = f"CASE WHEN ({condition}\n) THEN 'yes' ELSE 'no' END AS {quoted(name)}"
    rows = f"(SELECT *, {test} FROM {flat}) t0"  # noqa: S608
    engine.ask(f"SELECT max({quoted(name)}) FROM {rows}")  # noqa: S608
    fields = {own: replace(field, sql=f"t0.{quoted(own)}") for own, field in table.fields.items()}
    column = Column(name, "text", ["yes", "no"], is_key=False, note=f"{name} means {condition}.")
    added = Field(column, f"t0.{quoted(name)}", is_own=True, term=condition)
    return replace(table, rows=rows, fields=fields | {name: added})


def with_terms(
    engine: Engine, tables: Mapping[str, Joined], terms: Mapping[str, str]
) -> dict[str, Joined]:
    """A term goes to each table that has the columns of its condition."""
    found = dict(tables)
    for word, condition in terms.items():
        errors = []
        for table in list(found.values()):
            try:
                found[table.name] = _with_term(engine, table, plain_name(word, "term"), condition)
            except ToolError as error:
                errors.append(f"In {table.name}: {error}")
        if len(errors) == len(found):
            raise ToolError(
                f'the term "{word}" fits no table. {" ".join(errors[:3])}\n'
                "Write it as a condition in SQL, such as: renewal_date < today"
            )
    return found
