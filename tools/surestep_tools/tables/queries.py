"""A table's own tool: a sum, a count or a list of its rows, with no SQL to write."""

from collections.abc import Mapping
from typing import Any

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short
from surestep_tools.tables.engine import Engine
from surestep_tools.tables.filters import condition, shown
from surestep_tools.tables.joins import Field, Joined

_SUMS = {"total": "sum", "average": "avg", "highest": "max", "lowest": "min"}
_OPTIONS = ("get", "of", "by", "top")
_PERIODS = {"month": "%Y-%m", "year": "%Y", "day": "%Y-%m-%d"}
_ALL_SHOWN = 8


def _filter_name(name: str) -> str:
    return f"{name}_is" if name in (*_OPTIONS, "self") else name


def _is_id(name: str) -> bool:
    return name == "id" or name.endswith(("_id", "_no"))


def _measures(table: Joined) -> list[str]:
    return [n for n, f in table.fields.items() if f.column.kind == "number" and not _is_id(n)]


def _groups(table: Joined) -> dict[str, str]:
    found = {n: f.sql for n, f in table.fields.items() if f.column.kind != "date"}
    found = {
        n: sql for n, sql in found.items() if not (_is_id(n) and table.fields[n].column.is_key)
    }
    dates = [field.sql for field in table.fields.values() if field.column.kind == "date"]
    periods = {
        name: f"strftime({sql}, '{form}')" for sql in dates[:1] for name, form in _PERIODS.items()
    }
    return found | {name: sql for name, sql in periods.items() if name not in found}


def _samples(field: Field) -> str:
    values = [short(str(shown(value)), 30) for value in field.column.samples]
    if field.column.kind != "text":
        return " to ".join(values)
    return ", ".join(values if len(values) <= _ALL_SHOWN else [*values[:2], "…"])


def schema_of(table: Joined) -> dict[str, Any]:
    measures = _measures(table)
    ways = ["count", *(_SUMS if measures else ()), "list"]
    fields: dict[str, Any] = {"get": {"type": "string", "enum": ways}}
    fields |= {"of": {"type": "string", "enum": measures}} if measures else {}
    fields["by"] = {"type": "string", "enum": list(_groups(table))}
    fields["top"] = {"type": "integer", "minimum": 1}
    for name, field in table.fields.items():
        fields[_filter_name(name)] = {"type": "string", "description": _samples(field)}
    return {"type": "object", "properties": fields, "required": ["get"]}


def description_of(table: Joined) -> str:
    return (
        f"Count, add up or list the {table.name.replace('_', ' ')}. by groups the rows, and top "
        'keeps the first few. The rest are filters, such as ">5" for a number or "May" for a date.'
    )


def _page(rows: list[dict[str, Any]], most: int) -> dict[str, Any]:
    kept = [{k: shown(v) for k, v in row.items() if k != "_all"} for row in rows[:most]]
    left = rows[0]["_all"] - len(kept)
    return {"rows": kept} | ({"rows not shown": left} if left > 0 else {})


def query(engine: Engine, table: Joined, most: int, args: Mapping[str, Any]) -> dict[str, Any]:
    get, of, by, top = map(args.get, _OPTIONS)
    given = {name: args.get(_filter_name(name)) for name in table.fields}
    filters = {
        n: condition(engine, table, n, str(v)) for n, v in given.items() if v not in (None, "")
    }
    rows = f"FROM {table.rows} WHERE {' AND '.join(c.sql for c in filters.values()) or 'true'}"
    values = [value for each in filters.values() for value in each.values]
    said = {name: each.meaning for name, each in filters.items()}
    if not engine.ask(f"SELECT count(*) AS n {rows}", values)[0]["n"]:
        asked = " and ".join(f"{name} {meaning}" for name, meaning in said.items())
        held = "; ".join(f"{name} has {_samples(table.fields[name])}" for name in said)
        raise ToolError(f"no row has {asked}. Apart, {held}.")
    if get in _SUMS and not of:
        if len(measures := _measures(table)) > 1:
            raise ToolError(f"say what to take the {get} of: {', '.join(measures)}.")
        of = measures[0]
    limit, order = min(top or most, most), "ASC" if get == "lowest" else "DESC"
    measure = table.fields[of].sql if of else "NULL"
    if (get == "list" and not by) or (get in ("highest", "lowest") and not by):
        listed = ", ".join(f'{field.sql} AS "{name}"' for name, field in table.fields.items())
        rank = f"{measure} {order} NULLS LAST, " * bool(of)
        if get != "list":
            rows += f" QUALIFY rank() OVER (ORDER BY {rank.rstrip(', ')}) <= {top or 1}"
        count = "count(*) OVER ()" if get == "list" and not top else "0"
        found = engine.ask(
            f"SELECT {listed}, {count} AS _all {rows} ORDER BY {rank}t0.rowid", values, limit
        )
        return said | _page(found, limit)
    # Asked for the highest by a group, people mean the group with the highest total.
    way = "total" if by and get in ("highest", "lowest", "list") and of else get
    label, sql = (
        (f"{way} {of}", f"{_SUMS[way]}({measure})") if way in _SUMS else ("count", "count(*)")
    )
    if not by:
        return said | {label: shown(engine.ask(f"SELECT {sql} AS n {rows}", values)[0]["n"])}
    chosen = f'{_groups(table)[by]} AS "{by}", {sql} AS "{label}", count(*) OVER () AS _all'
    sort = "1" if by in _PERIODS and not top and way == get else f"2 {order} NULLS LAST, 1"
    page = _page(
        engine.ask(f"SELECT {chosen} {rows} GROUP BY 1 ORDER BY {sort}", values, limit), limit
    )
    return said | ({"rows": page["rows"]} if top and top <= most else page)
