"""What surestep adds to A2A. It travels as metadata, which other agents ignore."""

import hashlib
import math
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from pydantic import Field

from surestep.agent.journal import StepPath
from surestep.agent.scope import Scope, cycle_error
from surestep.checks.facts import Brief
from surestep.consent.replies import Consent
from surestep.errors import UsageError
from surestep.types import Call, Record, Reply, sent

EXTENSION = "urn:surestep:a2a:1"
_KEY = "surestep"
_DEEPEST = 64
# A peer stops this much sooner, so that what it found can travel back in time.
_TRAVEL = 0.25
_PROCESS = uuid.uuid4().hex

W = TypeVar("W", bound=Record)


def pack(record: Record) -> dict[str, Any]:
    """As one string, since protobuf would turn every whole number into a float."""
    return {_KEY: sent(record)}


def unpack(kind: type[W], metadata: Mapping[str, Any]) -> W | None:
    return kind.model_validate_json(metadata[_KEY]) if _KEY in metadata else None


def _token(agent: object) -> str:
    """What tells an agent from every other, in any process."""
    if isinstance(agent, str):
        return agent
    return hashlib.sha256(f"{_PROCESS} {id(agent)}".encode()).hexdigest()[:16]


class Caller(Record):
    """What a calling agent sends with its question."""

    history: list[tuple[str, str]] = Field(default_factory=list)
    seconds: float | None = Field(default=None, ge=0)
    steps: int | None = Field(default=None, ge=0, le=2**31)
    chain: list[tuple[str, str]] = Field(default_factory=list, max_length=_DEEPEST)
    """The token and name of each agent that is waiting for this answer, outermost first."""
    key: str = ""
    """The idempotency key of this call."""
    without_tools: bool = False
    consent: Consent | None = None
    brief: Brief = Field(default_factory=Brief)

    @classmethod
    def of(cls, scope: Scope | None, history: Sequence[tuple[str, str]], key: str) -> Self:
        if scope is None:
            return cls(history=list(history), key=key)
        chain = [(_token(s.agent), s.name) for s in scope.chain() if s.agent is not None]
        if len(chain) > _DEEPEST:
            raise UsageError(f"agents call each other over {_DEEPEST} deep. Look for a cycle.")
        seconds, steps = scope.seconds_left, min(scope.steps_left, scope.share)
        return cls(
            history=list(history),
            seconds=None if seconds is None else max(seconds - _TRAVEL, 0),
            steps=None if steps == math.inf else max(int(steps), 0),
            chain=chain[::-1],
            key=key,
            without_tools=scope.without_tools,
            consent=scope.consent,
            brief=scope.brief,
        )

    def scope_for(self, agent: object, name: str) -> Scope:
        """The caller's limits, for `agent` to work within."""
        if _token(agent) in (token for token, _ in self.chain):
            raise cycle_error([*(caller for _, caller in self.chain), name])
        scope = None
        for token, caller in self.chain:
            scope = Scope(token, caller, scope)
        steps = math.inf if self.steps is None else self.steps
        until = math.inf if self.seconds is None else time.time() + self.seconds
        own = Scope(None, "", scope, steps, until, path=StepPath.inside(self.key))
        own.without_tools, own.consent = self.without_tools, self.consent
        own.brief = self.brief
        return own


class Progress(Record):
    call: Call


class Outcome(Record):
    """What a served agent sends with its answer."""

    reply: Reply
    steps: int = Field(default=0, ge=0)
    """How much of the caller's budget it spent."""
