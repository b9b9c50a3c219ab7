"""A turn as server-sent events, in whichever form an API gives them."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from starlette.types import Send

from surestep.errors import SurestepError, TooLongError
from surestep.events import Event
from surestep.server.registry import RefusedError

_KEEP_ALIVE = 5
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


def refusal(error: SurestepError) -> RefusedError:
    if isinstance(error, TooLongError):
        return RefusedError(400, str(error), "context_length_exceeded", "messages")
    return RefusedError(502, str(error), "agent_failed")


def data(value: dict[str, Any]) -> str:
    # As ASCII, since some clients break lines at characters such as U+2028.
    return f"data: {json.dumps(value)}\n\n"


class EventStream(ABC):
    """The headers wait for the first thing to say, so that an early failure has a real status."""

    closing = ""
    _begun = False

    @abstractmethod
    def opening(self) -> str:
        """It is asked for before anything is shown."""

    @abstractmethod
    def show(self, event: Event) -> Iterator[str]: ...

    @abstractmethod
    def failure(self, refused: RefusedError) -> str: ...

    async def play(self, turn: AsyncGenerator[Event, None], send: Send) -> None:
        opening = self.opening()

        async def write(text: str, *, more: bool = True) -> None:
            if not self._begun:
                self._begun, text = True, opening + text
                await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        async def keep_alive() -> None:
            while True:
                await asyncio.sleep(_KEEP_ALIVE)
                await write(": working\n\n")

        pinging = asyncio.ensure_future(keep_alive())
        try:
            async with aclosing(turn):
                async for event in turn:
                    if text := "".join(self.show(event)):
                        await write(text)
            last = self.closing
        except SurestepError as error:
            if not self._begun:
                raise refusal(error) from None
            last = self.failure(refusal(error))
        finally:
            pinging.cancel()
        await write(last, more=False)
