"""Finding the table in a spreadsheet as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

_LOOKED_AT = 60
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def delimiter_of(text: str) -> str:
    """The one that splits the most lines alike. With decimal commas a comma ties, so it is last."""
    if declared := re.match(r'"?sep=(.)', text, re.IGNORECASE):
        return declared[1]

    def evenness(mark: str) -> int:
        rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=mark), _LOOKED_AT)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    return max("\t;|,", key=evenness)


def rows_of(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text.rstrip("\x1a")), delimiter=delimiter, skipinitialspace=True)


def header_at(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as any. A title or a date above it is not."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows[:_LOOKED_AT]]
    widths = Counter(map(len, filled))
    # One row with a cell too many is a fault in the data, and not the header.
    usual = [width for width, count in widths.items() if count > 1 and width > 1]
    widest = max(usual or widths, default=0)
    starts = [
        next((n for n, cell in enumerate(row) if cell.strip()), 0) for row in rows[:_LOOKED_AT]
    ]
    left = min((n for n, cells in zip(starts, filled, strict=True) if cells), default=0)
    for at, cells in enumerate(filled):
        wordy = len(cells) > 2 and not any(map(_NUMBER.fullmatch, cells))
        lacks_corner = bool(cells) and starts[at] == left + 1
        if len(cells) + lacks_corner >= widest or (wordy and len(cells) >= widest * 0.7):
            return at
    return 0


def labelled(rows: Sequence[Sequence[str]]) -> str:
    """Each row as a paragraph whose cells follow their headings, so that it stands by itself."""
    at = header_at(rows)
    header = [" ".join(cell.split()) for cell in rows[at]] if rows else []
    lines = [" | ".join(filter(None, map(str.strip, row))) for row in rows[: at + 1]]
    for row in rows[at + 1 :]:
        names = [*header, *[""] * len(row)]
        cells = [(name, " ".join(cell.split())) for name, cell in zip(names, row, strict=False)]
        lines.append("; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell))
    return "\n\n".join(filter(None, lines))
