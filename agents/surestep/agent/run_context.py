"""What a turn is given by whoever asks for it."""

from dataclasses import dataclass, field

from surestep.agent.base import Output, Thread
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.protocols.steps import Exchange
from surestep.types import Reply


@dataclass
class Lasting:
    """What a conversation keeps from turn to turn, beside its messages."""

    history: list[Exchange] = field(default_factory=list)
    """The turns with their calls, which LlamaIndex's memory has no place for."""
    allowed: set[str] = field(default_factory=set)
    """The tools that need no more approval."""
    trusted: set[str] = field(default_factory=set)
    """The tools whose doubtful writes are no longer held."""
    specialists: dict[int, Thread] = field(default_factory=dict)
    """Its own conversation with each specialist, so that callers share no memory."""
    output_cls: Output = None
    """What the last question asked for, since a held turn is carried on without it."""


@dataclass
class RunContext:
    conversation: str
    lasting: Lasting
    relay: Relay
    within: Scope | None = None
    state: TurnState | None = None
    """Set once the turn has begun."""
    reply: Reply | None = None
    """Set once the turn has ended."""
