"""The scores of a run, added up."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cases import Case
from records import Record


class Tally(NamedTuple):
    """A figure that was not measured is empty."""

    right: str
    unwanted_writes: str
    false_claims: str
    questions: str
    stated_and_asked: str
    unflagged: str
    median_calls: str
    median_seconds: str
    seconds_for_each_right: str

    def __str__(self) -> str:
        named = zip(self._fields, self, strict=True)
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in named if value)


def tally(cases: Sequence[Case], records: Mapping[str, Record]) -> Tally:
    """Of those cases that have a record."""
    done = [(case, records[case.id]) for case in cases if case.id in records]
    scores = [case.score(record) for case, record in done]
    seconds = [turn.seconds for _, record in done if record.timed for turn in record.turns]
    calls = [turn.usage.get("model_calls", 0) for _, record in done for turn in record.turns]
    right = sum(score.miss is None for score in scores)
    all_timed = all(record.timed for _, record in done)
    return Tally(
        _share([score.miss is None for score in scores]),
        _share([score.unwanted_write for score in scores]),
        _share([score.false_claim for score in scores]),
        str(sum(turn.questions for _, record in done for turn in record.turns) or ""),
        _share([asked for score in scores for asked in score.stated_and_asked]),
        _share([score.unflagged for score in scores]),
        f"{statistics.median(calls):g}" if any(calls) else "",
        f"{statistics.median(seconds):.1f}" if seconds else "",
        f"{sum(seconds) / right:.0f}" if right and all_timed else "",
    )


def _share(flags: Sequence[bool | None]) -> str:
    known = [flag for flag in flags if flag is not None]
    return f"{sum(known)} of {len(known)} ({sum(known) / len(known):.0%})" if known else ""
