"""What is kept of a conversation. These are stored, so a field is only ever added."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from surestep import events
from surestep.events import Event
from surestep.protocols.steps import Acted, Exchange
from surestep.types import Call, ModelFacts, Record, Reply

if TYPE_CHECKING:
    from surestep.tools.wrapping import CheckedTool

FAILED = "failed"
CANCELLED = "cancelled"
UNFINISHED = (FAILED, CANCELLED)


class ToolRecord(Record):
    name: str
    description: str
    parameters: dict[str, Any]
    repeatable: bool = False
    read_only: bool = False
    writes: bool = False
    """Declared to write. With neither this nor `read_only`, nothing was declared."""
    return_direct: bool = False

    @classmethod
    def of(cls, tool: "CheckedTool") -> "ToolRecord":
        shared = {name: getattr(tool.schema, name, None) for name in cls.model_fields}
        declared = tool.schema.read_only
        effects = {"read_only": declared is True, "writes": declared is False}
        return cls.model_validate(shared | effects | {"return_direct": tool.metadata.return_direct})


class Setup(Record):
    """Enough of an agent to carry its conversation on, and to replay it."""

    facts: ModelFacts
    protocol: str
    options: dict[str, Any]
    tools: list[ToolRecord]
    sources: list[str] = Field(default_factory=list)
    """The `--tools` values that the tools came from, if they did."""
    declared: tuple[str, str] | None = None
    """The config file and the agent's name in it, if it came from one."""

    @property
    def spec(self) -> str | None:
        provider = self.facts.provider
        return None if provider == "llama_index" else f"{provider}:{self.facts.name}"


class Details(Record):
    events: list[Event]
    setup: Setup | None = None
    hide_content: bool = False
    """Whether its text was to be kept out of traces."""

    def is_of(self, name: str, tools: Collection[str] | None) -> bool:
        """Whether the turn was that agent's. One with no name is told apart by its tools."""
        first = self.events[0]
        if not isinstance(first, events.TurnStarted) or first.agent.lower() != name.lower():
            return False
        if tools is None or self.setup is None:
            return True
        had = {tool.name for tool in self.setup.tools}
        return bool(had & set(tools)) or not (had and tools)

    @property
    def reply(self) -> Reply | None:
        last = self.events[-1]
        return last.reply if isinstance(last, events.TurnFinished) else None


class SavedTurn(Record):
    id: int = 0
    conversation: str
    at: float
    status: str
    """The reply's status, or else "failed" or "cancelled", and then `answer` says why."""
    trace_url: str | None = None
    question: str
    answer: str
    steps: tuple[Acted, ...] = ()

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]


class SavedConversation(Record):
    id: str
    kind: str
    title: str
    updated: float
    turns: int


def exchanges(turns: Sequence[SavedTurn]) -> list[Exchange]:
    """Saved turns as an agent remembers them."""
    finished = (turn for turn in turns if turn.status not in UNFINISHED)
    return [Exchange(question=t.question, answer=t.answer, steps=t.steps) for t in finished]


def steps_in(log: Sequence[Event]) -> tuple[Acted, ...]:
    """The steps whose calls have all finished, each in the order in which it asked for them."""
    steps, thought = [], ""
    calls: dict[str, Call | None] = {}
    for event in log:
        if isinstance(event, events.Thought):
            thought = event.text
        elif isinstance(event, events.ToolStarted):
            calls[event.request.id] = None
        elif isinstance(event, events.ToolFinished):
            calls[event.call.id] = event.call
            if all(calls.values()):
                steps.append(Acted(calls=tuple(filter(None, calls.values())), thought=thought))
                calls, thought = {}, ""
    return tuple(steps)
