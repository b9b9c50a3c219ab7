"""Finding the tables on a sheet: where each begins and ends, and its headings.

It goes by the shape of rows. A column of values holds numbers or dates, a header has words
in such columns, and a title or a note leaves most of its row empty.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile

from surestep_tools.common.errors import ToolError
from surestep_tools.common.layout import header_at
from surestep_tools.common.text import short
from surestep_tools.tables.columns import BLANKS
from surestep_tools.tables.notes import left_out

Row = list[str]
_LOOKED_AT = 60
_VALUE = re.compile(r"[^\w]*(?:[A-Z]{3} )?\d[\d\W年月日元円T]*(?: [A-Z]{3})?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PROSE = re.compile(r"^[*†(]|[.:!。：]$|[:：] ?\S|(?:\S+\s+){4}")


def _filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def _cell(row: Row, at: int) -> str:
    text = " ".join(row[at].split()) if at < len(row) else ""
    return "" if text.lower() in BLANKS else text


class _Shape:
    """What the first rows of a table's data have in common."""

    def __init__(self, rows: Sequence[Row]) -> None:
        gaps = sum(not _filled(row) for row in rows)
        self.is_spaced = len(rows) > 3 and gaps * 2 >= len(rows) - 1
        """Every other row is empty, so an empty row means nothing."""
        widths = Counter(len(_filled(row)) for row in rows if len(_filled(row)) > 1)
        self._usual = widths.most_common(1)[0][0] if widths else 1
        full = [row for row in rows if len(_filled(row)) * 2 > self._usual]
        self.values: list[int] = []
        for at in range(max(map(len, full), default=0)):
            cells = [cell for row in full if (cell := _cell(row, at))]
            if cells and sum(bool(_VALUE.fullmatch(cell)) for cell in cells) * 2 >= len(cells):
                self.values.append(at)

    def has_values(self, row: Row) -> bool:
        return any(at < len(row) and _VALUE.fullmatch(row[at].strip()) for at in self.values)

    def is_heading(self, row: Row) -> bool:
        """It has words where the data has values."""
        words = sum(bool(_cell(row, at)) for at in self.values)
        return words * 2 > len(self.values) and not self.has_values(row)

    def is_sparse(self, row: Row) -> bool:
        return len(_filled(row)) * 2 <= self._usual and not self.has_values(row)

    def is_subheading(self, row: Row, above: Row) -> bool:
        """Such as a row of units, which describes no record."""
        others = (at for at in range(len(row)) if at not in self.values)
        said = any(_cell(row, at) not in ("", _cell(above, at)) for at in others)
        if not all(_cell(above, at) for at in self.values):  # Years, under a label that spans them.
            row = [f"in {cell}" if _YEAR.fullmatch(cell) else cell for cell in row]
        return self.is_heading(row) and not said


def _is_header(row: Row, *below: Row) -> bool:
    """It is all words, and one of them has values under it."""
    return not any(map(_VALUE.fullmatch, _filled(row))) and any(
        _cell(row, at) and all(_VALUE.fullmatch(_cell(each, at)) for each in below)
        for at in range(len(row))
    )


def _first_table(top: list[Row]) -> list[Row]:
    """The rows up to the gap under the first plain table, which a wider one would hide."""
    for at, row in enumerate(top[:-2]):
        cells = _filled(row)
        if len(cells) > 1 and not cells[0].endswith((":", "：")) and _is_header(*top[at : at + 3]):
            return top[:at] + list(takewhile(_filled, top[at:]))
    return top


def _header_rows(top: Sequence[Row]) -> range:
    main = header_at(top)
    shape = _Shape(top[main + 1 :])
    # A wordy note above the header is less full than the header.
    for at in range(main + 1, len(top)):
        if not shape.is_heading(top[at]):
            break
        if len(_filled(top[at])) > len(_filled(top[main])):
            main = at
    first, end = main, main + 1
    while end < len(top) and shape.is_subheading(top[end], top[end - 1]):
        end += 1
    while first and _spans(top[first - 1], _headings(top[first:end])):
        first -= 1
    return range(first, end)


def _spans(row: Row, headings: Sequence[str]) -> bool:
    """The row tells apart headings that are alike, or gives one that is missing."""
    named = [heading for heading in headings if heading]
    joined = _headings([row, list(headings)])
    is_title = not any(_cell(row, at) for at in range(1, len(row)))
    gives = any(_cell(row, at) and not heading for at, heading in enumerate(headings))
    return not is_title and (gives or len(set(joined) - {""}) > len(set(named)))


def _headings(rows: Sequence[Row]) -> list[str]:
    """A label of an upper row reaches to the right, over the labels under it."""
    width, columns, carried = max(map(len, rows)), [], [""] * len(rows)
    for at in range(width):
        own = [" ".join(row[at].split()) if at < len(row) else "" for row in rows]
        top = next((depth for depth, label in enumerate(own) if label), 0)
        carried = [*carried[:top], *own[top:]]
        columns.append(" ".join(dict.fromkeys(filter(None, carried))))
        carried = carried if any(own[top + 1 :]) or top else [""] * len(rows)
    return columns


class Region:
    """One table. Its notes, and what follows it, are known once `body` has been read."""

    def __init__(self, name: str, top: list[Row], rest: Iterator[Row], *, is_grid: bool) -> None:
        span = _header_rows(own := _first_table(top))
        titles = [cells[0] for row in top[: span.start] if len(cells := _filled(row)) == 1]
        self.title, self._name = titles[-1] if titles else "", name
        self.headings = _headings(top[span.start : span.stop])
        if is_grid:
            self.headings += [""] * (max(map(len, top)) - len(self.headings))
        self._header = {tuple(_filled(row)) for row in top[span.start : span.stop]}
        self._above = {tuple(_filled(row)) for row in top[: span.start]}
        self._shape = _Shape(own[span.stop :])
        self._rows = chain(top[span.stop :], rest)
        above = (_filled(row) for row in top[: span.start])
        figures = [" ".join(cells) for cells in above if any(map(_VALUE.fullmatch, cells[1:]))]
        self.notes = left_out(figures, "part of the title")
        self.after: Iterator[Row] = iter(())

    def _fitted(self, row: Row) -> Row:
        width = len(self.headings)
        if len(row) != width and _filled(row[width:]):
            raise ToolError(
                f"a row of {self._name} has more cells than its header: {short(row, 80)}. "
                "Put quotes round text that holds the separator."
            )
        return row if len(row) == width else [*row, *[""] * width][:width]

    def _begins_another(self, row: Row, below: Row, apart: list[Row]) -> bool:
        """`apart` has the empty rows and the titles that stand before the row."""
        titles = [each for each in apart if _filled(each)]
        if tuple(_filled(row)) in self._header:  # On each printed page, the title is the same.
            return bool(titles) and tuple(_filled(titles[-1])) not in self._above
        has_gap = len(titles) < len(apart) and not self._shape.is_spaced
        return has_gap and _is_header(row, below)

    def _sparse_data(self, apart: list[Row], notes: list[str]) -> Iterator[Row]:
        """Records with little filled in. From a gap or a sentence on, the rows are notes."""
        is_note = False
        for row in apart:
            cells = _filled(row)
            is_note |= bool(_PROSE.search(cells[0])) if cells else not self._shape.is_spaced
            if cells and is_note:
                notes.append(" ".join(cells))
            elif cells:
                yield self._fitted(row)

    def body(self) -> Iterator[Row]:
        apart, notes, shape = list[Row](), list[str](), self._shape
        pairs = pairwise(chain(self._rows, [[]]))
        for row, below in pairs:
            is_repeated = tuple(_filled(row)) in self._header
            if not is_repeated and shape.is_sparse(row):
                apart.append(row)
                continue
            if apart and self._begins_another(row, below, apart):
                self.after = chain(apart[-_LOOKED_AT // 2 :], [row, below], (b for _, b in pairs))
                apart = apart[: -_LOOKED_AT // 2]
                break
            if apart:
                again = self._above if is_repeated else ()
                yield from self._sparse_data(
                    [each for each in apart if tuple(_filled(each)) not in again], notes
                )
                apart = []
            if not is_repeated:
                yield self._fitted(row)
        yield from self._sparse_data(apart, notes)
        self.notes += left_out(notes, "notes")


def regions(name: str, rows: Iterable[Row], *, is_grid: bool) -> Iterator[Region]:
    """Read each one's body before taking the next. In a grid, a column may lack a heading."""
    rest = iter(rows)
    while top := _top(rest):
        yield (region := Region(name, top, rest, is_grid=is_grid))
        rest = region.after


def _top(rows: Iterator[Row]) -> list[Row]:
    first = next(filter(_filled, rows), None)
    return [first, *islice(rows, _LOOKED_AT - 1)] if first else []
