"""The live categories, which real users wrote. The first step's calls are all that is scored."""

import hashlib
from functools import partial
from typing import Any

from bfcl import wheel
from bfcl.functions import as_tool
from cases import Case, Score, World
from records import Record

WITH_ANSWERS = ("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple")
CATEGORIES = (*WITH_ANSWERS, "live_irrelevance", "live_relevance")


def cases(*, tuning: bool = False) -> list[Case]:
    """A fifth are for tuning, and the rest are only counted."""
    truths = {key: truth for name in WITH_ANSWERS for key, truth in wheel.answers(name).items()}
    return [
        _case(category, row, truths.get(row["id"]))
        for category in CATEGORIES
        for row in wheel.questions(category)
        if _is_for_tuning(row["id"]) == tuning
    ]


def _is_for_tuning(key: str) -> bool:
    return hashlib.sha256(f"tuning {key}".encode()).digest()[0] % 5 == 0


def _case(category: str, row: dict[str, Any], truth: Any) -> Case:
    *earlier, question = row["question"][0]
    return Case(
        id=row["id"],
        kind=category,
        category=category,
        tool_set=row["id"],
        messages=(question["content"],),
        start=partial(_world, row["function"]),
        score=partial(_score, category, row["function"], truth),
        instructions="\n\n".join(m["content"] for m in earlier if m["role"] == "system") or None,
        history=tuple(message for message in earlier if message["role"] != "system"),
        first_calls_only=True,
    )


def _world(functions: list[dict[str, Any]]) -> World:
    return World([as_tool(spec, lambda **_: "done") for spec in functions])


def _score(category: str, functions: list[dict[str, Any]], truth: Any, record: Record) -> Score:
    calls = [{call.tool: call.args} for call in record.turns[0].calls]
    if category == "live_irrelevance":
        return Score("no function fits, and one was called" if calls else None)
    if not calls:
        return Score("no function was called")
    if category == "live_relevance":
        return Score(None)
    python = wheel.module("constants.enums").Language.PYTHON
    check = wheel.module("eval_checker.ast_eval.ast_checker").ast_checker
    verdict = check(functions, calls, truth, python, category, wheel.MODEL)
    return Score(None if verdict["valid"] else str(verdict["error"][0]))
