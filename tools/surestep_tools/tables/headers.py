"""Finding the rows of a table's header, and joining them into one heading for each column."""

from collections.abc import Sequence
from itertools import takewhile

from surestep_tools.common.layout import header_at
from surestep_tools.tables.shapes import VALUE, Row, Shape, cell_at, filled, is_header

_NEARLY_ALL = 0.8


def first_table(top: list[Row]) -> list[Row]:
    """The rows up to the gap under the first plain table, which a wider one would hide."""
    for at, row in enumerate(top[:-2]):
        cells = filled(row)
        if len(cells) > 1 and not cells[0].endswith((":", "：")) and is_header(*top[at : at + 3]):
            return top[:at] + list(takewhile(filled, top[at:]))
    return top


def _fullest_or_above(top: Sequence[Row]) -> int:
    """Remarks beside a table make a record fuller than the header."""
    main = at = header_at(top)
    rows = [row for row in top[main:] if len(filled(row)) > 1]
    if len(rows) < 2 or is_header(*rows[:2]):
        return main
    shares = (sum(bool(cell_at(row, n)) for row in rows) / len(rows) for n in range(len(top[main])))
    core = [n for n, share in enumerate(shares) if share >= _NEARLY_ALL]
    named = core if main < 2 else [n for n in core if cell_at(top[main - 1], n)]
    while at and len(named) > 1 and all(cell_at(top[at - 1], n) for n in named):
        at -= 1
    cells = filled(top[at])
    return main if cells[0].endswith((":", "：")) or any(map(VALUE.fullmatch, cells)) else at


def header_rows(top: Sequence[Row]) -> range:
    main = _fullest_or_above(top)
    shape = Shape(top[main + 1 :])
    # A wordy note above the header is less full than the header.
    for at in range(main + 1, len(top)):
        if shape.has_values(top[at]):
            break
        if shape.is_heading(top[at]) and len(filled(top[at])) > len(filled(top[main])):
            main = at
    first, end = main, main + 1
    while end < len(top) and shape.is_subheading(top[end], top[end - 1]):
        end += 1
    while first and _spans(top[first - 1], headings_of(top[first:end])):
        first -= 1
    return range(first, end)


def _spans(row: Row, headings: Sequence[str]) -> bool:
    """The row tells apart headings that are alike, or gives one that is missing."""
    named = [heading for heading in headings if heading]
    joined = headings_of([row, list(headings)])
    is_title = not any(cell_at(row, at) for at in range(1, len(row)))
    gives = any(cell_at(row, at) and not heading for at, heading in enumerate(headings))
    return not is_title and (gives or len(set(joined) - {""}) > len(set(named)))


def headings_of(rows: Sequence[Row]) -> list[str]:
    """A label of an upper row reaches to the right, over the labels under it."""
    width, columns, carried = max(map(len, rows)), [], [""] * len(rows)
    for at in range(width):
        own = [" ".join(row[at].split()) if at < len(row) else "" for row in rows]
        top = next((depth for depth, label in enumerate(own) if label), 0)
        carried = [*carried[:top], *own[top:]]
        columns.append(" ".join(dict.fromkeys(filter(None, carried))))
        carried = carried if any(own[top + 1 :]) or top else [""] * len(rows)
    return columns
