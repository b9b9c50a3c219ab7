"""The multi_turn_base category, on BFCL's own simulated file system, car, broker and so on."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from bfcl import wheel
from bfcl.functions import as_tool
from cases import Case, Score, World
from records import Record

CATEGORY = "multi_turn_base"
# BFCL's own limit. Some of its turns need more calls than our usual limit allows.
MAX_STEPS = 20


def cases() -> list[Case]:
    truths = wheel.answers(CATEGORY)
    return [
        Case(
            id=row["id"],
            kind=CATEGORY,
            category=CATEGORY,
            tool_set=row["id"],
            messages=tuple(turn[-1]["content"] for turn in row["question"]),
            start=partial(_world, row),
            score=partial(_score, row, truths[row["id"]]),
            max_steps=MAX_STEPS,
        )
        for row in wheel.questions(CATEGORY)
    ]


def _unused_name() -> str:
    """BFCL keeps an environment for each model name, so a new name gets a fresh one."""
    return f"run_{uuid.uuid4().hex}"


def _world(row: dict[str, Any]) -> World:
    execute = wheel.module("eval_checker.multi_turn_eval.multi_turn_utils")
    _, environments = execute.execute_multi_turn_func_call(
        [], row["initial_config"], row["involved_classes"], _unused_name(), row["id"]
    )
    files = wheel.module("constants.executable_backend_config").MULTI_TURN_FUNC_DOC_FILE_MAPPING
    return World(
        [
            as_tool(spec, _with_plain_arguments(getattr(environment, spec["name"]), spec))
            for name, environment in environments.items()
            for spec in wheel.lines(f"multi_turn_func_doc/{files[name]}")
            if spec["name"] not in row.get("excluded_function", ())
        ]
    )


def _with_plain_arguments(method: Callable[..., Any], spec: dict[str, Any]) -> Callable[..., Any]:
    """Defaults are left to the method, since some descriptions give None as the text "None"."""
    properties, required = spec["parameters"]["properties"], spec["parameters"].get("required", ())

    def call(**arguments: Any) -> Any:
        given = {
            name: value
            for name, value in arguments.items()
            if name in required or value != properties[name].get("default")
        }
        return method(**to_jsonable_python(given, exclude_none=True))

    return call


def _score(row: dict[str, Any], truth: list[list[str]], record: Record) -> Score:
    """BFCL's checker makes the calls again, and compares the state and results after each turn."""
    # The checker evaluates this text, so what the model wrote goes in only as literals.
    steps = [[[f"{call.tool}(**{call.args!r})"] for call in turn.calls] for turn in record.turns]
    check = wheel.module("eval_checker.multi_turn_eval.multi_turn_checker").multi_turn_checker
    verdict = check(steps, truth, row, CATEGORY, _unused_name())
    return Score(None if verdict["valid"] else verdict["error_message"])
