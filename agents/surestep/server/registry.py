"""What both APIs share: the agents, the count of turns in flight, and starting a turn."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from typing import Any

from starlette.responses import JSONResponse

from surestep import events
from surestep.agent.base import Agent, Thread
from surestep.agent.memory import read_history
from surestep.agent.roster import named
from surestep.agent.scope import Scope
from surestep.consent import held_turns
from surestep.errors import ServiceError, SurestepError, describe
from surestep.events import Event
from surestep.system.console import note
from surestep.text.formatting import one_line, suggest, valid_unicode
from surestep.text.secrets import redact
from surestep.tracing.spans import TurnTrace

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class RefusedError(Exception):
    """A request that gets an HTTP error, in OpenAI's shape."""

    def __init__(self, status: int, message: str, code: str, param: str | None = None) -> None:
        usual = "server_error" if status >= 500 else "invalid_request_error"
        self.status = status
        self.body = {
            "error": {
                "message": valid_unicode(redact(message)),
                "type": _TYPES.get(status, usual),
                "param": param,
                "code": code,
            }
        }

    def response(self) -> JSONResponse:
        # OpenAI's client sends a failed request again, which would run its tools again.
        headers = {"Retry-After": "1"} if self.status == 429 else {"x-should-retry": "false"}
        headers |= {"WWW-Authenticate": "Bearer"} if self.status == 401 else {}
        return JSONResponse(self.body, self.status, headers)


class AgentRegistry:
    def __init__(self, agents: Mapping[str, Agent], max_turns: int, *, log: bool) -> None:
        self.agents, self._max_turns, self._log = agents, max_turns, log
        self._seated: Counter[object] = Counter()

    @property
    def turns(self) -> int:
        return len(self._seated)

    def find(self, wanted: str) -> str:
        if (name := named(self.agents, wanted)) is None:
            message = f'there is no agent "{wanted:.80}" here. {suggest(wanted[:80], self.agents)}'
            raise RefusedError(404, message, "model_not_found", "model")
        return name

    @contextmanager
    def seat(self, visitor: object) -> Iterator[None]:
        """Count a turn. A request and a task that outlives it hold the one seat."""
        if visitor not in self._seated and self.turns >= self._max_turns:
            raise RefusedError(
                429,
                f"the server is busy with {self.turns} turns. Try again, or raise --max-turns.",
                "overloaded",
            )
        self._seated[visitor] += 1
        try:
            yield
        finally:
            self._seated -= Counter([visitor])

    async def until_idle(self) -> None:
        while self.turns:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def turn(
        self,
        name: str,
        question: str,
        history: Iterable[Any],
        scope: Scope,
        headers: Mapping[str, str],
    ) -> AsyncGenerator[Event, None]:
        """One turn in a conversation of its own."""
        scope.trace = TurnTrace.continuing(headers)
        chat = self.agents[name].conversation(held_turns.restored(name, read_history(history)))
        return self.watched(name, _with_ref(name, chat, chat.astream(question, within=scope)))

    async def watched(
        self, name: str, turn: AsyncGenerator[Event, None]
    ) -> AsyncGenerator[Event, None]:
        """The same events, with a line in the log. Whatever goes wrong is a `SurestepError`."""
        started, ending = time.monotonic(), "cancelled"
        try:
            async with aclosing(turn):
                async for event in turn:
                    if isinstance(event, events.TurnFinished):
                        ending = event.reply.status
                    yield event
        except SurestepError as error:
            ending = f"failed ({one_line(str(error), 300)})"
            raise
        except Exception as error:
            ending = f"failed ({one_line(describe(error), 300)})"
            raise ServiceError(f"{name} failed with {describe(error)}") from error
        finally:
            if self._log:
                note(f"{time.strftime('%X')} {name}: {ending}, {time.monotonic() - started:.1f} s")


async def _with_ref(
    name: str, chat: Thread, turn: AsyncGenerator[Event, None]
) -> AsyncGenerator[Event, None]:
    """A client keeps only text, so a held turn is kept here, and its question says under what."""
    async with aclosing(turn):
        async for event in turn:
            if not (isinstance(event, events.TurnFinished) and event.reply.pending and chat.last):
                yield event
                continue
            held_turns.keep(name, held := held_turns.with_ref(chat.last), on_disk=True)
            yield events.TurnFinished(reply=event.reply.model_copy(update={"text": held.answer}))
