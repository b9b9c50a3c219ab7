"""What every protocol provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass

from surestep.prompts import say
from surestep.protocols.steps import Answer, Decision, Retry, StepInput
from surestep.text.formatting import clip
from surestep.types import Completion, Message, Prompt

_SHOWN_OF_A_LONG_REPLY = 300


@dataclass(frozen=True)
class Ask:
    """A model call that a protocol wants made."""

    prompt: Prompt
    preview: Callable[[str], str] | None = None
    """Gives the part of an unfinished reply that can be shown as the answer."""
    judges: str = ""
    """The kind of judgement, if a check is asking."""
    is_settled: Callable[[str], bool] | None = None
    """Tells whether the checks would let that part through."""
    once: bool = False
    """The judgement is kept for good, so turns that need it at the same time share one call."""


Dialogue = Generator[Ask, Completion, Decision]


class StepProtocol(ABC):
    """How a step travels between the loop and the model."""

    name: str
    native_calls = False
    """Tools go in the request's own field, so a call can follow any words, and cannot be barred."""
    starts_replies = False
    """It writes the start of each reply, after a long prompt. A reply fits no other prompt."""

    @abstractmethod
    def render(self, view: StepInput) -> Prompt:
        """The step's main prompt. The context budget is measured on it."""

    @abstractmethod
    def step(self, view: StepInput) -> Dialogue:
        """Yield each model call that the step needs, be sent its reply, and return the decision."""


def system(*parts: str) -> Message:
    """A system message of those parts that are not empty."""
    return Message(role="system", content="\n\n".join(filter(None, parts)))


def user(content: str) -> Message:
    """A message of the user's."""
    return Message(role="user", content=content)


def assistant(content: str) -> Message:
    """A message of the model's. If it comes last, the model is to continue it."""
    return Message(role="assistant", content=content)


def correction_for(completion: Completion) -> Retry | None:
    """For a reply whose call the server could not read."""
    advice = say("unreadable", problem=completion.malformed)
    return Retry(advice=advice, said=completion.text) if completion.malformed else None


def noting_truncation(decision: Decision, completion: Completion) -> Decision:
    if isinstance(decision, Answer) and completion.truncated:
        return decision.model_copy(update={"status": "truncated"})
    if isinstance(decision, Retry) and completion.truncated:
        return ran_on(decision.said)
    return decision


def ran_on(said: str) -> Retry:
    """Shown all that it wrote, a model would write it again."""
    return Retry(advice=say("cut_short"), said=clip(said, _SHOWN_OF_A_LONG_REPLY), ran_on=True)
