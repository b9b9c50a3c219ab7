"""What a turn is given by whoever asks for it."""

from dataclasses import dataclass, field

from surestep.agent.base import Chat
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.protocols.steps import Exchange
from surestep.types import Reply


@dataclass
class Lasting:
    """What a conversation keeps from turn to turn, beside its messages."""

    history: list[Exchange] = field(default_factory=list)
    """The turns with their calls, which LlamaIndex's memory has no place for."""
    allowed: set[str] = field(default_factory=set)
    specialists: dict[int, Chat] = field(default_factory=dict)


@dataclass
class RunContext:
    conversation: str
    lasting: Lasting
    relay: Relay
    within: Scope | None = None
    reply: Reply | None = None
    """Set once the turn has ended."""
