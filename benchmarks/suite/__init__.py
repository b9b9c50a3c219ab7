"""108 model-written, model-labelled tasks over ten tool sets. Each set is a .py and a .jsonl."""

import random
from collections.abc import Iterable
from pathlib import Path

from surestep.evals.task_files import read_tasks
from surestep.evals.tasks import Task

FOLDER = Path(__file__).parent
CALL_CAP = 6
TUNING = ("shop", "office", "travel", "maths", "library")
# Whole tool sets are set aside, and not just questions. Do not tune on these.
HELD_OUT = ("servers", "school")
BUILT_IN = ("calculator", "documents", "api")


def tasks(sets: Iterable[str]) -> list[Task]:
    return [task for name in sets for task in read_tasks(FOLDER / f"{name}.jsonl")]


def for_peers() -> list[Task]:
    """The peers are slow, so they get a fixed random sample of the tasks that were set aside."""
    aside = tasks(HELD_OUT)
    chosen = random.Random(0).sample(range(len(aside)), 20)  # noqa: S311
    return [aside[index] for index in sorted(chosen)]
