"""Reading tasks from JSONL, JSON or CSV, as editors and spreadsheets save them."""

import csv
import difflib
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from surestep.errors import UsageError
from surestep.evals.tasks import Task
from surestep.protocols.tool_schema import ToolSchema
from surestep.system.files import read_text
from surestep.text.formatting import suggest

LARGEST_FILE = 20 * 2**20
_FIELDS = {name: name for name in Task.model_fields} | {
    **dict.fromkeys(("prompt", "input", "问题"), "question"),
    **dict.fromkeys(("expected", "expect", "expected_values", "answer", "答案"), "answer_has"),
    "expected_calls": "calls",
}

Row = tuple[int, Mapping[str, Any]]


class _BadRowError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@contextmanager
def _rows(path: Path) -> Iterator[Iterator[Row]]:
    """A file's rows. A bad one, also if the caller finds it so, is an error with its line."""
    # Tasks that were pasted from a chat come in a code fence. The line numbers stay the same.
    text = re.sub(r"\A```\w*|(?<=\n)```\s*\Z", "", read_text(path, LARGEST_FILE))
    is_json = path.suffix.lower() in (".jsonl", ".json", ".ndjson") or text.lstrip()[:1] in "{["
    try:
        yield _json_rows(text) if is_json else _table_rows(text)
    except _BadRowError as error:
        problem = str(error).rstrip(".")
        problem += "" if problem.endswith("?") else "."
        raise UsageError(
            f"{path}, line {error.line}: {problem}\nFix that line and run again."
        ) from error


def read_rows(path: Path) -> list[Row]:
    """Each row with its line, and with its fields under their usual names."""
    with _rows(path) as rows:
        return [
            (line, {_FIELDS.get(_field(key), key): value for key, value in row.items()})
            for line, row in rows
        ]


def read_tasks(path: Path, tools: Iterable[ToolSchema] | None = None) -> list[Task]:
    """All the tasks, with their calls checked against `tools`, or an error with the bad line."""
    schemas = None if tools is None else {tool.name: tool for tool in tools}
    with _rows(path) as rows:
        tasks = [_task(line, row, schemas) for line, row in rows]
    if not tasks:
        raise UsageError(f"{path} holds no tasks. Add a row with a question and its answer_has.")
    return tasks


def _field(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


def _task(line: int, row: Mapping[str, Any], tools: Mapping[str, ToolSchema] | None) -> Task:
    fields: dict[str, Any] = {}
    for key, value in row.items():
        name = _FIELDS.get(_field(key))
        # Other columns are the user's own notes, but a near miss would silently weaken the check.
        if name is None and (near := difflib.get_close_matches(_field(key), _FIELDS, 1, 0.8)):
            raise _BadRowError(line, f'there is no field "{key}". Did you mean {near[0]}?')
        if name in fields:
            raise _BadRowError(line, f"{name} is given twice")
        if name and value is not None and not (isinstance(value, str) and not value.strip()):
            fields[name] = value
    try:
        task = Task.model_validate({"id": f"line {line}"} | fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        problem = f"{where}: {cause}" if where else cause
        raise _BadRowError(
            line, f"{where} is missing" if first["type"] == "missing" else problem
        ) from error
    for call in task.calls or ():
        if tools and call.tool not in tools:
            raise _BadRowError(line, f'there is no tool "{call.tool}". {suggest(call.tool, tools)}')
        known = tools[call.tool].properties if tools else call.args
        open_ended = tools and tools[call.tool].parameters.get("additionalProperties")
        if (wrong := set(call.args) - set(known)) and not open_ended:
            name = wrong.pop()
            raise _BadRowError(
                line, f'{call.tool} has no argument "{name}". {suggest(name, known)}'
            )
    return task


def _json_rows(text: str) -> Iterator[Row]:
    """One object after another, on one line each or not, and inside a list or not."""
    decoder, gap = json.JSONDecoder(), re.compile(r"(?:[\s,\[\]\ufeff\x1a]|(?:#|//).*)*")
    at, line = 0, 1
    while (between := gap.match(text, at)) and between.end() < len(text):
        start = between.end()
        line += text.count("\n", at, start)
        try:
            row, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise _BadRowError(
                line, f"it is not valid JSON ({getattr(error, 'msg', error)})"
            ) from error
        if not isinstance(row, dict):
            raise _BadRowError(line, 'a task is an object, such as {"question": ...}')
        yield line, row
        line += text.count("\n", start, at)


def _table_rows(text: str) -> Iterator[Row]:
    lines = text.rstrip("\x1a").split("\n")
    start, delimiter = _find_header(lines)
    reader = csv.reader(
        io.StringIO("\n".join(lines[start:])),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    header: list[str] = []
    line = start + 1
    try:
        for cells in reader:
            if not header:
                header = cells
                named = [_FIELDS[name] for name in map(_field, header) if name in _FIELDS]
                if twice := [name for name in named if named.count(name) > 1]:
                    raise _BadRowError(line, f"{twice[0]} is given twice")
            elif any(cell.strip() for cell in cells[len(header) :]):
                raise _BadRowError(
                    line, f"it has more cells than the header; quote text that holds {delimiter!r}"
                )
            elif any(map(str.strip, cells)) and cells != header:
                row = dict(zip(header, cells, strict=False))
                yield line, {k: _cell(k, v, delimiter, line) for k, v in row.items()}
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise _BadRowError(line, f"it is not valid CSV ({error})") from error


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The header's line and delimiter. Titles and a `sep=` line may come before it."""
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            names = [_FIELDS.get(_field(cell.strip(' "'))) for cell in line.split(delimiter)]
            if "question" in names and len(names) > 1:
                return index, delimiter
    if _FIELDS.get(_field(lines[0].strip(' "'))) == "question":
        return 0, "\t"  # A single column, in which a comma is only a comma.
    raise _BadRowError(1, "there is no header row, such as question,answer_has")


def _cell(column: str, text: str, delimiter: str, line: int) -> str:
    """Where cells are not split on commas, a spreadsheet may have written 41.4 as 41,4."""
    if _FIELDS.get(_field(column)) != "answer_has":
        return text
    if re.fullmatch(r"-?[\d.]+E\+\d+", text.strip()):
        raise _BadRowError(line, f"{text} looks rounded by a spreadsheet; write the number in full")
    if delimiter == ";" and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text.strip()):
        raise _BadRowError(
            line, f"{text} could be a decimal or thousands; write it as JSON, like [1234.5]"
        )
    decimal = re.fullmatch(r"(-?\d+|-?\d{1,3}(?:\.\d{3})+),(\d+)", text.strip())
    if decimal and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", decimal[0]):
        if delimiter == ",":
            raise _BadRowError(
                line, f"{text} is unclear; write 20|30 for two values, or 20.3 for one"
            )
        return f"{decimal[1].replace('.', '')}.{decimal[2]}"
    return text
