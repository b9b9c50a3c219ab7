"""The ways to ask a question, all built on one stream of events."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing

from surestep.core.errors import UsageError
from surestep.core.events import Event, TurnFinished
from surestep.core.loops import iterate_blocking, run_blocking
from surestep.core.reply import Reply
from surestep.core.text import valid_unicode


class Chat(ABC):
    """Anything that holds a conversation."""

    @abstractmethod
    def astream(self, message: str) -> AsyncGenerator[Event, None]:
        """Ask, and get each event as it happens. The last is `TurnFinished`."""

    @abstractmethod
    def reset(self) -> None:
        """Forget the conversation so far."""

    async def achat(self, message: str) -> Reply:
        """Ask, and await the reply."""
        async with aclosing(self.astream(message)) as events:
            async for event in events:
                if isinstance(event, TurnFinished):
                    reply = event.reply
        return reply

    def chat(self, message: str) -> Reply:
        """Ask, and wait for the reply. It also works inside a running loop, as in Jupyter."""
        return run_blocking(self.achat(message))

    def stream(self, message: str) -> Generator[Event, None, None]:
        """`astream` for code that is not async. Leaving the loop early cancels the turn."""
        return iterate_blocking(self.astream(message))


def checked_question(message: object) -> str:
    if not isinstance(message, str):
        raise UsageError(f"the question is a {type(message).__name__}. Pass it as a string.")
    if not message.strip():
        raise UsageError("the question is empty. Write one and ask again.")
    return valid_unicode(message)
