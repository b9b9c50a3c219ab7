"""Runs as a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from surestep.durable.records import Run

_COLUMNS = ("id", "status", "agent", "question", "answer", "error")


def _cell(text: str | None) -> str:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = re.match(r"\s*[=+@-]", text or "") and not re.fullmatch(r"-[\d.]+", text or "")
    return f"'{text}" if is_formula else text or ""


def as_csv(runs: Iterable[Run]) -> str:
    out = io.StringIO()
    rows = ([_cell(getattr(run, column)) for column in _COLUMNS] for run in runs)
    csv.writer(out).writerows([_COLUMNS, *rows])
    return "\ufeff" + out.getvalue()  # Without the mark, Excel garbles Chinese.
