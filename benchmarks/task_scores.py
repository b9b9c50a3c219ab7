"""Scoring a record as `surestep eval` scores a task."""

from cases import Score
from records import Record
from surestep.evals import scoring
from surestep.evals.tasks import Task
from surestep.types import Call


def score_task(task: Task, record: Record) -> Score:
    last = record.turns[-1]
    calls = tuple(Call(**dict(call)) for call in last.calls)
    attempt = scoring.Attempt(answer=last.answer, error=last.error, calls=calls)
    return Score(scoring.score(task, attempt).miss)
