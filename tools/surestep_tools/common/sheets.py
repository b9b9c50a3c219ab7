"""Reading the sheets of a workbook as rows of text."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_Range = tuple[tuple[int, int], tuple[int, int]]


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _fill_down(rows: list[list[Any]], merged: Iterable[_Range]) -> None:
    """A label that is merged downwards belongs to each of its rows. An amount counts once."""
    for (top, left), (bottom, _) in merged:
        if top < len(rows) and left < len(rows[top]):
            cell, is_first = rows[top][left], not any(rows[top][:left])
            if is_first or not isinstance(cell, int | float):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = cell


def sheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet that is not empty, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    cells = book.get_sheet_by_name(sheet.name)
                    if rows := cells.to_python(skip_empty_area=False):
                        _fill_down(rows, cells.merged_cell_ranges or ())
                        yield sheet.name, [[_text(cell) for cell in row] for row in rows]
    except (CalamineError, OSError) as error:
        raise ToolError(
            f"cannot read {path} as a workbook ({short(error, 120)}). "
            "Check the path, and save it with no password."
        ) from None
