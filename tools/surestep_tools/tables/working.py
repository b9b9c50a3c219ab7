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
_LONGEST = 500


def sentence(what: str, tables: str, where: str = "", by: str = "", rest: str = "") -> str:
    parts = [f"{tables.replace('_', ' ')}: {what}" if tables else what]
    parts += [f"{word(key)} {text}" for key, text in (("by", by), ("where", where)) if text]
    return short(", ".join(filter(None, [*parts, rest])), _LONGEST)


def _listed(nodes: Iterable[exp.Expr], mark: str = ", ") -> str:
    return mark.join(map(in_words, nodes))


def _select(select: exp.Select) -> str:
    sources = [select.args.get("from_"), *select.args.get("joins", ())]
    tests = [select.args[key] for key in ("where", "having") if select.args.get(key)]
    group, order, limit = map(select.args.get, ("group", "order", "limit"))
    rank = f"{word('first')} {limit.expression.name}" if limit else ""
    rank += f" ({_listed(order.expressions)})" if limit and order else ""
    return sentence(
        _listed(select.selects),
        _listed(source.this for source in sources if source),
        _listed(tests, f" {word('and')} "),
        _listed(group.expressions) if group else "",
        rank,
    )


def in_words(node: exp.Expr) -> str:
    """What has no words here is shown as the SQL that it is."""
    node = node.meta.get("meant", node)
    if type(node) in _SUMS:
        return f"{word(_SUMS[type(node)])} {in_words(node.this)}"
    if type(node) in _SIGNS:
        sign = f"{word('not')} " * bool(node.args.get("negate")) + _SIGNS[type(node)]
        return f"{in_words(node.this)} {sign} {in_words(node.expression)}"
    match node:
        case exp.Select():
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
        case exp.Ordered():
            return f"{in_words(node.this)} {'↓' if node.args.get('desc') else '↑'}"
        case exp.Paren() | exp.Subquery():
            return f"({in_words(node.this)})"
        case exp.Case() if len(node.args["ifs"]) == 1 and not node.this:
            [branch] = node.args["ifs"]
            return f"{in_words(branch.args['true'])} ({word('where')} {in_words(branch.this)})"
    if isinstance(node, _UNSAID):
        return in_words(node.this)
    return str(node.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE))


def of_sql(sql: str) -> str:
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        tree = sqlglot.parse_one(sql, "duckdb")
        if isinstance(tree, exp.Select) and not tree.ctes:
            return in_words(tree)
    return short(sql, _LONGEST)
