"""Reading tasks from JSONL, JSON or CSV, as editors and spreadsheets save them."""

import csv
import difflib
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from surestep.errors import UsageError
from surestep.evals.tasks import Task
from surestep.schemas.tool_schema import ToolSchema
from surestep.system.console import note
from surestep.system.files import read_text
from surestep.text.formatting import suggest
from surestep_tools import ToolError
from surestep_tools.common.sheets import WORKBOOKS, sheets

LARGEST_FILE = 20 * 2**20
_FIELDS = {name: name for name in Task.model_fields} | {
    **dict.fromkeys(("prompt", "input", "问题"), "question"),
    **dict.fromkeys(("expected", "expect", "expected_values", "answer", "答案"), "answer_has"),
    **dict.fromkeys(("expected_answer", "expected_value", "correct_answer"), "answer_has"),
    "expected_calls": "calls",
}

# A column of such a name is meant to be checked, and is not the user's own notes.
_EXPECTS = re.compile(
    "expect|answer|result|output|correct|gold|truth|target|should|must|答|期望|预期"
)
_AMOUNT = re.compile(r"(?:[$€£¥￥]|EUR|USD|CHF)?\s?(-?\d[\d.,\s]*?)\s?(?:[$€£¥￥元]|EUR|USD|CHF)?")

Row = tuple[int, Mapping[str, Any]]


class _BadRowError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def _text_of(path: Path) -> str:
    """A workbook's first sheet is given as tab-separated text."""
    if path.suffix.lower() not in WORKBOOKS:
        return read_text(path, LARGEST_FILE)
    try:
        _, rows = next(sheets(path), ("", []))
    except ToolError as error:
        raise UsageError(str(error)) from None
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def has_header(text: str) -> bool:
    """Whether it is a table with a column of questions."""
    with suppress(_BadRowError):
        return bool(_find_header(text.split("\n", 20)))
    return False


@contextmanager
def _rows(path: Path) -> Iterator[Iterator[Row]]:
    """A file's rows. A bad one, also if the caller finds it so, is an error with its line."""
    # Tasks that were pasted from a chat come in a code fence. The line numbers stay the same.
    text = re.sub(r"\A```\w*|(?<=\n)```\s*\Z", "", _text_of(path))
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


def read_tasks(
    path: Path, tools: Iterable[ToolSchema] | None = None, agent: str | None = None
) -> list[Task]:
    """The tasks for that agent, with calls checked against `tools`, or an error with the line."""
    schemas = None if tools is None else {tool.name: tool for tool in tools}
    with _rows(path) as rows:
        every = list(rows)
        own = [(line, row) for line, row in every if _is_for(agent, row)]
        tasks = [_task(line, row, schemas) for line, row in own]
    if len(own) < len(every):
        note(f"Leaving out {len(every) - len(own)} tasks that are for other agents.")
    if unread := {key for _, row in own for key in row if key and _field(key) not in _FIELDS}:
        note(f"warning: these columns are not scored: {', '.join(sorted(unread))}.", "yellow")
    if not tasks:
        raise UsageError(f"{path} holds no tasks. Add a row with a question and its answer_has.")
    return tasks


def _is_for(agent: str | None, row: Mapping[str, Any]) -> bool:
    named = next((str(v or "").strip() for key, v in row.items() if _field(key) == "agent"), "")
    return not (agent and named) or named.lower() == agent.lower()


def _field(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


def _task(line: int, row: Mapping[str, Any], tools: Mapping[str, ToolSchema] | None) -> Task:
    fields: dict[str, Any] = {}
    for key, value in row.items():
        name = _FIELDS.get(_field(key))
        # Other columns are the user's own notes, but a near miss would silently weaken the check.
        if name is None and (near := difflib.get_close_matches(_field(key), _FIELDS, 1, 0.8)):
            raise _BadRowError(line, f'there is no field "{key}". Did you mean {near[0]}?')
        if name is None and _EXPECTS.search(_field(key)):
            raise _BadRowError(
                line, f'there is no field "{key}". Name it answer_has, calls or notes'
            )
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
    return "|".join(_expected(part, delimiter, line) for part in text.split("|"))


def _expected(text: str, delimiter: str, line: int) -> str:
    if amount := _AMOUNT.fullmatch(text.strip()):  # An answer may name the currency in any way.
        text = re.sub(r"\s(?=\d{3}\b)", "", amount[1])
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
