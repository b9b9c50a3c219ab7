"""Model-written, model-labelled questions on tables, and on tools that need teaching.

A data set is a folder NAME, and NAME.jsonl beside it. Those in unread/ are only ever counted.
"""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import create_model

from cases import Case, Score, World
from records import Record
from surestep.evals.tasks import Task
from surestep.tools.loading import load_tools
from task_scores import score_task

_HERE = Path(__file__).parent
TUNING, UNREAD, TEACHING = _HERE / "tuning", _HERE / "unread", _HERE / "teaching"


def _world(tools: str) -> World:
    return World(load_tools([tools]))


def _cases(file: Path, tools: str, *, typed: bool = False, **options: Any) -> list[Case]:
    cases = []
    for row in map(json.loads, file.read_bytes().splitlines()):
        fields, task = row.pop("fields", {}), Task(**row)
        kinds: dict[str, Any] = {k: str if isinstance(v, str) else float for k, v in fields.items()}
        own = {"output_cls": create_model("Answer", **kinds)} if typed else {}
        cases.append(
            Case(
                id=task.id,
                kind=task.kind,
                category=file.stem,
                tool_set=file.stem,
                messages=(task.question,),
                start=partial(_world, tools),
                score=partial(_score_fields, fields) if typed else partial(score_task, task),
                options=options | own,
            )
        )
    return cases


def table_cases(folder: Path, *, typed: bool = False) -> list[Case]:
    files = sorted(folder.glob("*.jsonl"))
    return [
        c for file in files for c in _cases(file, f"tables:{file.with_suffix('')}", typed=typed)
    ]


def teaching_cases(*, taught: bool) -> list[Case]:
    examples = TEACHING / "examples.toml" if taught else False
    return _cases(TEACHING / "tasks.jsonl", str(TEACHING / "tools.py"), examples=examples)


def _score_fields(fields: dict[str, Any], record: Record) -> Score:
    if (output := record.turns[-1].output) is None:
        return Score("no valid object")
    wrong = [name for name, value in fields.items() if not _same(value, output[name])]
    return Score(f"{wrong[0]} is wrong" if wrong else None)


def _same(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, str):
        return wanted.casefold() == given.strip().casefold()
    return math.isclose(wanted, given, abs_tol=0.006)
