"""A step's result as JSON, and back."""

import base64
import json
from collections.abc import Sequence
from typing import Any, TypeVar

from llama_index.core.llms import ChatMessage
from pydantic import BaseModel

from surestep import errors
from surestep.durable.records import STEP_FORMAT, SavedStep
from surestep.errors import SurestepError
from surestep.models.replaying import Original
from surestep.text.formatting import plain
from surestep.text.secrets import redacted_json
from surestep.types import Call, Completion, Record

R = TypeVar("R", bound=Record)

_LARGEST_RESULT = 2**20
_BYTES = "surestep.bytes"
_ERRORS = (errors.TooLongError, errors.UsageError, errors.ModelError, errors.ServiceError)


def _spelt(value: Any) -> Any:
    if isinstance(value, bytes):
        return {_BYTES: base64.b64encode(value).decode()}
    return dict(value) if isinstance(value, BaseModel) else plain(value)


def _unspelt(found: dict[str, Any]) -> Any:
    return base64.b64decode(found[_BYTES]) if _BYTES in found else found


def success(path: str, result: Record, attempt: int) -> SavedStep:
    data = result.model_dump(mode="json")
    if isinstance(result, Call) and len(json.dumps(data["result"])) > _LARGEST_RESULT:
        data["result"] = result.observation
    # Claude and Gemini sign their calls, and want the signatures back with the results.
    if isinstance(result, Completion) and result.calls and result.original:
        data["original"] = json.dumps(result.original.message, default=_spelt)
        data["owner"] = result.original.owner
    return SavedStep(
        path=path, result=json.loads(redacted_json(data)), attempt=attempt, format=STEP_FORMAT
    )


def failure(path: str, error: SurestepError, attempt: int) -> SavedStep:
    kind = next((kind for kind in _ERRORS if isinstance(error, kind)), SurestepError)
    return SavedStep(
        path=path, error=str(error), error_kind=kind.__name__, attempt=attempt, format=STEP_FORMAT
    )


def _failed(step: SavedStep, steps: Sequence[SavedStep]) -> bool:
    """A plain tool that gave an error has still run. A specialist has steps of its own."""
    result = step.result or {}
    if step.error or not result.get("error"):
        return bool(step.error)
    return "observation" not in result or any(s.path.startswith(f"{step.path}/") for s in steps)


def standing(steps: Sequence[SavedStep], attempt: int) -> dict[str, SavedStep]:
    """The steps to replay, by path.

    A retry takes again the failures with which an attempt ended. One that a later step was built
    on has to stay, or the run would take both ways.
    """
    kept: dict[str, SavedStep] = {}
    built_on = {attempt}
    for step in reversed(steps):
        if not _failed(step, steps):
            built_on.add(step.attempt)
        if step.attempt in built_on:
            kept.setdefault(step.path, step)
    return kept


def restore(step: SavedStep, kind: type[R]) -> R:
    """The result, or else the error is raised."""
    if step.result is None:
        raised = next((e for e in _ERRORS if e.__name__ == step.error_kind), SurestepError)
        raise raised(step.error or "")
    data = dict(step.result)
    if original := data.get("original"):
        message = ChatMessage.model_validate(json.loads(original, object_hook=_unspelt))
        data["original"] = Original(data.get("owner", ""), message)
    return kind.model_validate(data)
