"""A sample of the Berkeley Function Calling Leaderboard, run through the whole agent.

The data is by the Gorilla team at UC Berkeley, under Apache 2.0. It is read from their `bfcl-eval`
wheel, which is fetched on first use. Only ids that end in 0 are read, so that the rest stay
unseen for an independent check.
"""

import json
import re
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from llama_index.core.tools import FunctionTool, ToolMetadata
from pydantic import BaseModel, Field, create_model

from surestep.core.reply import Call
from surestep.evals.scoring import Attempt
from surestep.evals.tasks import Task

PACKAGE = "bfcl-eval==2026.3.23"
CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
_SCALARS = {"string": str, "integer": int, "float": float, "boolean": bool}


@dataclass(frozen=True)
class Case:
    task: Task
    functions: list[dict[str, Any]]
    truth: list[dict[str, Any]]
    """For each call, its name and the accepted values of each argument, where "" means none."""

    def tools(self) -> list[FunctionTool]:
        # The data gives no results, so every function returns the same one.
        return [
            FunctionTool(
                lambda **_: 42,
                ToolMetadata(spec["description"], spec["name"], _model(spec["parameters"])),
            )
            for spec in self.functions
        ]

    def is_right(self, attempt: Attempt) -> bool:
        """Every call in the turn counts: one too many is a miss."""
        return not attempt.error and _pair_up(self.truth, list(attempt.calls))


def load(cache: Path) -> list[Case]:
    """The cases, with the categories interleaved so that a partial run covers them all."""
    if not list(cache.glob("bfcl_eval-*.whl")):
        fetch = ["uv", "tool", "run", "pip", "download", "-q", "--no-deps", "-d", str(cache)]
        subprocess.run([*fetch, PACKAGE], check=True)
    placed = []
    with zipfile.ZipFile(next(cache.glob("bfcl_eval-*.whl"))) as wheel:

        def rows(name: str) -> list[dict[str, Any]]:
            lines = wheel.read(f"bfcl_eval/data/{name}.json").splitlines()
            return [row for row in map(json.loads, lines) if row["id"].endswith("0")]

        for kind in CATEGORIES:
            answers = [] if kind == "irrelevance" else rows(f"possible_answer/BFCL_v4_{kind}")
            truths = {row["id"]: row["ground_truth"] for row in answers}
            questions = rows(f"BFCL_v4_{kind}")
            for index, row in enumerate(questions):
                text = row["question"][0][-1]["content"]
                task = Task(id=row["id"], kind=kind, question=text, needs_tools=False)
                case = Case(task, row["function"], truths.get(row["id"], []))
                placed.append((index / len(questions), case))
    return [case for _, case in sorted(placed, key=lambda pair: pair[0])]


def _type(schema: dict[str, Any]) -> Any:
    kind = schema.get("type")
    if kind in ("array", "tuple"):
        return list[_type(schema.get("items", {}))]
    if kind == "dict":
        return _model(schema) if schema.get("properties") else dict
    return Literal[tuple(schema["enum"])] if "enum" in schema else _SCALARS.get(kind, Any)


def _model(schema: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, (name, spec) in enumerate(schema["properties"].items()):
        default = ... if name in schema.get("required", ()) else spec.get("default")
        fields[f"p{index}"] = (
            _type(spec),
            Field(default, alias=name, description=spec.get("description")),
        )
    return create_model("Arguments", **fields)


def _accepts(accepted: Any, given: Any) -> bool:
    if isinstance(accepted, dict):
        return (
            isinstance(given, dict)
            and set(given) <= set(accepted)
            and all(
                any(_accepts(option, given[name]) for option in options)
                if name in given
                else "" in options
                for name, options in accepted.items()
            )
        )
    if isinstance(accepted, list):
        same_length = isinstance(given, list) and len(given) == len(accepted)
        return same_length and all(map(_accepts, accepted, given))
    if isinstance(accepted, str) and isinstance(given, str):
        return _standard(accepted) == _standard(given)
    return bool(accepted == given) and isinstance(accepted, bool) == isinstance(given, bool)


def _standard(text: str) -> str:
    """The leaderboard compares text without regard to case, spaces and a few marks."""
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def _pair_up(truth: list[dict[str, Any]], calls: list[Call]) -> bool:
    if not truth:
        return not calls
    [(name, accepted)] = truth[0].items()
    return any(
        call.tool == name
        and _accepts(accepted, call.args)
        and _pair_up(truth[1:], calls[:index] + calls[index + 1 :])
        for index, call in enumerate(calls)
    )
