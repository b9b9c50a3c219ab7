"""What a query counted, and under which filters, in plain words."""

from collections.abc import Iterable
from contextlib import suppress

import sqlglot
from sqlglot import exp

from surestep_tools.common.asking import word
from surestep_tools.common.text import short

_SUMS = {exp.Sum: "total", exp.Avg: "average", exp.Max: "highest", exp.Min: "lowest"}
_SIGNS = {exp.EQ: "=", exp.NEQ: "≠", exp.GT: ">", exp.GTE: "≥", exp.LT: "<", exp.LTE: "≤"}
_SIGNS |= {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷", exp.ILike: "≈", exp.Like: "≈"}
_UNSAID = (exp.Alias, exp.Cast, exp.Round, exp.Where, exp.Having, exp.Lower, exp.Upper)
_SAID = {"expressions", "distinct", "from_", "joins", "where", "group", "having", "order", "limit"}
_LONGEST = 500


def sentence(what: str, tables: str, where: str = "", by: str = "", rest: str = "") -> str:
    parts = [f"{tables.replace('_', ' ')}: {what}" if tables else what]
    parts += [f"{word(key)} {text}" for key, text in (("by", by), ("where", where)) if text]
    return short(", ".join(filter(None, [*parts, rest])), _LONGEST)


def _listed(nodes: Iterable[exp.Expr], mark: str = ", ") -> str:
    return mark.join(map(in_words, nodes))


def _has_words(select: exp.Select) -> bool:
    """Whether none of its clauses would go unsaid."""
    joins = select.args.get("joins") or ()
    is_filtered = any(join.find(exp.Literal) or join.side for join in joins)
    group, limit = select.args.get("group"), select.args.get("limit")
    is_plain = not (group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))
    clauses = {key for key, value in select.args.items() if value}
    return clauses <= _SAID and is_plain and not is_filtered and not isinstance(limit, exp.Fetch)


def _meant(node: exp.Expr, select: exp.Select) -> exp.Expr:
    """What a place or an alias stands for."""
    by_name = {each.alias: each for each in select.selects if each.alias}
    if node.is_int and 0 < int(node.name) <= len(select.selects):
        return select.selects[int(node.name) - 1]
    return by_name.get(node.name, node) if isinstance(node, exp.Column) else node


def _select(select: exp.Select) -> str:
    sources = [select.args.get("from_"), *(select.args.get("joins") or ())]
    tests = [select.args[key].this for key in ("where", "having") if select.args.get(key)]
    group, order, limit = map(select.args.get, ("group", "order", "limit"))
    rank = f"{word('first')} {in_words(limit.expression)}" if limit else ""
    if limit and order:
        ways = (
            (_meant(o.this, select), "↓" if o.args.get("desc") else "↑") for o in order.expressions
        )
        rank += f" ({', '.join(f'{in_words(key)} {way}' for key, way in ways)})"
    return sentence(
        f"{word('different')} " * bool(select.args.get("distinct")) + _listed(select.selects),
        _listed(source.this for source in sources if source),
        in_words(exp.and_(*tests)) if tests else "",
        _listed(_meant(each, select) for each in group.expressions) if group else "",
        rank,
    )


def _is_a_filter(case: exp.Case) -> bool:
    otherwise = str(case.args.get("default") or "NULL")
    return len(case.args["ifs"]) == 1 and not case.this and otherwise in ("NULL", "0")


def in_words(node: exp.Expr) -> str:
    """What has no words here is shown as the SQL that it is."""
    node = node.meta.get("meant", node)
    if type(node) in _SUMS:
        return f"{word(_SUMS[type(node)])} {in_words(node.this)}"
    if type(node) in _SIGNS:
        sign = f"{word('not')} " * bool(node.args.get("negate")) + _SIGNS[type(node)]
        return f"{in_words(node.this)} {sign} {in_words(node.expression)}"
    match node:
        case exp.Select() if _has_words(node):
            return _select(node)
        case exp.Column() | exp.Table():
            return node.name.replace("_", " ")
        case exp.Literal():
            return node.name.strip("%") if isinstance(node.parent, exp.Predicate) else node.name
        case exp.Star():
            return word("rows")
        case exp.CurrentDate() | exp.CurrentTimestamp():
            return word("today")
        case exp.Count():
            return f"{word('count of')} {in_words(node.this or exp.Star())}"
        case exp.Distinct():
            return f"{word('different')} {_listed(node.expressions)}"
        case exp.And() | exp.Or():
            return _listed([node.this, node.expression], f" {word(node.key)} ")
        case exp.Not():
            return f"{word('not')} {in_words(node.this)}"
        case exp.Is(expression=exp.Null()):
            return f"{in_words(node.this)} {word('empty')}"
        case exp.Between():
            return f"{in_words(node.this)} {_listed([node.args['low'], node.args['high']], ' – ')}"
        case exp.In():
            among = _listed(node.expressions or [node.args.get("query") or exp.null()], " | ")
            return f"{in_words(node.this)} = {among}"
        case exp.Paren() | exp.Subquery():
            return f"({in_words(node.this)})"
        case exp.Case() if _is_a_filter(node):
            [branch] = node.args["ifs"]
            return f"{in_words(branch.args['true'])} ({word('where')} {in_words(branch.this)})"
    if isinstance(node, _UNSAID):
        return in_words(node.this)
    return str(node.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE))


def of_sql(sql: str) -> str:
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        return short(in_words(sqlglot.parse_one(sql, "duckdb")), _LONGEST)
    return short(sql, _LONGEST)
