"""The limits of a turn, which also bind every agent that it calls."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from surestep.core.errors import UsageError
from surestep.core.reply import Request

# A specialist stops a little before its caller, so that what it found can still be handed over.
_HANDOVER = 0.05


def cycle_error(names: Iterable[str]) -> UsageError:
    path = " -> ".join(names)
    return UsageError(
        f"agents may not call each other in a cycle ({path}).\nRemove one of those links."
    )


@dataclass
class Scope:
    agent: object
    name: str
    parent: "Scope | None" = None
    steps: float = math.inf
    until: float = math.inf
    approve: Callable[[Request], Any] | None = None
    longest_reply: int | None = None
    """In tokens, for the agents directly below."""
    instructions: str = ""
    """Added to those of the agents directly below."""

    def __post_init__(self) -> None:
        if self.parent is None:
            return
        self.until = min(self.until, self.parent.until - _HANDOVER)
        self.approve = self.approve or self.parent.approve
        if any(scope.agent is self.agent for scope in self.parent.chain()):
            raise cycle_error(reversed([scope.name for scope in self.chain()]))

    def chain(self) -> Iterator["Scope"]:
        """This scope, and then each caller's."""
        yield self
        if self.parent:
            yield from self.parent.chain()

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
