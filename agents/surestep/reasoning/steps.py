"""What a model's reply can ask for, and the record of a turn so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from surestep.core.prompt import ModelFacts
from surestep.core.reply import Call, Record, Request, Status
from surestep.reasoning.schema import ToolSchema


class Calls(Record):
    requests: tuple[Request, ...]
    thought: str = ""
    original: Any = Field(default=None, exclude=True, repr=False)


class Answer(Record):
    text: str
    thought: str = ""
    status: Status = "answered"


class Retry(Record):
    advice: str
    said: str = ""
    unsupported: bool = False
    """What was said was an answer, with a value that has no source."""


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
        return [call for call in self.calls if call.id not in self.skipped]


Step = Acted | Retry


class Exchange(Record):
    """A finished turn, as later turns remember it."""

    question: str
    answer: str
    steps: tuple[Acted, ...] = ()


@dataclass(frozen=True)
class View:
    """All that a protocol may know when it renders a prompt."""

    question: str
    tools: Mapping[str, ToolSchema]
    model: ModelFacts
    instructions: str = ""
    history: tuple[Exchange, ...] = ()
    steps: tuple[Step, ...] = ()
    closing: bool = False
    """No more calls are allowed: the model has to answer from what it has."""

    hidden: Mapping[str, ToolSchema] = field(default_factory=dict)
    """Tools that are left out of the prompt, though a call to one is still run."""

    @property
    def all_tools(self) -> Mapping[str, ToolSchema]:
        return {**self.tools, **self.hidden}

    @property
    def acted(self) -> list[Acted]:
        return [step for step in self.steps if isinstance(step, Acted)]

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.acted for call in step.ran]
