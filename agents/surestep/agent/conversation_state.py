"""What a conversation keeps from turn to turn, beside its messages."""

import uuid
from dataclasses import dataclass, field

from surestep.agent.base import Output, Thread
from surestep.protocols.steps import Exchange


@dataclass
class ConversationState:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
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
