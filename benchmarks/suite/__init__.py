"""108 model-written, model-labelled tasks over ten tool sets. Each set is a .py and a .jsonl."""

from collections.abc import Iterable
from pathlib import Path

from surestep.evals.task_files import read_tasks
from surestep.evals.tasks import Task

FOLDER = Path(__file__).parent
TUNING = ("shop", "office", "travel", "maths", "library")
# Whole tool sets are set aside, and not just questions. Do not tune on these.
HELD_OUT = ("servers", "school")
BUILT_IN = ("calculator", "documents", "api")


def tasks(sets: Iterable[str]) -> list[Task]:
    return [task for name in sets for task in read_tasks(FOLDER / f"{name}.jsonl")]
