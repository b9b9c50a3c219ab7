"""What happens during a turn. Everything that shows, traces or saves a turn reads these."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, SerializationInfo

from surestep.types import Call, Change, Completion, MemberAnswer, Prompt, Record, Reply, Request


class _Event(Record):
    at: float = Field(default_factory=time.time)


class TurnStarted(_Event):
    """The first event of a turn."""

    type: Literal["turn_started"] = "turn_started"
    question: str
    agent: str
    conversation: str


class ModelCalled(_Event):
    """A prompt is being sent."""

    type: Literal["model_called"] = "model_called"
    model: str
    provider: str
    protocol: str
    prompt: Prompt
    queue: str = ""
    judges: str = ""
    """What a check is asking, if the call is a check's."""
    once: bool = False
    """It is a probe, or about a tool, and is not asked of this model again."""


class ModelReplied(_Event):
    """The reply to the last `ModelCalled` is whole."""

    type: Literal["model_replied"] = "model_replied"
    completion: Completion


class Thought(_Event):
    """What the model wrote before its calls."""

    type: Literal["thought"] = "thought"
    text: str


class ApprovalNeeded(_Event):
    """The agent's `approve` is about to be asked whether this call may run."""

    type: Literal["approval_needed"] = "approval_needed"
    request: Request
    preview: str = ""
    """What a check would have held it with, if it doubts the call."""


class ToolStarted(_Event):
    """A call is about to run."""

    type: Literal["tool_started"] = "tool_started"
    request: Request
    change: Change | None = None
    """What it counts as until it has finished, if it is a write."""


class ToolFinished(_Event):
    """A call has given a result, has failed or was refused."""

    type: Literal["tool_finished"] = "tool_finished"
    call: Call


class ToolProgress(_Event):
    """A running tool has written an event to its `Context`. `name` is that event's class."""

    type: Literal["tool_progress"] = "tool_progress"
    request: Request
    name: str
    data: dict[str, Any]


class PeerCalled(_Event):
    """A remote agent says that it has run a tool. Its own process traces the call."""

    type: Literal["peer_called"] = "peer_called"
    call: Call


class Corrected(_Event):
    """The model's step could not be used, and it is being told why."""

    type: Literal["corrected"] = "corrected"
    advice: str


class Checked(_Event):
    """A check has given its verdict on a call or an answer."""

    type: Literal["checked"] = "checked"
    check: str
    passed: bool
    reason: str


class Notice(_Event):
    """Something that the user should know, such as earlier turns no longer fitting."""

    type: Literal["notice"] = "notice"
    text: str


class AnswerDelta(_Event):
    """More of the answer. The deltas since the last `AnswerWithdrawn` add up to the reply."""

    type: Literal["answer_delta"] = "answer_delta"
    text: str
    settled: bool = False
    """No check would send back what there is so far, and no call is expected to follow it."""


class AnswerWithdrawn(_Event):
    """What was streamed so far turned out not to be the answer."""

    type: Literal["answer_withdrawn"] = "answer_withdrawn"


class Nested(_Event):
    """An event of a specialist or of a panel's member."""

    type: Literal["nested"] = "nested"
    under: str
    """The id of the call to the specialist, or the member's name."""
    agent: str
    event: "Event"

    @property
    def innermost(self) -> "Event":
        """The event itself, however deeply it is nested."""
        return self.event.innermost if isinstance(self.event, Nested) else self.event


class RoundStarted(_Event):
    """A panel's supervisor has given out the task."""

    type: Literal["round_started"] = "round_started"
    round: int
    members: tuple[str, ...]


class MemberFinished(_Event):
    """A member of a panel, or its summariser, has answered or failed."""

    type: Literal["member_finished"] = "member_finished"
    answer: MemberAnswer
    summariser: bool = False


def _whole(reply: Reply, info: SerializationInfo) -> dict[str, Any]:
    """A panel's result has more fields. `SerializeAsAny` fails on a class that is not built yet."""
    return reply.model_dump(mode=info.mode, context=info.context)


class TurnFinished(_Event):
    """The last event of a turn."""

    type: Literal["turn_finished"] = "turn_finished"
    reply: Annotated[Reply, PlainSerializer(_whole)]


Event = Annotated[
    TurnStarted
    | ModelCalled
    | ModelReplied
    | Thought
    | ApprovalNeeded
    | ToolStarted
    | ToolFinished
    | ToolProgress
    | PeerCalled
    | Corrected
    | Checked
    | Notice
    | AnswerDelta
    | AnswerWithdrawn
    | Nested
    | RoundStarted
    | MemberFinished
    | TurnFinished,
    Field(discriminator="type"),
]


class Changes:
    """The writes of a turn as its events tell of them, those of its specialists included."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Change] = {}

    @property
    def so_far(self) -> list[Change]:
        """One that has started and not finished is `unknown`."""
        return list(self._found.values())

    def add(self, event: Event) -> list[Change]:
        changes: Sequence[Change] = ()
        match event.innermost if isinstance(event, Nested) else event:
            case ToolStarted(change=Change() as change):
                changes = [change]
            case ToolFinished(call=call) | PeerCalled(call=call):
                self._found.pop((call.id, call.text), None)
                changes = call.changes
        self._found |= {(change.id, change.text): change for change in changes}
        return self.so_far


class PersonsTime:
    """How long a turn has stood still for a person, as its events tell."""

    def __init__(self) -> None:
        self.seconds, self._since = 0.0, 0.0

    def add(self, event: Event) -> float:
        """The seconds of the wait that this event ends."""
        waited = event.at - self._since if self._since else 0
        inner = event.innermost if isinstance(event, Nested) else event
        self.seconds += waited
        self._since = event.at if isinstance(inner, ApprovalNeeded) else 0
        return waited
