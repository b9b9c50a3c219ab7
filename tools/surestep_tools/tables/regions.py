"""Finding the tables on a sheet: where each begins and ends, and which rows are its records.

In doubt a row is kept, with a note.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short
from surestep_tools.tables.headers import first_table, header_rows, headings_of
from surestep_tools.tables.notes import counted, examples, left_out
from surestep_tools.tables.shapes import VALUE, YEAR, Row, Shape, cell_at, filled, is_header

_LOOKED_AT = 60
_FOOTNOTE = re.compile(r"[*†(]|\w+(?:: |：)")


class Region:
    """One table. Its notes, and what follows it, are known once `body` has been read."""

    def __init__(self, name: str, top: list[Row], rest: Iterator[Row], *, is_grid: bool) -> None:
        span = header_rows(own := first_table(top))
        titles = [cells[0] for row in top[: span.start] if len(cells := filled(row)) == 1]
        self.title, self._name = titles[-1] if titles else "", name
        self.headings = headings_of(top[span.start : span.stop])
        if is_grid:
            self.headings += [""] * (max(map(len, top)) - len(self.headings))
        self._header = {tuple(filled(row)) for row in top[span.start : span.stop]}
        self._above = {tuple(filled(row)) for row in top[: span.start]}
        self._shape = Shape(own[span.stop :])
        self._rows = chain(top[span.stop :], rest)
        above = (filled(row) for row in top[: span.start])
        figures = [" ".join(cells) for cells in above if any(map(VALUE.fullmatch, cells[1:]))]
        self.notes = left_out(figures, "part of the title")
        last = cell_at(self.headings, self._shape.values[-1]) if self._shape.values else ""
        if VALUE.fullmatch(last) and not YEAR.match(last):
            self.notes.append(f"This is the header, and no record: {examples(self.headings)}.")
        self._left = next((at for at, heading in enumerate(self.headings) if heading), 0)
        self._doubted: list[str] = []
        self.after: Iterator[Row] = iter(())

    def _fitted(self, row: Row) -> Row:
        width = len(self.headings)
        if len(row) != width and filled(row[width:]):
            raise ToolError(
                f"a row of {self._name} has more cells than its header: {short(row, 80)}. "
                "Put quotes round text that holds the separator."
            )
        return row if len(row) == width else [*row, *[""] * width][:width]

    def _begins_another(self, row: Row, below: Row, apart: list[Row]) -> bool:
        """`apart` has the empty rows and the titles that stand before the row."""
        titles = [each for each in apart if filled(each)]
        if tuple(filled(row)) in self._header:  # On each printed page, the title is the same.
            return bool(titles) and tuple(filled(titles[-1])) not in self._above
        # One word in place of a value, as in "Cy, sales, unknown", makes no header.
        differs = len(filled(row)) != self._shape.usual or len(self._shape.values) > 1
        return self._has_gap(apart) and is_header(row, below) and bool(titles or differs)

    def _has_gap(self, rows: list[Row]) -> bool:
        return not self._shape.is_spaced and not all(map(filled, rows))

    def _kept(self, sparse: list[Row]) -> Iterator[Row]:
        is_odd = self._shape.usual > 2 or self._has_gap(sparse)
        for row in filter(filled, sparse):
            if len(cells := filled(row)) == 1 and (is_odd or " " in cells[0]):
                self._doubted.append(cells[0])
            yield self._fitted(row)

    def _footer_at(self, sparse: list[Row]) -> int:
        """Among the sparse rows that end a table, where its notes begin."""
        for at, row in enumerate(sparse):
            if self._has_gap([row]) or _FOOTNOTE.match(" ".join(filled(row))):
                return at
            if filled(row) and not cell_at(row, self._left):  # Text that is strewn about.
                return 0
        return len(sparse)

    def body(self) -> Iterator[Row]:
        sparse: list[Row] = []
        pairs = pairwise(chain(self._rows, [[]]))
        for row, below in pairs:
            is_repeated = tuple(filled(row)) in self._header
            is_apart = self._has_gap(sparse[-3:]) and self._shape.is_a_summary(row)
            if not is_repeated and (is_apart or self._shape.is_sparse(row)):
                sparse.append(row)
                continue
            if sparse and self._begins_another(row, below, sparse):
                titles = sparse[-_LOOKED_AT // 2 :]
                self.after = chain(titles, [row, below], (later for _, later in pairs))
                del sparse[-len(titles) :]
                break
            if sparse:
                again = self._above if is_repeated else ()
                yield from self._kept([r for r in sparse if tuple(filled(r)) not in again])
                sparse = []
            if not is_repeated:
                yield self._fitted(row)
        footer = self._footer_at(sparse)
        yield from self._kept(sparse[:footer])
        self.notes += left_out([" ".join(filled(r)) for r in sparse[footer:] if filled(r)], "notes")
        self.notes += counted(self._doubted, "headings or notes")


def regions(name: str, rows: Iterable[Row], *, is_grid: bool) -> Iterator[Region]:
    """Read each one's body before taking the next. In a grid, a column may lack a heading."""
    rest = iter(rows)
    while top := _top(rest):
        yield (region := Region(name, top, rest, is_grid=is_grid))
        rest = region.after


def _top(rows: Iterator[Row]) -> list[Row]:
    first = next(filter(filled, rows), None)
    return [first, *islice(rows, _LOOKED_AT - 1)] if first else []
