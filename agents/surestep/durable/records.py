"""What is stored for a run, and the run as users see it."""

import re
from typing import Any, Literal

from pydantic import Field

from surestep.text.formatting import to_json
from surestep.types import Call, Held, Record, Reply, Request

FORMAT = 1
STEP_FORMAT = 2
APPLICATION = "surestep"
WORKFLOW = "surestep.run"
# DBOS gives a run only to workers of its version. Steps are found by path, so one serves for all.
VERSION = "1"
DEFAULT = ""
"""In place of an agent's name: the first agent of whichever worker takes the run."""

RunStatus = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]


def queue_of(agent: str) -> str:
    return f"agent:{agent.lower()}"


class RunRequest(Record):
    format: int = FORMAT
    question: str
    agent: str = DEFAULT
    nonce: str
    """Keeps idempotency keys apart when two databases have a run with one id."""
    output_schema: dict[str, Any] | None = None


class Outcome(Record):
    """How a worker left a run. One that waits for approval holds no worker meanwhile."""

    reply: Reply | None = None
    error: str | None = None
    waiting: dict[str, Held | Request] = Field(default_factory=dict)


class SavedStep(Record):
    """A call to a model, a tool, a specialist or a panel's member that has finished."""

    path: str
    result: dict[str, Any] | None = None
    error: str | None = None
    error_kind: str = ""
    attempt: int = 0
    """How many times the run had been retried."""
    format: int = 1
    """Steps are found by the replies that led to them, so a run replays only its own format's."""

    def __str__(self) -> str:
        *above, last = (re.sub(r"( [0-9a-f]{12})? #\d+$", "", p) for p in self.path.split("/")[1:])
        result = self.result or {}
        if "observation" in result:
            return ": ".join([*above, str(Call.model_validate(result))])
        calls = [name for _, name, _ in result.get("calls", ())]
        said = result.get("text") or result.get("reply", {}).get("text") or ", ".join(calls)
        return ": ".join([*above, last, self.error or said])


class Run(Record):
    """A submitted question, as it stood when it was read."""

    id: str
    status: RunStatus
    question: str
    agent: str
    submitted: float
    reply: Reply | None = None
    error: str | None = None
    waiting_for: list[Held | Request] = Field(default_factory=list)
    """The calls that need approval, and the writes that are held."""

    @property
    def pending(self) -> list[Held]:
        """Those that are held, each with its reason and its preview."""
        return [request for request in self.waiting_for if isinstance(request, Held)]

    @property
    def settled(self) -> bool:
        """Whether nothing more will happen unless somebody acts."""
        return self.status not in ("queued", "running")

    @property
    def answer(self) -> str | None:
        """None until the run is done. A typed answer is given as JSON."""
        if self.reply and self.reply.output is not None:
            return to_json(self.reply.output)
        return self.reply.text if self.reply else None

    def __str__(self) -> str:
        waiting = ", ".join(request.text for request in self.waiting_for)
        return self.answer or self.error or (f"waiting for {waiting}" if waiting else self.status)
