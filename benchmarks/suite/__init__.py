"""72 model-written, model-labelled tasks over six tool sets. Each set is a .py and a .jsonl."""

from collections.abc import Iterable
from pathlib import Path

from surestep.evals.task_files import read_tasks
from surestep.evals.tasks import Task

FOLDER = Path(__file__).parent
CALL_CAP = 6
TUNING = ("shop", "office", "travel", "maths")
# Whole tool sets are set aside, and not just questions. Do not tune on these.
HELD_OUT = ("library", "servers")


def tasks(sets: Iterable[str]) -> list[Task]:
    return [task for name in sets for task in read_tasks(FOLDER / f"{name}.jsonl")]
