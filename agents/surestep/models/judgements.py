"""What a model has judged once and need not judge again, such as whether a tool writes."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress

from surestep.errors import SurestepError
from surestep.system.home import home, home_path, write_atomically
from surestep.types import Completion

_FOLDER = "judgements"


class Judgements:
    """Numbers by question, each in a file of its own, so that processes need no lock.

    It is only a cache: what cannot be read or written is judged again by the next process.
    """

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._known: dict[str, float] = {}
        self._underway: dict[str, Future[Completion | None]] = {}

    async def shared(
        self, question: str, ask: Callable[[], Awaitable[Completion]], patience: float | None
    ) -> Completion:
        """The reply that another turn is waiting for already, on any thread, or else our own."""
        own: Future[Completion | None] = Future()
        while (other := self._underway.setdefault(question, own)) is not own:
            async with asyncio.timeout(patience):
                if theirs := await asyncio.shield(asyncio.wrap_future(other)):
                    return theirs
        reply = None
        try:
            reply = await ask()
            return reply
        finally:
            del self._underway[question]
            own.set_result(reply)

    def _name(self, question: str) -> str:
        return hashlib.sha256(f"{self._identity}\n{question}".encode(errors="replace")).hexdigest()

    def get(self, question: str) -> float | None:
        if question not in self._known:
            with suppress(OSError, ValueError):
                path = home_path() / _FOLDER / self._name(question)
                self._known[question] = float(path.read_text(encoding="utf-8"))
        return self._known.get(question)

    def keep(self, question: str, score: float) -> None:
        self._known[question] = score
        with suppress(SurestepError):
            write_atomically(home(_FOLDER) / self._name(question), repr(score))
