"""What a model's reply can ask for, and the record of a turn so far."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from surestep.language.detection import to_answer_in
from surestep.language.sentences import Language
from surestep.prompts import say
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import to_json
from surestep.types import Call, Held, ModelFacts, Record, Request, Status


class Calls(Record):
    """The decision to run these calls side by side."""

    requests: tuple[Request, ...]
    thought: str = ""
    original: Any = Field(default=None, exclude=True, repr=False)

    def part(self, requests: Sequence[Request]) -> "Calls":
        """The provider's own form holds every call, so it goes only with them all."""
        whole = [r.text for r in requests] == [r.text for r in self.requests]
        return self if whole else Calls(requests=tuple(requests), thought=self.thought)


class Answer(Record):
    """The decision to end the turn with this text."""

    text: str
    thought: str = ""
    status: Status = "answered"
    from_nowhere: bool = False
    """No tool ran, and yet it is not general knowledge, so its values need a source."""
    stuck: bool = False
    """It stands in for a step that the model was unsure of or could not take."""


class Retry(Record):
    """The decision to send a step back to the model, with advice."""

    advice: str
    said: str = ""
    unsupported: bool = False
    """What was said was an answer, with a value that has no source."""
    ran_on: bool = False
    """The reply reached the cap, or went round in circles."""
    fault: str = ""
    """What a check found, if one sent the step back. It names a table of checks.toml."""
    thought: str = ""
    """The advice in the first person, for a protocol that starts the model's reply."""
    choices: tuple[str, ...] | None = None
    """The tools of which it should call one next. With none it should answer."""
    insists: bool = False
    """It may not decline them all."""
    start: str = ""
    """Words that the answer should begin with."""


Decision = Calls | Answer | Retry


class Acted(Record):
    """A step that called tools."""

    calls: tuple[Call, ...]
    thought: str = ""
    skipped: tuple[str, ...] = ()
    """Ids of the calls that were repeats, and so did not run."""
    original: Any = Field(default=None, exclude=True, repr=False)

    @property
    def ran(self) -> list[Call]:
        """The calls that were not repeats."""
        skipped = set(self.skipped)
        return [call for call in self.calls if call.id not in skipped]


Step = Acted | Retry


class Waiting(Record):
    """All that it takes to carry on a turn that has held a write."""

    ref: str = Field(default_factory=lambda: secrets.token_hex(8))
    """Names the user's reply, which can be acted on once."""
    held: tuple[Held, ...]
    step: Calls | None = None
    """What a yes runs: the agent's own writes, and its calls to specialists that are waiting."""
    inner: dict[str, "Exchange"] = Field(default_factory=dict)
    """The turns of those specialists, by the call's id, or of a panel's members, by name."""


class Exchange(Record):
    """A finished turn, as later turns remember it."""

    question: str
    answer: str
    steps: tuple[Acted, ...] = ()
    ordered: bool | None = None
    """Whether its question was taken to ask for a change."""
    shown: tuple[str, ...] = ()
    """The tools that the model was shown."""
    waiting: Waiting | None = None
    resumes: bool = False
    """Its question is a yes or a no to the turn before, whose steps it has too."""
    broken: bool = False
    """It failed or was cancelled, and is remembered for its writes."""

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.ran]


def folded(history: Sequence[Exchange]) -> tuple[Exchange, ...]:
    """With each turn that was held and carried on as one, as if it had never stopped."""
    turns: list[Exchange] = []
    for past in history:
        if past.resumes and turns:
            turns[-1] = past.model_copy(update={"question": turns[-1].question, "resumes": False})
        else:
            turns.append(past)
    return tuple(turns)


class Example(Record):
    """A question, and the calls that its agent was taught to make for it."""

    question: str
    calls: tuple[Request, ...]


@dataclass(frozen=True)
class StepInput:
    """All that a protocol may know when it renders a prompt."""

    question: str
    tools: Mapping[str, ToolSchema]
    model: ModelFacts
    instructions: str = ""
    history: tuple[Exchange, ...] = ()
    steps: tuple[Step, ...] = ()
    closing: bool = False
    """No more calls are allowed: the model has to answer from what it has."""
    ordered: bool | None = None
    """Whether the message asks for a change, if that is known."""
    only_reads: bool = False
    """None of the tools that are shown changes anything."""

    framed: str = ""
    """The question with the workflow's state or a memory block round it, if it has any."""
    hidden: Mapping[str, ToolSchema] = field(default_factory=dict)
    """Tools that are left out of the prompt, though a call to one is still run."""

    date_line: str = ""
    """Today's date, as the model is told it."""
    examples: tuple[Example, ...] = ()
    """The taught ones that are most like the question, the closest last."""
    must_call: tuple[str, ...] = ()
    """The tools of which the step has to call one, if its caller demands that."""

    @property
    def has_to_call(self) -> bool:
        """A check that has stopped a write, and asks for an answer, overrules the caller."""
        return bool(self.must_call) and not (self.told and self.told.choices == ())

    @property
    def notes(self) -> str:
        """The date, the examples and a demand for a call, for the end of a system message."""
        calls = [", ".join(map(str, e.calls)) or say("no_call") for e in self.examples]
        pairs = zip(self.examples, calls, strict=True)
        lines = "\n".join(f"- {to_json(example.question)}: {made}" for example, made in pairs)
        parts = [self.date_line, lines and say("taught", examples=lines)]
        return "\n\n".join(filter(None, [*parts, say("must_call") * self.has_to_call]))

    @property
    def language(self) -> Language:
        """The one that the answer should be in."""
        earlier = (past.question for past in reversed(self.history[-3:]))
        return to_answer_in(self.instructions, self.question, *earlier)

    @property
    def briefing(self) -> str:
        """What an answer may quote, besides messages and results. A write has only instructions."""
        return f"{self.instructions}\n{self.date_line}"

    @property
    def message(self) -> str:
        """The question as the model is shown it."""
        return self.framed or self.question

    @property
    def all_tools(self) -> Mapping[str, ToolSchema]:
        """Those that are shown, and those that are hidden."""
        return {**self.tools, **self.hidden}

    @property
    def told(self) -> Retry | None:
        """The correction that this step follows."""
        last = self.steps[-1] if self.steps else None
        return last if isinstance(last, Retry) else None

    @property
    def acted(self) -> list[Acted]:
        """The steps that called tools."""
        return [step for step in self.steps if isinstance(step, Acted)]

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.acted for call in step.ran]
