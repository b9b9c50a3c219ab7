"""What a turn hands to every agent that it calls: its limits, and its place in the whole."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pydantic import BaseModel

from surestep.agent.call_context import current_call
from surestep.agent.journal import StepPath
from surestep.checks.facts import Brief
from surestep.consent.replies import Consent, plain_reply
from surestep.errors import UsageError
from surestep.tracing.spans import TurnTrace
from surestep.types import Call, Request

# A specialist stops a little before its caller, so that what it found can still be handed over.
_HANDOVER = 0.05


def cycle_error(names: Iterable[str]) -> UsageError:
    path = " -> ".join(names)
    return UsageError(
        f"agents may not call each other in a cycle ({path}).\nRemove one of those links."
    )


@dataclass
class Scope:
    agent: object = None
    """None if it only links a caller to the agent below."""
    name: str = ""
    parent: "Scope | None" = None
    steps: float = math.inf
    until: float = math.inf
    approve: Callable[[Request], Any] | None = None
    longest_reply: int | None = None
    """In tokens, for the agents directly below."""
    instructions: str = ""
    """Added to those of the agents directly below."""
    today: date | None = None
    """The day on which the question was first asked, if it is being asked again."""
    without_tools: bool = False
    """No agent below may call one."""
    output_cls: type[BaseModel] | None = None
    """What the agent directly below is to give its answer as."""
    share: float = math.inf
    """The most steps that may be handed to another process, while other specialists work."""
    path: StepPath = field(default_factory=StepPath)
    """Where the steps of the agent below are saved."""
    trace: TurnTrace | None = None
    """What the agent below adds its events to."""
    brief: Brief = field(default_factory=Brief)
    """For every agent below, until one of them briefs its own specialist."""
    consent: Consent | None = None
    """The user's reply to what the agent directly below has held."""
    writes: "dict[str, asyncio.Future[Call]] | None" = None
    """Those of a panel's members so far, so that one which they all make is made once."""
    is_direct: bool = False
    """It only carries a question's options, and no agent is calling."""

    @classmethod
    def direct(cls, **options: Any) -> "Scope":
        return cls.below(None, None, "", is_direct=True, **options)

    def refuse_output(self, name: str) -> None:
        if self.output_cls:
            raise UsageError(
                f"{name} takes no steps of its own here, so it cannot give a typed answer.\n"
                "Make it the specialist of an agent that has the output_cls."
            )

    @classmethod
    def below(cls, within: "Scope | None", agent: object, name: str, **limits: Any) -> "Scope":
        """The scope of a turn of `agent`. With no caller, it may still be inside a tool."""
        call = current_call.get()
        path = within.path if within else call.inner_turns if call else StepPath()
        return cls(agent, name, within, path=path, **limits)

    def __post_init__(self) -> None:
        if self.parent is None:
            return
        self.until = min(self.until, self.parent.until - _HANDOVER * (self.agent is not None))
        self.approve = self.approve or self.parent.approve
        self.writes = self.writes if self.parent.writes is None else self.parent.writes
        self.brief = self.parent.brief if self.brief == Brief() else self.brief
        self.today, self.without_tools = self.parent.today, self.parent.without_tools
        if self.agent is not None and any(s.agent is self.agent for s in self.parent.chain()):
            raise cycle_error(reversed([scope.name for scope in self.chain() if scope.name]))

    def chain(self) -> Iterator["Scope"]:
        """This scope, and then each caller's."""
        yield self
        if self.parent:
            yield from self.parent.chain()

    @property
    def is_called(self) -> bool:
        """Whether the turn is for another agent."""
        return sum(scope.agent is not None for scope in self.chain()) > 1

    @property
    def steps_left(self) -> float:
        return min(scope.steps for scope in self.chain())

    @property
    def seconds_left(self) -> float | None:
        return None if self.until == math.inf else max(self.until - time.time(), 0)

    @property
    def expired(self) -> bool:
        """Whether it is too late to start anything more."""
        return self.until - time.time() <= _HANDOVER

    def spend(self, steps: int) -> None:
        for scope in self.chain():
            scope.steps -= steps


def consent_in(message: str, within: Scope | None) -> Consent | None:
    """A "yes" counts only from a person, and not from a model that is calling an agent."""
    if within and within.consent:
        return within.consent
    callers = [scope for scope in (within.chain() if within else ()) if scope.agent is not None]
    return None if callers or current_call.get() else plain_reply(message)
