"""Removing the rows that sum up other rows, so that nothing is counted twice.

A row's look only makes it a suspect: "Total Energies" is a customer. Its figures decide.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from surestep_tools.tables.columns import Untyped, is_given
from surestep_tools.tables.notes import examples, left_out

_WORDS = (
    r"\b(?:(?:sub-?|sous-)?tota(?:ls?|le|ux|al)|(?:zwischen)?summe|sum|(?:ins)?gesamt\w*)\b"
    "|итого|всего|合计|总计|小计|合計|總計|小計|総計|합계|소계"
)
_ONLY = re.compile(rf"(?i)\W*(?:grand )?(?:{_WORDS})\W*")
_MOST_STARTS = 50


@dataclass(frozen=True)
class _Suspect:
    row: int
    labels: list[str]
    figures: Sequence[float | None]
    above: Sequence[float]
    """Each column's sum over the rows above it."""


@dataclass(frozen=True)
class _Start:
    """A place where a run of rows may begin: the top, or just after a total."""

    rows: int
    sums: Sequence[float]


def _suspects(db: Any, numbers: Sequence[str], texts: Sequence[str]) -> list[_Suspect]:
    labels = f"list_filter([{', '.join(texts)}], lambda cell: {is_given('cell')})"
    looks = "len(labels) = 0 OR regexp_matches(lower(array_to_string(labels, '|')), $words)"
    rows = f"SELECT *, rowid AS at_row, {labels} AS labels FROM _raw"  # noqa: S608
    if not db.execute(f"FROM ({rows}) WHERE {looks} LIMIT 1", {"words": _WORDS}).fetchone():
        return []
    before = "OVER (ORDER BY at_row ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    sums = ", ".join(f"coalesce(sum({sql}) {before}, 0)::DOUBLE" for sql in numbers)
    figures = ", ".join(f"({sql})::DOUBLE" for sql in numbers)
    summed = f"SELECT at_row, labels, [{figures}], [{sums}] FROM ({rows})"  # noqa: S608
    found = db.execute(f"FROM ({summed}) WHERE {looks} ORDER BY 1", {"words": _WORDS})
    return [_Suspect(*row) for row in found.fetchall()]


def _is_named(suspect: _Suspect) -> bool:
    """It is called a total, and nothing else."""
    return bool(suspect.labels) and all(map(_ONLY.fullmatch, suspect.labels))


def _sums_up(suspect: _Suspect, start: _Start, here: _Start, texts: int) -> bool:
    fits = [
        math.isclose(figure, end - begin, rel_tol=1e-3 if suspect.labels else 1e-9)
        for figure, begin, end in zip(suspect.figures, start.sums, here.sums, strict=True)
        if figure
    ]
    rows, is_bare = here.rows - start.rows, 0 < len(suspect.labels) < texts
    if is_bare or _is_named(suspect):  # Its other figures may be averages.
        return rows > 0 and any(fits)
    return rows > 1 and bool(fits) and all(fits)


def remove_totals(db: Any, columns: Sequence[Untyped]) -> list[str]:
    """Delete them from `_raw`, and give notes."""
    read = {column.name: column.as_number() for column in columns if not column.is_empty()}
    numbers = [sql for sql in read.values() if sql]
    # The label of a total may stand in a column of ids or years.
    texts = [name for at, (name, sql) in enumerate(read.items()) if not (sql and at)]
    if not numbers:
        return []
    [(count,)] = db.execute("SELECT count(*) FROM _raw").fetchall()
    removed, doubted = dict[int, str](), list[str]()
    taken = [0.0] * len(numbers)
    starts = [_Start(0, taken)]
    suspects = _suspects(db, numbers, texts)
    for suspect in suspects:
        sums = [above - less for above, less in zip(suspect.above, taken, strict=True)]
        here = _Start(suspect.row - len(removed), sums)
        tried = (starts[0], *starts[-_MOST_STARTS:])
        adds_up = any(_sums_up(suspect, start, here, len(texts)) for start in tried)
        stands_apart = len(suspect.labels) < len(texts) or suspect.row == count - 1
        if adds_up or (_is_named(suspect) and stands_apart and count > 1):
            removed[suspect.row] = " ".join(suspect.labels) or "a row with no label"
            taken = [a + (b or 0) for a, b in zip(taken, suspect.figures, strict=True)]
            starts.append(here)
        elif suspect.labels and (stands_apart or any(map(_ONLY.fullmatch, suspect.labels))):
            doubted.append(" ".join(suspect.labels))
    db.execute("DELETE FROM _raw WHERE rowid IN (SELECT unnest(?::BIGINT[]))", [list(removed)])
    counted = f"Counted, though they may be totals of other rows: {examples(doubted)}."
    return left_out(list(removed.values()), "totals") + [counted] * bool(doubted)
