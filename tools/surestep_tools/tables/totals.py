"""Removing the rows that sum up other rows, so that nothing is counted twice.

A row's look only makes it a suspect: "Total Energies" is a customer. Its figures decide.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from surestep_tools.tables.columns import Untyped, is_given
from surestep_tools.tables.notes import counted, left_out

_SUMS = (
    r"\b(?:(?:sub-?|sous-)?tota(?:ls?|le|ux|al)|sum|\w*summe|(?:ins)?gesamt\w*|\w*ergebnis)\b"
    r"|итого|всего|[合总總総小]\s*[计計]|汇总|합계|소계"
)
_AVERAGES = r"\b(?:average|durchschnitt|mittelwert|moyenne|promedio)\b|平均"
_WORDS = f"{_SUMS}|{_AVERAGES}"
_ONLY = re.compile(rf"(?i)\W*(?:grand )?(?:{_WORDS})\W*")
_MOST_STARTS = 50
_ROUNDING = 1e-3
_NO_CHANCE = 6  # In rows.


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


def _sums_up(suspect: _Suspect, start: _Start, here: _Start, *, fewest: int) -> bool:
    fits = [
        math.isclose(figure, end - begin, rel_tol=_ROUNDING if suspect.labels else 1e-9)
        for figure, begin, end in zip(suspect.figures, start.sums, here.sums, strict=True)
        if figure
    ]
    # Its other figures may be averages, if it is just called a total or no chance would fit.
    rows = here.rows - start.rows
    is_plain = _is_named(suspect) or (bool(suspect.labels) and rows >= _NO_CHANCE)
    return rows >= fewest and any(fits) and (all(fits) or is_plain)


def _unreconciled(total: _Suspect, sums: Sequence[float]) -> list[str]:
    """A sheet's own grand total shows whether any row is still counted twice."""
    pairs = [(a, b) for a, b in zip(total.figures, sums, strict=True) if a]
    if not pairs or re.search(_AVERAGES, " ".join(total.labels).lower()):
        return []
    if any(math.isclose(*pair, rel_tol=_ROUNDING) for pair in pairs):
        return []
    stated, found = pairs[-1]
    return [
        f"The sheet's own total is {stated:.12g}, but its rows add up to {found:.12g}. "
        "Some may be totals of others, so a sum over them cannot be trusted."
    ]


def remove_totals(db: Any, columns: Sequence[Untyped]) -> list[str]:
    """Delete them from `_raw`, and give notes."""
    read = {column.name: column.as_number() for column in columns if not column.is_empty()}
    numbers = [sql for sql in read.values() if sql]
    # The label of a total may stand in a column of ids or years.
    texts = [name for at, (name, sql) in enumerate(read.items()) if not (sql and at)]
    if not (suspects := numbers and _suspects(db, numbers, texts)):
        return []
    whole = ", ".join(f"coalesce(sum({sql}), 0)::DOUBLE" for sql in numbers)
    [(count, *whole_sums)] = db.execute(f"SELECT count(*), {whole} FROM _raw").fetchall()  # noqa: S608
    removed, doubted = list[_Suspect](), list[str]()
    taken = [0.0] * len(numbers)
    starts = [_Start(0, taken)]
    for suspect in suspects:
        here = _Start(suspect.row - len(removed), _less(suspect.above, taken))
        is_last, is_bare = suspect.row == count - 1, 0 < len(suspect.labels) < len(texts)
        # One row is summed up only where groups are, and a chance match needs more.
        fewest = (
            1 if is_bare or (removed and suspect.labels) else 2 if suspect.labels or is_last else 3
        )
        tried = [(start, here) for start in (starts[0], *starts[-_MOST_STARTS:])]
        if suspect.row == 0:  # It may sum up all that follows.
            tried = [(here, _Start(count - 1, _less(whole_sums, suspect.figures)))]
        adds_up = any(_sums_up(suspect, *run, fewest=fewest) for run in tried)
        if adds_up or (_is_named(suspect) and (is_bare or is_last) and count > 1):
            removed.append(suspect)
            taken = [a + (b or 0) for a, b in zip(taken, suspect.figures, strict=True)]
            starts.append(here)
        elif suspect.labels and (
            is_bare or is_last or removed or any(map(_ONLY.fullmatch, suspect.labels))
        ):
            doubted.append(" ".join(suspect.labels))
    if len(removed) == 1 and _NO_CHANCE <= (at := removed[0].row) >= (count - 1) * 2 / 3:
        below = (
            f"SELECT coalesce({', '.join(texts)}, '') FROM _raw WHERE rowid > {at} ORDER BY rowid"  # noqa: S608
        )
        doubted = [label for (label,) in db.execute(below).fetchall()] or doubted
    rows = [suspect.row for suspect in removed]
    db.execute("DELETE FROM _raw WHERE rowid IN (SELECT unnest(?::BIGINT[]))", [rows])
    labels = [" ".join(suspect.labels) or "a row with no label" for suspect in removed]
    notes = [*left_out(labels, "totals"), *counted(doubted, "totals of other rows")]
    grand = [s for s in removed if s.row in (0, count - 1) and _is_named(s)]
    is_grand = grand and (len(removed) == 1 or grand[-1].labels != removed[-2].labels)
    return notes + (_unreconciled(grand[-1], _less(whole_sums, taken)) if is_grand else [])


def _less(sums: Sequence[float], taken: Sequence[float | None]) -> list[float]:
    return [whole - (part or 0) for whole, part in zip(sums, taken, strict=True)]
