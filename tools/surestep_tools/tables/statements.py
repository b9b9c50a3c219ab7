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
        elif all(isinstance(s, exp.CurrentDate) or _DAY.fullmatch(s.name) for s in others):
            column.replace(exp.cast(column.copy(), "DATE"))

    def tidy(self, engine: Engine) -> None:
        names = {name for table in self.tables.values() for name in table.fields}
        names |= {alias.alias.lower() for alias in self.tree.find_all(exp.Alias)}
        for node in list(self.tree.find_all(exp.Column, exp.Literal)):
            is_unknown = isinstance(node, exp.Column) and node.name.lower() not in names
            if node.name.lower() in ("now", "today") and (is_unknown or node.is_string):
                node.replace(exp.CurrentDate())
            elif is_unknown and isinstance(node.parent, exp.Predicate) and node.arg_key != "this":
                is_quoted = node.this.args.get("quoted") and not node.args.get("table")
                node.replace(exp.Literal.string(node.name) if is_quoted else node)
        for like in list(self.tree.find_all(exp.Like)):
            like.replace(exp.ILike(**like.args))
        for test in list(self.tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.ILike)):
            self._spelt_as_in_the_table(engine, test)
        for select in self.tree.find_all(exp.Select):
            _group_the_rest(select)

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
        if isinstance(test, exp.ILike):
            held = f"SELECT 1 FROM {table.rows} WHERE {own.sql} ILIKE ? LIMIT 1"  # noqa: S608
            if not engine.ask(held, [texts[0].name]):
                self.absent.append(Absent(table, name, texts[0].name.strip("%")))
            return
        for text in texts:
            values += (spelt := matches(engine, table, name, text.name)) or [text.name]
            self.absent += [] if spelt else [Absent(table, name, text.name)]
        plain = column.isin(*values) if len(values) > 1 else column.eq(values[0])
        if isinstance(test, exp.NEQ):  # "Not paid" includes the rows that have no status.
            plain = exp.paren(exp.or_(plain.not_(), column.is_(exp.null())))
            plain.meta["meant"] = column.neq(", ".join(values))
        test.replace(plain)


def _group_the_rest(select: exp.Select) -> None:
    """SQLite lets a column stand beside a sum, and DuckDB does not."""
    sums = [s for s in select.find_all(exp.AggFunc) if s.parent_select is select]
    sums = [each for each in sums if not isinstance(each.parent, exp.Window)]
    bare = [each for each in select.selects if isinstance(each.unalias(), exp.Column)]
    group = select.args.get("group")
    if select.is_star or not (sums or group) or (group and not group.expressions):
        return
    is_of_one_row = bare and not group and len(sums) == 1 and not select.args.get("order")
    if is_of_one_row and isinstance(best := sums[0], exp.Max | exp.Min):
        select.order_by(exp.Ordered(this=best.copy(), desc=isinstance(best, exp.Max)), copy=False)
        select.limit(1, copy=False)
    grouped = {each.name.lower() for each in group.expressions} if group else set()
    for at, each in enumerate(select.selects, 1):
        if (
            each in bare
            and not {each.alias_or_name.lower(), each.unalias().name, str(at)} & grouped
        ):
            select.group_by(each.unalias().copy(), copy=False)


def _trees(text: str) -> Iterator[exp.Query | ToolError]:
    for dialect in _DIALECTS:
        try:
            tree = next(iter(sqlglot.parse(text, dialect)), None)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            yield ToolError(f"that is not SQL: {short(str(error).partition('. Line')[0], 160)}.")
        else:
            yield tree if isinstance(tree, exp.Query) else ToolError("give one SELECT statement.")


def read(engine: Engine, tables: Tables, text: str) -> Statement:
    """In the first dialect in which it fits the tables. Otherwise it raises what was wrong."""
    errors: list[ToolError] = []
    for tree in _trees(text):
        try:
            if isinstance(tree, ToolError):
                errors.append(tree)
                continue
            (statement := Statement(tree, tables)).tidy(engine)
            engine.ask(f"DESCRIBE {statement.sql()}")
        except ToolError as error:
            errors.insert(0, error)
        else:
            return statement
    raise errors[0]
