"""Saving a query's result for a spreadsheet program, which must not take its text for formulas."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surestep.errors import UsageError

if TYPE_CHECKING:
    from pandas import DataFrame

_FORMULA = re.compile(r"\s*[=+\-@]")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _as_csv(table: "DataFrame") -> bytes:
    # Without the mark at its start, Excel does not read it as UTF-8.
    return str(table.map(_inert).rename(columns=_inert).to_csv(index=False)).encode("utf-8-sig")


def _as_workbook(table: "DataFrame") -> bytes:
    data, options = io.BytesIO(), {"strings_to_formulas": False, "strings_to_urls": False}
    table.to_excel(data, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return data.getvalue()


def save_table(table: "DataFrame", path: Path) -> None:
    write = {".csv": _as_csv, ".xlsx": _as_workbook}.get(path.suffix.lower())
    if write is None:
        raise UsageError("give a file that ends in .csv or .xlsx, as in /save result.xlsx.")
    try:
        data = write(table)
        with path.expanduser().open("xb") as file:
            file.write(data)
    except OSError as error:
        raise UsageError(f"cannot save {path}: {error.strerror}. Give another name.") from None
    except ValueError as error:
        raise UsageError(f"cannot save {path}: {error}\nSave it as CSV.") from None
