"""The seam at which a durable run saves each step, and takes it back after a crash.

A step is known by its path in the tree of calls, and not by when it began. Calls that run side
by side can then finish in any order and still get their own results.
"""

import hashlib
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from surestep.protocols.base import StepProtocol
from surestep.protocols.steps import Acted
from surestep.tools.approval import Approver
from surestep.types import Record

R = TypeVar("R", bound=Record)


class Journal:
    """This one saves nothing, and only gives calls their keys. A worker's does the saving."""

    def __init__(self, identity: str) -> None:
        self.identity = identity

    async def step(
        self, path: str, kind: type[R], work: Callable[[], Awaitable[R]], model: str
    ) -> R:
        """What was saved under `path`, or else the result of `work` once that has been saved."""
        return await work()

    async def group(self, path: str, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        """The same for work that is made of steps. Once it has a result, it takes no new one."""
        return await work()

    def earlier_steps(self, turn: "StepPath", protocol: StepProtocol) -> list[Acted]:
        """Those that the turn goes on from, if the journal has migrated it."""
        return []

    async def note_start(self, call: "StepPath") -> None:
        """Put on record that a write is about to start."""

    def note_key(self, call: "StepPath") -> None:
        """That write has taken its idempotency key, and so is safe to repeat."""

    def times_cut_off(self, call: "StepPath") -> int:
        """How often that write has started with no key, if it has never finished."""
        return 0

    def approver(self, turn: "StepPath") -> Approver | None:
        """Who is asked about that turn's calls, if the turn can wait for the reply."""
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class StepPath:
    journal: Journal = field(default_factory=lambda: Journal(uuid.uuid4().hex))
    path: str = ""
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def inside(cls, key: str) -> "StepPath":
        """For whole turns within one step. If the step runs again, its calls get the same keys."""
        return cls(Journal(key)) if key else cls()

    def child(self, label: str, given: object = None) -> "StepPath":
        """The next step of that label. `given` is the input, without which it is another step."""
        label = label.replace("/", " ")
        label += "" if given is None else f" {_digest(str(given))[:12]}"
        self.counts[label] += 1
        return StepPath(self.journal, f"{self.path}/{label} #{self.counts[label]}")

    async def run(self, kind: type[R], work: Callable[[], Awaitable[R]], model: str = "") -> R:
        return await self.journal.step(self.path, kind, work, model)

    async def run_group(self, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        return await self.journal.group(self.path, kind, work)

    @property
    def key(self) -> str:
        return _digest(f"{self.journal.identity} {self.path}")[:32]
