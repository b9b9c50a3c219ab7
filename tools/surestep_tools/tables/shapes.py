"""Telling a sheet's rows apart by their shape.

A column of values holds numbers or dates, a header has words in such columns, and a title
or a note leaves most of its row empty.
"""

import re
from collections import Counter
from collections.abc import Sequence

from surestep_tools.tables.columns import BLANKS

Row = list[str]
# "'000" is a unit.
VALUE = re.compile(r"(?!\W*000$)\W*(?:[A-Z]{3} )?\d[\d\W年月日元円T]*(?: [A-Z]{3})?")
YEAR = re.compile(r"(?:19|20)\d\d")


def filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def cell_at(row: Row, at: int) -> str:
    text = " ".join(row[at].split()) if at < len(row) else ""
    return "" if text.lower() in BLANKS else text


class Shape:
    """What the first rows of a table's data have in common."""

    def __init__(self, rows: Sequence[Row]) -> None:
        gaps = sum(not filled(row) for row in rows)
        self.is_spaced = len(rows) > 3 and gaps * 2 >= len(rows) - 1
        """Every other row is empty, so an empty row means nothing."""
        widths = Counter(len(filled(row)) for row in rows if len(filled(row)) > 1)
        self.usual = widths.most_common(1)[0][0] if widths else 1
        full = [row for row in rows if len(filled(row)) * 2 > self.usual]
        self._has_second = sum(bool(cell_at(row, 1)) for row in full) * 2 > len(full)
        self.values: list[int] = []
        for at in range(max(map(len, full), default=0)):
            cells = [cell for row in full if (cell := cell_at(row, at))]
            if cells and sum(bool(VALUE.fullmatch(cell)) for cell in cells) * 2 >= len(cells):
                self.values.append(at)

    def has_values(self, row: Row) -> bool:
        return any(at < len(row) and VALUE.fullmatch(row[at].strip()) for at in self.values)

    def is_heading(self, row: Row) -> bool:
        """It has words where the data has values."""
        words = sum(bool(cell_at(row, at)) for at in self.values)
        return words * 2 > len(self.values) and not self.has_values(row)

    def is_sparse(self, row: Row) -> bool:
        return len(filled(row)) * 2 <= self.usual and not self.has_values(row)

    def is_a_summary(self, row: Row) -> bool:
        """It has words where a record has its date or number, and is emptier than a record."""
        is_worded = len(cell_at(row, 0).split()) > 1 and not re.search(r"^\d|\d$", cell_at(row, 0))
        return self.values[:1] == [0] and is_worded and not cell_at(row, 1) and self._has_second

    def is_subheading(self, row: Row, above: Row) -> bool:
        """Such as a row of units, which describes no record."""
        others = (at for at in range(len(row)) if at not in self.values)
        said = any(cell_at(row, at) not in ("", cell_at(above, at)) for at in others)
        if not all(
            cell_at(above, at) for at in self.values
        ):  # Years, under a label that spans them.
            row = [f"in {cell}" if YEAR.fullmatch(cell) else cell for cell in row]
        return self.is_heading(row) and not said


def is_header(row: Row, *below: Row) -> bool:
    """It is all words, and one of them has values under it."""
    return not any(map(VALUE.fullmatch, filled(row))) and any(
        cell_at(row, at) and all(VALUE.fullmatch(cell_at(each, at)) for each in below)
        for at in range(len(row))
    )
