"""Reading the sheets of a workbook as rows of text."""

from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def sheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet that is not empty, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    if rows:
                        yield sheet.name, [[_text(cell) for cell in row] for row in rows]
    except (CalamineError, OSError) as error:
        raise ToolError(
            f"cannot read {path} as a workbook ({short(error, 120)}). "
            "Check the path, and save it with no password."
        ) from None
