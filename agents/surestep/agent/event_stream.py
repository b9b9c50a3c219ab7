"""Getting a turn's events from the task that does the work to whoever reads them."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from surestep.agent.call_context import current_call
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.errors import SurestepError
from surestep.events import Event, PersonsTime, TurnFinished
from surestep.sources.outcomes import with_calls
from surestep.system.console import print_step
from surestep.system.loops import drain
from surestep.tracing.spans import TurnTrace
from surestep.types import Reply


class EventStream:
    """Tells a turn's events to its trace, the terminal and its reader, if it has one."""

    def __init__(self, within: Scope | None, *, verbose: bool) -> None:
        self.trace = (within and within.trace) or TurnTrace()
        is_direct = within is None or within.is_direct
        self._verbose = verbose and is_direct
        self._asking_tool = current_call.get() if is_direct else None
        self._unread: asyncio.Queue[Event] | None = None
        self._waited = PersonsTime()
        self.listener: Callable[[Event], None] | None = None

    def emit(self, event: Event) -> None:
        if self._unread is not None:
            self._unread.put_nowait(event)
        if self.listener:
            self.listener(event)
        self._note(event)

    def _note(self, event: Event) -> None:
        self._waited.add(event)
        self.trace.add(event)
        if self._verbose:
            print_step(event)

    async def caught_up(self) -> None:
        """Wait for the reader, so that one who has left sets off no further tool or model call."""
        if self._unread is not None:
            await self._unread.join()

    @contextmanager
    def failing(self, state: TurnState) -> Iterator[None]:
        """An error in here ends the trace, and names the calls that had finished."""
        try:
            yield
        except BaseException as error:
            if isinstance(error, SurestepError):
                with_calls(error, state.calls, state.language)
            self.trace.abandon(error)
            raise

    def finish(self, reply: Reply) -> Reply:
        """End the trace, and give the reply with its link. A person's time is not the turn's."""
        seconds = max(reply.usage.seconds - self._waited.seconds, 0)
        usage = reply.usage.model_copy(update={"seconds": seconds})
        reply = reply.model_copy(update={"usage": usage})
        self._note(TurnFinished(reply=reply))
        if self._asking_tool:
            self._asking_tool.usage += reply.usage
        return reply.model_copy(update={"trace_url": self.trace.url})

    async def read(
        self, turn: Callable[[], Coroutine[Any, Any, Reply]]
    ) -> AsyncGenerator[Event, None]:
        """Run `turn`, and give its events and then its reply. Closing this cancels it."""
        unread = self._unread = asyncio.Queue()
        running = asyncio.ensure_future(turn())
        with self.trace:
            async with aclosing(drain(unread, running)) as happening:
                async for event in happening:
                    yield event
                    unread.task_done()
            reply = running.result()
        yield TurnFinished(reply=reply)
