"""How long each member has taken, not counting its wait behind others at one server."""

import time
from dataclasses import dataclass

from surestep import events
from surestep.events import Event


@dataclass
class _Clock:
    started: float
    """Moved later by each wait that turns out to have been a queue."""
    queue: str = ""
    silent_since: float | None = None
    """When its request went out, or the server last served another, if nothing has come back."""


class Clocks:
    """Ollama does not say that a request is queued, so that is told from who is being served."""

    def __init__(self) -> None:
        self._clocks: dict[str, _Clock] = {}
        self._requests: list[str] = []
        """The members with a request at a server that queues, oldest first."""

    def start(self, name: str) -> None:
        self._clocks[name] = _Clock(time.monotonic())

    def add(self, name: str, event: Event) -> None:
        event = event.innermost if isinstance(event, events.Nested) else event
        clock = self._clocks[name]
        if isinstance(event, events.ModelCalled) and event.queue:
            self.leave(name)
            clock.queue, clock.silent_since = event.queue, time.monotonic()
            self._requests.append(name)
        elif isinstance(event, events.AnswerDelta) and name in self._requests:
            self._served(name)
        elif isinstance(event, events.ModelReplied):
            self.leave(name)

    def leave(self, name: str) -> None:
        """Its request is over, however it ended."""
        if name in self._requests:
            self._served(name)
            self._requests.remove(name)

    def _served(self, name: str) -> None:
        now, served = time.monotonic(), self._clocks[name]
        served.started += self._queued(name)
        served.silent_since = None
        for clock in (self._clocks[other] for other in self._requests):
            if clock.queue == served.queue and clock.silent_since is not None:
                clock.started += now - clock.silent_since
                clock.silent_since = now

    def _queued(self, name: str) -> float:
        clock = self._clocks[name]
        first = next((n for n in self._requests if self._clocks[n].queue == clock.queue), name)
        behind = first != name and clock.silent_since is not None
        return time.monotonic() - (clock.silent_since or 0) if behind else 0

    def spent(self, name: str) -> float:
        return time.monotonic() - self._clocks[name].started - self._queued(name)
