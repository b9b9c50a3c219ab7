"""Strict scoring: a value must be in the answer, and must have come from a tool."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from pydantic import Field

from surestep.agent.endings import last_resort
from surestep.evals.tasks import ExpectedCall, Task
from surestep.language.detection import language_of
from surestep.prompts import say
from surestep.sources import working
from surestep.text.formatting import as_text, call_text, leaves, occurs, one_line
from surestep.types import Call, Record, Request, Usage

_NUMBER = re.compile(
    r"(?<![a-z\d.])(?<![a-z]-)(?:(?<![\d)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
    r"(?:e[-+]?\d{1,3})?"
)
_WITH_DECIMAL_COMMA = re.compile(r"(?<![\w.,\[])-?(?:\d{1,3}(?:\.\d{3})+|\d+),\d{1,2}(?!\d|,\d)")
_PROTOCOL_TEXT = re.compile(
    r"^\W*(?:Thought|Action|Action Input|Observation)\W{0,2}:|</?tool_(?:call|response)>"
    r'|^\W*"name"\s*:.*"(?:arguments|parameters)"',
    re.MULTILINE,
)


class Attempt(Record):
    """What an agent did on one task."""

    answer: str = ""
    calls: tuple[Call, ...] = ()
    error: str | None = None
    status: str = ""
    usage: Usage = Field(default_factory=Usage)
    questions: int = 0
    """How often the user was asked about a held write."""


class Score(Record):
    miss: str | None
    """Why the turn was wrong, or None if it was right."""
    stray_calls: int
    broken: bool
    """It ended in an exception, or with protocol text as its answer."""


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").casefold().split())


def _values_of(call: Call) -> set[str]:
    return {as_text(leaf).lower() for leaf in leaves(call.args)}


def holds(text: str, value: str) -> bool:
    """Whether `text` has the value as a whole: 28 is in "28.0", and not in "128" or "-28"."""
    text, value = _folded(text), _folded(value)
    if not _NUMBER.fullmatch(value):
        return occurs(value, text)
    wanted = Decimal(value.replace(",", ""))
    decimals = 0 if wanted == wanted.to_integral() else -int(wanted.as_tuple().exponent)
    # 3.14 is met by 3.14159, but 3 is not met by 3.4.
    slack = Decimal(10) ** -decimals / 2 if decimals else 0
    found = [n.replace(",", "") for n in _NUMBER.findall(text)]
    found += [n.replace(".", "").replace(",", ".") for n in _WITH_DECIMAL_COMMA.findall(text)]
    return any(abs(Decimal(number) - wanted) <= slack for number in found)


def _same(expected: Any, given: Any) -> bool:
    if isinstance(expected, dict):
        return isinstance(given, dict) and all(_same(v, given.get(k)) for k, v in expected.items())
    if isinstance(expected, list):
        same_length = isinstance(given, list) and len(given) == len(expected)
        return same_length and all(map(_same, expected, given))
    return _folded(as_text(expected)) == _folded(as_text(given))


def _match(
    expected: Sequence[ExpectedCall], calls: Sequence[Request]
) -> tuple[list[ExpectedCall], list[Request]]:
    """The expected calls that were not made, and the calls that were not expected."""
    missing, spare = [], list(calls)
    for want in sorted(expected, key=lambda call: -len(call.args)):  # The fussiest choose first.
        fitting = (c for c in spare if c.tool == want.tool and _same(want.args, c.args))
        if found := next(fitting, None):
            spare.remove(found)
        else:
            missing.append(want)
    return missing, spare


def expects(task: Task, held: Sequence[Request], made: Sequence[Call]) -> bool:
    """Whether each held write is a call that the task is still waiting for."""
    missing = _match(task.calls or (), [call for call in made if not call.refused])[0]
    return not _match(missing, held)[1]


def _gave(call: Call, spellings: Iterable[str], task: Task) -> bool:
    if call.error:
        # An error counts only where that call was expected, since errors echo their arguments.
        expected = any(want.tool == call.tool for want in task.calls or ())
        return expected and any(holds(call.error, value) for value in spellings)
    # In JSON, the n of an escaped line break would join the word after it.
    text = re.sub(r"\\[nrt]", " ", call.observation or as_text(call.result))
    return any(holds(text, value) or holds(call.observation, value) for value in spellings)


def _stray(task: Task, calls: Sequence[Call]) -> int:
    if not task.uses_tools:
        return len(calls)
    if task.calls:
        return len(_match(task.calls, calls)[1])
    # With no calls listed, one is needed if it gave an expected value or fed a needed call.
    needed: list[Call] = []
    for call in reversed(calls):
        passed_on = [value for later in needed for value in _values_of(later)]
        if any(_gave(call, value, task) for value in (*task.answer_has, passed_on)):
            needed.append(call)
    return len(calls) - len(needed)


def _miss(task: Task, attempt: Attempt) -> str | None:
    if not task.uses_tools and attempt.calls:
        return f"it needs no tool, and called {attempt.calls[0]}"
    # A call that needs approval can only be asked for. One that was declined is not made.
    made = [call for call in attempt.calls if call.error != say("denied")]
    if missing := _match(task.calls or (), made)[0]:
        return f"it did not call {call_text(missing[0].tool, missing[0].args)}"
    for spellings in task.answer_has:
        in_answer = any(holds(working.without(attempt.answer), value) for value in spellings)
        from_tool = not task.uses_tools or any(_gave(c, spellings, task) for c in attempt.calls)
        if not from_tool:
            cause = "is in the answer, but no tool gave it" if in_answer else "came from no tool"
            return f"{spellings[0]} {cause}"
        if not in_answer:
            return f"{spellings[0]} is not in the answer"
    if attempt.calls and attempt.answer == last_resort(language_of(task.question), attempt.calls):
        return "the model gave no answer, so the results were only listed"
    return None if attempt.answer.strip() else "the answer is empty"


def score(task: Task, attempt: Attempt) -> Score:
    broken = None
    if attempt.error:
        broken = f"it failed: {one_line(attempt.error)}"
    elif _PROTOCOL_TEXT.search(attempt.answer):
        broken = "the answer is protocol text"
    stray = _stray(task, attempt.calls)
    return Score(miss=broken or _miss(task, attempt), stray_calls=stray, broken=bool(broken))


def interval(right: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share, which stays honest for few tasks and at 0 or 100%."""
    z = 1.96
    spread = z * math.sqrt(right * (total - right) / total + z * z / 4)
    middle, scale = right + z * z / 2, total + z * z
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)
