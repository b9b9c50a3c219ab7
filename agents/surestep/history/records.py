"""What is kept of a conversation. These are stored, so a field is only ever added."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from surestep import events
from surestep.consent.held_turns import is_whole
from surestep.consent.replies import plain_reply
from surestep.events import Event
from surestep.language.detection import language_of
from surestep.protocols.steps import Acted, Exchange, Waiting
from surestep.sources.outcomes import account, has_written, stopped
from surestep.types import Call, ModelFacts, Record, Reply, Request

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
    flags: dict[str, Any] = Field(default_factory=dict)
    """The command's other flags, such as the fallback model."""

    @property
    def spec(self) -> str | None:
        provider = self.facts.provider
        return None if provider == "llama_index" else f"{provider}:{self.facts.name}"


class Details(Record):
    events: list[Event]
    setup: Setup | None = None
    waiting: Waiting | None = None
    """What the turn has held, if anything."""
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


def exchanges(turns: Sequence[SavedTurn], waiting: Waiting | None = None) -> list[Exchange]:
    """Saved turns as an agent remembers them. `waiting` is what the last has held."""
    found: list[Exchange] = []
    is_held = False
    for turn in turns:
        broken = turn.status in UNFINISHED
        if broken and not has_written(turn.calls):
            continue
        resumes = is_held and plain_reply(turn.question) is not None
        steps = (*found[-1].steps, *turn.steps) if resumes else turn.steps
        past = Exchange(question=turn.question, answer=turn.answer, steps=steps, resumes=resumes)
        deeds = broken and account(language_of(turn.question), past.calls)
        found.append(past.model_copy(update={"answer": deeds or turn.answer, "broken": broken}))
        is_held = turn.status == "waiting"
    if is_held and is_whole(held := found[-1].model_copy(update={"waiting": waiting})):
        found[-1] = held
    return found


def steps_in(log: Sequence[Event]) -> tuple[Acted, ...]:
    """The steps, each with its calls in the order in which it asked for them.

    Of a step that broke off, only the calls that have changed something, or may have.
    """
    steps, thought = [], ""
    started: dict[str, tuple[Request, events.Changes]] = {}
    calls: dict[str, Call | None] = {}
    for event in log:
        if isinstance(event, events.Thought):
            thought = event.text
        elif isinstance(event, events.ToolStarted):
            calls[event.request.id] = None
            started[event.request.id] = event.request, (changes := events.Changes())
            changes.add(event)
        elif isinstance(event, events.Nested) and event.under in started:
            started[event.under][1].add(event)
        elif isinstance(event, events.ToolFinished):
            calls[event.call.id] = event.call
            if all(calls.values()):
                steps.append(Acted(calls=tuple(filter(None, calls.values())), thought=thought))
                calls, thought = {}, ""
    last = [c or stopped(started[k][0], started[k][1].so_far) for k, c in calls.items()]
    wrote = tuple(call for call in last if call.changes)
    return (*steps, *([Acted(calls=wrote)] if wrote else []))
