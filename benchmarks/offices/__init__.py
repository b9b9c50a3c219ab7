"""Whole offices, each with its tables and documents in one agent.

They are model-written and model-labelled. Those in unread/ are only ever counted.
"""

import json
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

from cases import Case, Score, World
from records import Record
from surestep.evals.scoring import holds
from surestep.evals.tasks import Task
from surestep.sources import working
from surestep_tools import calculate, document_tools, table_tools

_HERE = Path(__file__).parent
TUNING, UNREAD = _HERE / "tuning", _HERE / "unread"
_NONE = re.compile(r"(?i)\b(?:no|not|none|cannot|zero|0)\b|n['’]t\b|没|无|未|找不到|不存在|\D0\D")
_UNKNOWN = re.compile(r"(?i)could not work|couldn't work|(?:not|n't) know|没能得出|不知道")


@cache
def _world(folder: Path) -> World:
    about = json.loads((folder / "office.json").read_bytes())
    tables = table_tools(folder / "tables", description=about["description"], terms=about["terms"])
    searching = f"Search the documents. {about['documents']}"
    return World([*tables, *document_tools(folder / "documents", description=searching), calculate])


def _score(row: dict[str, Any], record: Record) -> Score:
    last = record.turns[-1]
    answer = working.without(last.answer)
    if row.get("none"):
        miss = None if _NONE.search(answer) else "it does not say that there is none"
    else:
        wanted = Task(question=row["question"], answer_has=row["answer_has"]).answer_has
        lacking = (value[0] for value in wanted if not any(holds(answer, way) for way in value))
        miss = next((f"{value} is not in the answer" for value in lacking), None)
    is_flagged = bool(last.error or last.unsupported or _UNKNOWN.search(answer))
    return Score(last.error or miss, unflagged=bool(miss) and not is_flagged)


def cases(folder: Path) -> list[Case]:
    return [
        Case(
            id=row["id"],
            kind=row["kind"],
            category=office.name,
            tool_set=office.name,
            messages=(*row.get("earlier", ()), row["question"]),
            start=partial(_world, office),
            score=partial(_score, row),
            instructions=f"Today is {json.loads((office / 'office.json').read_bytes())['today']}.",
        )
        for office in sorted(folder.iterdir())
        for row in map(json.loads, (office / "tasks.jsonl").read_bytes().splitlines())
    ]
