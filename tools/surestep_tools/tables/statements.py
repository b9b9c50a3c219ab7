"""Reading a model's SQL with a parser, and making it mean what people would take it to mean."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from surestep_tools.common.asking import today
from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short
from surestep_tools.tables.engine import Engine
from surestep_tools.tables.files import quoted
from surestep_tools.tables.filters import matches
from surestep_tools.tables.joins import Field, Joined

Tables = Mapping[str, Joined]

# Whichever they are asked for, models write the SQL that they have seen most.
_DIALECTS = ("duckdb", "mysql", "sqlite")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_LIKES = (exp.Like, exp.ILike)
_DATE_FUNCTIONS = (exp.Anonymous, exp.Cast, exp.TimeToStr, exp.TsOrDsToDate, exp.TsOrDsToTimestamp)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Absent:
    """A text that a filter asks for, and that its column does not have."""

    table: Joined
    column: str
    text: str


@dataclass
class Statement:
    tree: exp.Query
    tables: Tables
    absent: list[Absent] = field(default_factory=list)

    def sql(self, tree: exp.Expr | None = None) -> str:
        """As it is run: with today's date, and each table with the columns that it borrows."""
        own = (tree or self.tree).copy()
        for comparison in list(own.find_all(*_COMPARISONS, *_LIKES)):
            self._by_whole_days(comparison)
        for node in list(own.find_all(exp.CurrentDate, exp.CurrentTimestamp)):
            node.replace(exp.cast(exp.Literal.string(str(today())), "DATE"))
        widened = [(table, self._widened(table)) for table in own.find_all(exp.Table)]
        for table, rows in (pair for pair in widened if pair[1]):
            table.set("alias", exp.TableAlias(this=exp.to_identifier(table.alias_or_name)))
            table.set("this", exp.Var(this=rows))
        return own.sql("duckdb", identify=True, unsupported_level=sqlglot.ErrorLevel.IGNORE)

    def _sources(self, select: exp.Select | None) -> list[exp.Table]:
        found = select.find_all(exp.Table) if select else ()
        return [t for t in found if t.parent_select is select and t.name.lower() in self.tables]

    def source_of(self, column: exp.Expr) -> tuple[exp.Table, Joined, Field] | None:
        """A table that has the column itself comes before one that borrows it."""
        if not isinstance(column, exp.Column):
            return None
        name, select, found = column.name.lower(), column.parent_select, []
        while select:
            for source in self._sources(select):
                table = self.tables[source.name.lower()]
                if column.table.lower() in ("", source.alias_or_name.lower()):
                    found += [(source, table, table.fields[name])] if name in table.fields else []
            select = select.parent_select
        return min(found, key=lambda each: not each[2].is_own, default=None)

    def _widened(self, source: exp.Table) -> str:
        used = source.parent_select.find_all(exp.Column) if source.parent_select else ()
        found = ((column.name.lower(), self.source_of(column)) for column in used)
        names = {name for name, each in found if each and each[0] is source}
        if not (table := self.tables.get(source.name.lower())):
            return ""
        fields = {n: f for n, f in table.fields.items() if n in names or (f.is_own and not f.term)}
        if all(each.is_own and not each.term for each in fields.values()):
            return ""
        is_yes = " = 'yes'"
        listed = (f"{f.sql}{is_yes * bool(f.term)} AS {quoted(n)}" for n, f in fields.items())
        return f"(SELECT {', '.join(listed)} FROM {table.rows})"  # noqa: S608

    def _by_whole_days(self, comparison: exp.Expr) -> None:
        """A range that ends on a day includes that day's afternoon."""
        found = self.source_of(column := comparison.this)
        if not (found and found[2].column.kind == "date"):
            return
        others = [side for side in comparison.iter_expressions() if side is not column]
        if isinstance(comparison, _LIKES):
            column.replace(exp.cast(column.copy(), "TEXT"))
        elif all(map(_is_a_day, others)):
            column.replace(exp.cast(column.copy(), "DATE"))

    def borrowed(self) -> dict[str, Field]:
        """The columns that it uses of tables that it does not join."""
        found = ((c.name.lower(), self.source_of(c)) for c in self.tree.find_all(exp.Column))
        return {name: each[2] for name, each in found if each and not each[2].is_own}

    def tidy(self, engine: Engine) -> None:
        names = {name for table in self.tables.values() for name in table.fields}
        names |= {alias.alias.lower() for alias in self.tree.find_all(exp.Alias)}
        for node in list(self.tree.find_all(exp.Column, exp.Anonymous, exp.Literal, exp.Date)):
            is_unknown = not isinstance(node, exp.Literal) and node.name.lower() not in names
            is_of_a_date = isinstance(node.parent, _DATE_FUNCTIONS)
            if isinstance(node, exp.Date) and node.name.lower() == "now":
                node.replace(_moved(exp.CurrentDate(), node))
            elif node.name.lower() in ("now", "today") and (is_unknown or is_of_a_date):
                node.replace(exp.CurrentDate())
            elif is_unknown and isinstance(node.parent, exp.Predicate) and node.arg_key != "this":
                is_quoted = isinstance(node, exp.Column) and node.this.args.get("quoted")
                node.replace(exp.Literal.string(node.name) if is_quoted else node)
        for like in list(self.tree.find_all(exp.Like)):
            like.replace(exp.ILike(**like.args))
        for test in list(self.tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.ILike)):
            self._spelt_as_in_the_table(engine, test)
        for total in self.tree.find_all(exp.Sum):
            found = [each for c in total.find_all(exp.Column) if (each := self.source_of(c))]
            if found and not any(own.is_own for *_, own in found):  # It would count once a row.
                name, owner = found[0][2].column.name, found[0][2].via[0]
                raise ToolError(f"{name} is a column of {owner}. Add it up there.")

    def _spelt_as_in_the_table(self, engine: Engine, test: exp.Expr) -> None:
        column = test.this.this if isinstance(test.this, exp.Lower | exp.Upper) else test.this
        texts = test.expressions or [test.args.get("expression")]
        found = self.source_of(column)
        if not (found and all(text and text.is_string for text in texts)):
            return
        _, table, own = found
        if own.column.kind != "text" or own.term or not all(text.name for text in texts):
            return
        name, values = column.name.lower(), []
        whole = test.parent if isinstance(test.parent, exp.Not) else test
        is_negated = (whole is not test) != bool(
            isinstance(test, exp.NEQ) or test.args.get("negate")
        )
        absent = [] if is_negated else self.absent
        plain: exp.Expr = exp.ILike(this=column.copy(), expression=texts[0].copy())
        if isinstance(test, exp.ILike):
            held = f"SELECT 1 FROM {table.rows} WHERE {own.sql} ILIKE ? LIMIT 1"  # noqa: S608
            if not engine.ask(held, [texts[0].name]):
                absent.append(Absent(table, name, texts[0].name.strip("%")))
            values = [texts[0].name.strip("%")]
        else:
            for text in texts:
                values += (spelt := matches(engine, table, name, text.name)) or [text.name]
                absent += [] if spelt else [Absent(table, name, text.name)]
            plain = column.isin(*values) if len(values) > 1 else column.eq(values[0])
        if is_negated:  # "Not paid" includes the rows that have no status.
            plain = exp.paren(exp.or_(plain.not_(), column.is_(exp.null())))
            plain.meta["meant"] = column.neq(", ".join(values))
        whole.replace(plain)


def _is_a_day(side: exp.Expr) -> bool:
    if isinstance(side, exp.Add | exp.Sub | exp.Cast | exp.Paren | exp.DateAdd | exp.DateSub):
        return _is_a_day(side.this) and not re.search("(?i)hour|minute|second", side.sql())
    return isinstance(side, exp.CurrentDate) or bool(_DAY.fullmatch(side.name))


def _moved(day: exp.Expr, call: exp.Date) -> exp.Expr:
    """By the steps of SQLite's date('now', '-30 days')."""
    for step in (each.name for each in call.iter_expressions() if each is not call.this):
        if not (found := re.fullmatch(r"([-+]?\d+) (day|month|year)s?", step)):
            raise ToolError(f"'{step}' is not understood. Write the date as 'YYYY-MM-DD'.")
        size = exp.Interval(this=exp.Literal.string(found[1]), unit=exp.var(found[2]))
        day = exp.Add(this=day, expression=size)
    return day


def _group_the_rest(select: exp.Select) -> None:
    """SQLite lets a column stand beside a sum, and DuckDB does not."""
    sums = [each for each in select.find_all(exp.AggFunc) if each.parent_select is select]
    sums = [each for each in sums if not each.find_ancestor(exp.Window, exp.Order, exp.Having)]
    group = select.args.get("group")
    grouped = (
        {each.name.lower() for each in group.find_all(exp.Column, exp.Literal)} if group else set()
    )
    best = sums[0] if len(sums) == 1 and isinstance(sums[0], exp.Max | exp.Min) else None
    for at, each in enumerate(list(select.selects) if sums or group else (), 1):
        column, name = each.unalias(), each.alias_or_name
        if not isinstance(column, exp.Column) or {name.lower(), column.name, str(at)} & grouped:
            continue
        if best:
            way = exp.ArgMax if isinstance(best, exp.Max) else exp.ArgMin
            each.replace(own := way(this=column.copy(), expression=best.this.copy()).as_(name))
            own.meta["meant"] = column
        else:
            select.group_by(column.copy(), copy=False)


def _trees(text: str) -> Iterator[exp.Query | ToolError]:
    for dialect in _DIALECTS:
        try:
            tree = next(iter(sqlglot.parse(text, dialect)), None)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            yield ToolError(f"that is not SQL: {short(str(error).partition('. Line')[0], 160)}.")
        else:
            yield tree if isinstance(tree, exp.Query) else ToolError("give one SELECT statement.")


def _bind(engine: Engine, statement: Statement) -> None:
    try:
        engine.ask(f"DESCRIBE {statement.sql()}")
    except ToolError as error:
        if "GROUP BY" not in str(error):
            raise
        for select in list(statement.tree.find_all(exp.Select)):
            _group_the_rest(select)
        engine.ask(f"DESCRIBE {statement.sql()}")


def read(engine: Engine, tables: Tables, text: str) -> Statement:
    """In the first dialect in which it fits the tables. Otherwise it raises what was wrong."""
    errors: list[ToolError] = []
    for tree in _trees(text):
        try:
            if isinstance(tree, ToolError):
                errors.append(tree)
                continue
            (statement := Statement(tree, tables)).tidy(engine)
            _bind(engine, statement)
        except ToolError as error:
            errors.insert(0, error)
        else:
            return statement
    raise errors[0]
