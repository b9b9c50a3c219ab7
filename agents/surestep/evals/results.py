"""The totals of one model and protocol over a set of tasks."""

from collections.abc import Sequence
from statistics import fmean
from typing import Self

from surestep.evals.scoring import Attempt, Score, interval, score
from surestep.evals.tasks import Task
from surestep.types import Record


class Scored(Record):
    task: Task
    attempt: Attempt
    score: Score


class Result(Record):
    model: str
    protocol: str
    right: int
    total: int
    interval: tuple[float, float]
    seconds_per_task: float
    tokens_per_task: float
    turns_with_stray_calls: int
    broken_turns: int
    questions: int
    tasks: tuple[Scored, ...]

    @classmethod
    def of(
        cls, model: str, protocol: str, tasks: Sequence[Task], attempts: Sequence[Attempt]
    ) -> Self:
        pairs = zip(tasks, attempts, strict=True)
        rows = [Scored(task=task, attempt=made, score=score(task, made)) for task, made in pairs]
        right = sum(row.score.miss is None for row in rows)
        return cls(
            model=model,
            protocol=protocol,
            right=right,
            total=len(rows),
            interval=interval(right, len(rows)),
            seconds_per_task=fmean(made.usage.seconds for made in attempts),
            tokens_per_task=fmean(made.usage.tokens for made in attempts),
            turns_with_stray_calls=sum(row.score.stray_calls > 0 for row in rows),
            broken_turns=sum(row.score.broken for row in rows),
            questions=sum(made.questions for made in attempts),
            tasks=tuple(rows),
        )

    @property
    def share(self) -> float:
        return self.right / self.total
