"""Whether spreadsheets that people published give a right total, or else say why not.

    python benchmarks/spreadsheets.py FOLDER

FOLDER stays out of the project. Its expected.json lists a `file` and the `total` of one column.
"""

import io
import json
import math
import sys
from collections import Counter
from contextlib import redirect_stderr, suppress
from pathlib import Path

from surestep_tools import ToolError, table_tools


def outcome(file: Path, wanted: float) -> str:
    """A column's name is the reader's own, so the total may be under any."""
    try:
        with redirect_stderr(io.StringIO()) as told:
            tools = table_tools(file, sql=False)
    except ToolError:
        return "refused"
    for tool in tools:
        with suppress(ToolError):
            figures = [n for n in tool.fn(get="total").values() if isinstance(n, int | float)]
            if any(math.isclose(figure, wanted, rel_tol=1e-6) for figure in figures):
                return "right"
    return "no right total, with notes" if told.getvalue() else "no right total, with no note"


def main() -> None:
    folder = Path(sys.argv[1])
    cases = json.loads((folder / "expected.json").read_bytes())
    found = {case["file"]: outcome(folder / case["file"], case["total"]) for case in cases}
    for name, result in found.items():
        print(f"{name}: {result}")
    print(dict(Counter(found.values())))


if __name__ == "__main__":
    main()
