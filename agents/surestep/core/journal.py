"""The seam at which a durable run saves each step, and takes it back after a crash.

A step is known by its place in the tree of calls, and not by when it began. Calls that run side
by side can then finish in any order and still get their own results.
"""

import hashlib
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from surestep.core.reply import Call, Record

R = TypeVar("R", bound=Record)


class Journal(Protocol):
    identity: str

    async def step(
        self, path: str, kind: type[R], work: Callable[[], Awaitable[R]], model: str
    ) -> R:
        """What was saved under `path`, or else the result of `work` once that has been saved."""

    async def group(self, path: str, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        """The same for work that is made of steps. Once it has a result, it takes no new one."""

    def unchecked_calls(self, path: str) -> list[Call] | None:
        """The calls saved under `path`, if the run was begun by a release that had no checks."""


@dataclass
class _Unsaved:
    """Saves nothing, and only gives calls their keys."""

    identity: str

    async def step(
        self, path: str, kind: type[R], work: Callable[[], Awaitable[R]], model: str
    ) -> R:
        return await work()

    async def group(self, path: str, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        return await work()

    def unchecked_calls(self, path: str) -> list[Call] | None:
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Place:
    journal: Journal | None = None
    path: str = ""
    counts: Counter[str] = field(default_factory=Counter)

    async def run(self, kind: type[R], work: Callable[[], Awaitable[R]], model: str = "") -> R:
        return await (self.journal.step(self.path, kind, work, model) if self.journal else work())

    async def run_group(self, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        return await (self.journal.group(self.path, kind, work) if self.journal else work())

    @property
    def key(self) -> str:
        if self.journal is None:
            return uuid.uuid4().hex
        return _digest(f"{self.journal.identity} {self.path}")[:32]


NOWHERE = Place()
here: ContextVar[Place] = ContextVar("surestep_place", default=NOWHERE)
call_key: ContextVar[str] = ContextVar("surestep_call_key", default="")


def inside(key: str) -> Place:
    """For a whole turn within one step. If the step runs again, its calls get the same keys."""
    return Place(_Unsaved(key)) if key else NOWHERE


def reserve(label: str, given: object = None) -> Place:
    """The next place of that label. `given` is the input, without which it is another step."""
    place = here.get()
    if place.journal is None:
        return NOWHERE
    label = label.replace("/", " ")
    label += "" if given is None else f" {_digest(str(given))[:12]}"
    place.counts[label] += 1
    return Place(place.journal, f"{place.path}/{label} #{place.counts[label]}")


def unchecked_calls() -> list[Call] | None:
    place = here.get()
    return place.journal.unchecked_calls(place.path) if place.journal else None


def idempotency_key() -> str:
    """In a tool, a key that is this call's alone, and the same if a crash makes it run again."""
    return call_key.get() or NOWHERE.key
