"""A table's own tool: a sum, a count or a list of its rows, with no SQL to write."""

from collections.abc import Mapping
from typing import Any

from surestep_tools.common.asking import word
from surestep_tools.common.errors import ToolError
from surestep_tools.common.results import NO_ROW, TableResult
from surestep_tools.common.text import short
from surestep_tools.tables.engine import ALL_SHOWN, Engine
from surestep_tools.tables.filters import Condition, condition, shown
from surestep_tools.tables.joins import Field, Joined
from surestep_tools.tables.working import sentence

_SUMS = ("total", "average", "highest", "lowest")
_OPTIONS = ("get", "of", "by", "top")
_PERIODS = {"month": "%Y-%m", "year": "%Y", "day": "%Y-%m-%d"}
_AVERAGE = (  # To two decimals or five digits, whichever is finer.
    "CASE WHEN abs(avg({0})) < 100 THEN printf('%.5g', avg({0}))::DOUBLE "
    "ELSE round(avg({0}), 2) END"
)
_ANYTHING = ("all", "any", "*", "null", "none")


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
    return ", ".join(values if len(values) <= ALL_SHOWN else [*values[:2], "…"])


def _hint(field: Field) -> str:
    """Shown whole dates, a small model writes a month as its first day."""
    if field.column.kind != "date":
        return _samples(field)
    return f'a month such as "YYYY-MM", or a day, in {_years(field)}'


def _years(field: Field) -> str:
    return " to ".join(dict.fromkeys(str(day.year) for day in field.column.samples))


def schema_of(table: Joined) -> dict[str, Any]:
    measures = _measures(table)
    ways = ["count", *(_SUMS if measures else ()), "list"]
    fields: dict[str, Any] = {"get": {"type": "string", "enum": ways}}
    fields |= {"of": {"type": "string", "enum": measures}} if measures else {}
    fields["by"] = {"type": "string", "enum": list(_groups(table))}
    fields["top"] = {"type": "integer", "minimum": 1}
    for name, field in table.fields.items():
        fields[_filter_name(name)] = {"type": "string", "description": _hint(field)}
    return {"type": "object", "properties": fields, "required": ["get"]}


def description_of(table: Joined) -> str:
    # What a term means, and why a column that stayed text cannot be asked for as a number.
    doubts = [field.column.note for field in table.fields.values() if field.column.kind == "text"]
    about = (
        f"Count, add up or list the {table.name.replace('_', ' ')}. by groups the rows, and top "
        'keeps the first few. The rest are filters, such as ">5" for a number.'
    )
    return " ".join([about, *filter(None, doubts)])


def _page(rows: list[dict[str, Any]], most: int) -> dict[str, Any]:
    kept = [{k: shown(v) for k, v in row.items() if k != "_all"} for row in rows[:most]]
    left = rows[0]["_all"] - len(kept)
    return {"rows": kept} | ({"rows not shown": left} if left > 0 else {})


def _is_filter(field: Field, value: Any) -> bool:
    """A small model fills in the filters that it does not want, too."""
    return value not in (None, "") and (
        str(value).lower() not in _ANYTHING or value in field.column.samples
    )


class _Rows:
    """Those of a table that pass some filters."""

    def __init__(self, engine: Engine, table: Joined, filters: Mapping[str, Condition]) -> None:
        self._engine, self._table, self._filters = engine, table, filters
        tests = " AND ".join(each.sql for each in filters.values()) or "true"
        self._from = f"FROM {table.rows} WHERE {tests}"
        self._values = [value for each in filters.values() for value in each.values]

    def ask(self, columns: str, rest: str = "", most: int = 1) -> list[dict[str, Any]]:
        return self._engine.ask(f"SELECT {columns} {self._from} {rest}", self._values, most)

    def result(
        self, shown: Mapping[str, Any], columns: str, rest: str, working: str
    ) -> TableResult:
        sql = f"SELECT {columns} {self._from} {rest}"
        return TableResult(shown, lambda: self._engine.frame(sql, self._values), working)

    def count(self) -> int:
        return int(self.ask("count(*) AS n")[0]["n"])

    def why_none(self) -> str:
        """Which filter leaves no row, so that it is not taken for a fact about the others."""
        told, fields = [], self._table.fields
        for name in self._filters:
            others = {other: each for other, each in self._filters.items() if other != name}
            if count := _Rows(self._engine, self._table, others).count():
                held = _samples(fields[name])
                told.append(f"Without the filter on {name}, {count} match; {name} has {held}.")
        asked = " and ".join(f"{name} {each.meaning}" for name, each in self._filters.items())
        return f"{NO_ROW} {asked}. {' '.join(told) or 'More than one of these filters is why.'}"


def query(engine: Engine, table: Joined, most: int, args: Mapping[str, Any]) -> TableResult:
    get, of, by, top = map(args.get, _OPTIONS)
    given = {name: args.get(_filter_name(name)) for name in table.fields}
    filters = {
        name: condition(engine, table, name, str(value))
        for name, value in given.items()
        if _is_filter(table.fields[name], value)
    }
    rows, said = _Rows(engine, table, filters), {n: each.meaning for n, each in filters.items()}
    if not rows.count():
        raise ToolError(rows.why_none())
    measures = [of] if of else _measures(table)
    if get == "list" and by:
        raise ToolError('get="list" has no groups. Leave out by, or get a count or a total.')
    if len(measures) > 1 and (get in ("highest", "lowest") or (top and by and get in _SUMS)):
        raise ToolError(f"give of, the column to rank by: {', '.join(measures)}.")
    working = _working(table, args, measures, said)
    limit, order = min(top or most, most), "ASC" if get == "lowest" else "DESC"
    first = f" LIMIT {int(top)}" if top else ""
    if not by and get in ("list", "highest", "lowest"):
        listed = ", ".join(f'{field.sql} AS "{name}"' for name, field in table.fields.items())
        rank = f"{table.fields[measures[0]].sql} {order} NULLS LAST" if of or get != "list" else ""
        best = f"QUALIFY rank() OVER (ORDER BY {rank}) <= {top or 1}" if get != "list" else ""
        count = "count(*) OVER ()" if get == "list" and not top else "0"
        rest = f"{best} ORDER BY {', '.join(filter(None, [rank, 't0.rowid']))}{first}"
        page = _page(rows.ask(f"{listed}, {count} AS _all", rest, limit), limit)
        return rows.result(said | page, listed, rest, working)
    figures = _figures(table, get, of, measures)
    whole = {label: shown(value) for label, value in rows.ask(figures)[0].items()}
    if of or get in _SUMS:
        blanks = (f'count(*) - count({table.fields[name].sql}) AS "{name}"' for name in measures)
        missing = rows.ask(", ".join(blanks))[0]
        said |= {f"rows with no {name}": count for name, count in missing.items() if count}
    if not by:
        return rows.result(said | whole, figures, "", working)
    if get in ("count", "total", "average"):
        # A small model groups when it was not asked to, and cannot add the groups up.
        said |= {f"{label} of all": value for label, value in whole.items()}
    in_time = by in _PERIODS and not top and get not in ("highest", "lowest")
    rest = f"GROUP BY 1 ORDER BY {'1' if in_time else f'2 {order} NULLS LAST, 1'}{first}"
    chosen = f'{_groups(table)[by]} AS "{by}", {figures}'
    page = _page(rows.ask(f"{chosen}, count(*) OVER () AS _all", rest, limit), limit)
    kept = {"rows": page["rows"]} if top and top <= most else page
    return rows.result(said | kept, chosen, rest, working)


def _working(
    table: Joined, args: Mapping[str, Any], measures: list[str], said: Mapping[str, Any]
) -> str:
    get, _, by, top = map(args.get, _OPTIONS)
    names = ", ".join(measures).replace("_", " ")
    what = {"count": f"{word('count of')} {word('rows')}", "list": word("rows")}.get(str(get))
    way = "total" if by and get in ("highest", "lowest") else str(get)
    tests = (f"{n.replace('_', ' ')} {'= ' * (str(m)[0] not in '<>!')}{m}" for n, m in said.items())
    return sentence(
        what or f"{word(way)} {names}",
        table.name,
        f" {word('and')} ".join(tests),
        (by or "").replace("_", " "),
        f"{word('first')} {top}" if top else "",
    )


def _figures(table: Joined, get: Any, of: str | None, measures: list[str]) -> str:
    """The SQL for what is worked out over the rows, with the figure to rank by first."""
    # Asked for the highest by a group, people mean the group with the highest total.
    way, sql = ("average", _AVERAGE) if get == "average" else ("total", "sum({0})")
    sums = [f'{sql.format(table.fields[name].sql)} AS "{way} {name}"' for name in measures]
    if get == "count":
        # "How many litres" is a total, though it sounds like a count.
        return ", ".join(['count(*) AS "count"', *(sums if of else ())])
    return ", ".join(sums)
