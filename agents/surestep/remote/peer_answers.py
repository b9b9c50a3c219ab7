"""Putting an answer together from whatever an A2A server sends."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from a2a import types
from a2a.types import TaskState
from google.protobuf.json_format import MessageToDict
from pydantic import ValidationError

from surestep.errors import ServiceError
from surestep.remote import wire
from surestep.text.formatting import as_text, clip
from surestep.types import Call, Reply

_LONGEST = 8 * 2**20
_WORKING = (
    TaskState.TASK_STATE_UNSPECIFIED,
    TaskState.TASK_STATE_SUBMITTED,
    TaskState.TASK_STATE_WORKING,
)
_ENDINGS = {
    TaskState.TASK_STATE_FAILED: "failed",
    TaskState.TASK_STATE_REJECTED: "refused the question",
    TaskState.TASK_STATE_CANCELED: "cancelled the task",
    TaskState.TASK_STATE_AUTH_REQUIRED: "wants a sign-in",
}


class Answered(wire.Outcome):
    context_id: str = ""
    open_task: str = ""
    """The task that the next message belongs to, if the peer asked something back."""


def _text(parts: Iterable[types.Part], between: str = "\n") -> str:
    """`between` goes between two parts of text, which in an artifact are pieces of a stream."""
    text, last = "", "text"
    for part in parts:
        kind, piece = part.WhichOneof("content"), part.text or part.url
        if kind == "data":
            piece = as_text(MessageToDict(part.data))
        elif kind == "raw":
            piece = f"[a file that is not shown: {part.filename or part.media_type}]"
        text += (between if kind == last == "text" else "\n") * bool(text) + piece
        last = kind or ""
    return text


class Gathered:
    def __init__(self, url: str, on_call: Callable[[Call], None]) -> None:
        self._url, self._on_call = url, on_call
        self.task_id = self._context_id = self._said = ""
        self._state = TaskState.TASK_STATE_UNSPECIFIED
        self._artifacts: dict[str, str] = {}
        self._outcome: wire.Outcome | None = None

    @property
    def working(self) -> bool:
        return self._state in _WORKING

    def add(self, response: types.StreamResponse) -> None:
        match response.WhichOneof("payload"):
            case "message":
                self._context_id, self._said = (
                    response.message.context_id,
                    _text(response.message.parts),
                )
                self._state = TaskState.TASK_STATE_COMPLETED
            case "task":
                task = response.task
                self._status(task.id, task.context_id, task.status)
                for artifact in task.artifacts:
                    self._artifact(artifact, append=False)
                said = [m for m in task.history[-1:] if m.role == types.Role.ROLE_AGENT]
                self._said = self._said or "".join(_text(message.parts) for message in said)
            case "status_update":
                update = response.status_update
                self._status(update.task_id, update.context_id, update.status)
                with suppress(ValidationError):
                    if progress := wire.unpack(wire.Progress, MessageToDict(update.metadata)):
                        self._on_call(progress.call)
            case "artifact_update":
                added = response.artifact_update
                self._artifact(added.artifact, append=added.append)
        if len(self._said) + sum(map(len, self._artifacts.values())) > _LONGEST:
            raise ServiceError(f"the agent at {self._url} sent over 8 MB. Ask it for less.")

    def _status(self, task_id: str, context_id: str, status: types.TaskStatus) -> None:
        self.task_id, self._context_id, self._state = task_id, context_id, status.state
        self._said = _text(status.message.parts) or self._said

    def _artifact(self, artifact: types.Artifact, *, append: bool) -> None:
        before = self._artifacts.get(artifact.artifact_id, "") if append else ""
        self._artifacts[artifact.artifact_id] = before + _text(artifact.parts, "")
        with suppress(ValidationError):  # The text is the answer, whatever the rest has become.
            metadata = MessageToDict(artifact.metadata)
            self._outcome = wire.unpack(wire.Outcome, metadata) or self._outcome

    def answered(self) -> Answered:
        if ending := _ENDINGS.get(self._state):
            cause = clip(self._said, 2000) or "it gave no reason. See its log."
            raise ServiceError(f"the agent at {self._url} {ending}: {cause}")
        asks_back = self._state == TaskState.TASK_STATE_INPUT_REQUIRED
        results = "\n\n".join(filter(None, self._artifacts.values()))
        text = (self._said or results) if asks_back else (results or self._said)
        if self.working or not text.strip():
            raise ServiceError(f"the agent at {self._url} ended with no answer. See its log.")
        outcome = self._outcome or wire.Outcome(reply=Reply(text=text))
        return Answered(
            reply=outcome.reply.model_copy(update={"text": text}),
            steps=outcome.steps,
            context_id=self._context_id,
            open_task=self.task_id * asks_back,
        )
