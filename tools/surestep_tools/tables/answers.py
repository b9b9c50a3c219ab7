"""Running a statement: its rows with their working, or the filter that leaves none."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp

from surestep_tools.common.asking import word
from surestep_tools.common.making import unique
from surestep_tools.common.results import TableResult
from surestep_tools.common.text import short
from surestep_tools.tables.engine import Engine
from surestep_tools.tables.filters import nearest, shown
from surestep_tools.tables.statements import Statement
from surestep_tools.tables.working import in_words


def _rounded(value: Any) -> Any:
    """A quotient, to two decimals or five digits, whichever is finer."""
    if not isinstance(value := shown(value), float) or len(f"{value:.14g}") < 14:
        return value
    return float(f"{value:.5g}") if abs(value) < 100 else round(value, 2)


def _tests(where: exp.Expr | None) -> list[exp.Expr]:
    if where is None:
        return []
    return (
        list(where.this.flatten(unnest=False)) if isinstance(where.this, exp.And) else [where.this]
    )


def _count(engine: Engine, statement: Statement, tests: Sequence[exp.Expr]) -> int:
    """The rows that pass those tests, which may use the query's own names."""
    tree = statement.tree.copy()
    kept = {key: value for key, value in tree.args.items() if key in ("with_", "from_", "joins")}
    named = [s for s in tree.selects if s.alias and not s.find(exp.AggFunc, exp.Window)]
    rows = statement.sql(exp.Select(**kept).select("1", *named).where(*tests))
    return int(engine.ask(f"SELECT count(*) AS n FROM ({rows})")[0]["n"])  # noqa: S608


def _why_none(engine: Engine, statement: Statement, tests: Sequence[exp.Expr]) -> Iterator[str]:
    yield f"{word('no row has')} " + f" {word('and')} ".join(map(in_words, tests))
    for each in statement.absent:
        near = ", ".join(nearest(engine, each.table, each.column, each.text))
        yield f"{word('nearest')} {each.column.replace('_', ' ')}: {near}"
    for test in tests if len(tests) > 1 and not statement.absent else ():
        if count := _count(engine, statement, [other for other in tests if other is not test]):
            yield f"{word('rows without the filter')} {in_words(test)}: {count}"


def _labels(statement: Statement, names: Sequence[str]) -> list[str]:
    """A model's own label could claim anything, so each figure is called what it is."""
    selects, labels = statement.tree.selects, list[str]()
    for at, name in enumerate(names):
        is_plain = isinstance(statement.tree, exp.Select) and len(selects) == len(names)
        own = in_words(selects[at]) if is_plain else name
        labels.append(unique(own if 0 < len(own) <= 40 else name, labels))
    return labels


def answer(engine: Engine, statement: Statement, most: int, caveats: Sequence[str]) -> TableResult:
    sql, tree = statement.sql(), statement.tree
    found = engine.ask(sql, most=most + 1)
    labels = _labels(statement, list(found[0]) if found else ())
    rows = [dict(zip(labels, map(_rounded, row.values()), strict=True)) for row in found[:most]]
    plain = tree.sql("duckdb")
    vias = dict.fromkeys(each.via for each in statement.borrowed().values())
    working = [short(in_words(tree), 500), *(f"{own} → {other}" for other, own in vias), *caveats]
    values, tests = [v for row in rows for v in row.values()], _tests(tree.args.get("where"))
    page: dict[str, Any] = rows[0] if len(rows) == 1 else {"rows": rows}
    if tests and not any(values) and not _count(engine, statement, tests):
        why = list(_why_none(engine, statement, tests))
        names = dict.fromkeys(map(in_words, tree.find_all(exp.Table)))
        working[:1] = [f"{', '.join(names)}: {'; '.join(why)}"]
        page = (page if 0 in values and not statement.absent else {"rows": []}) | {"why": why[0]}
    elif all(value is None for value in values):
        page = {"rows": []}
    elif len(found) > most:
        total = engine.ask(f"SELECT count(*) AS n FROM ({sql})")[0]["n"]  # noqa: S608
        page |= {"rows not shown": total - most}
    return TableResult(page, lambda: engine.frame(sql), "; ".join(working), plain)
