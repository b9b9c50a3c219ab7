"""One worker's go at one run: replay what was saved, and save each new step with DBOS."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

from dbos import DBOS, StepInfo

from surestep.conversation import observed
from surestep.core import events, journal
from surestep.core.chat import Agent
from surestep.core.errors import SurestepError, describe
from surestep.core.reply import Record, Reply, Request
from surestep.core.scope import Scope
from surestep.services.durable import saved
from surestep.services.durable.records import Order, Outcome, Step
from surestep.services.durable.slots import Slots

R = TypeVar("R", bound=Record)


async def forever() -> Any:
    """Wait to be cancelled."""
    return await asyncio.Future()


class Attempt:
    def __init__(
        self,
        run: str,
        order: Order,
        rows: Sequence[StepInfo],
        attributes: Mapping[str, Any],
        slots: Slots,
    ) -> None:
        self.identity = f"{run} {order.nonce}"
        self.in_flight = 0
        self.paused = False
        """Set to let the steps in flight finish, and start no more."""
        self._run, self._order, self._attributes, self._slots = run, order, attributes, slots
        self._retries = attributes.get("retries", 0)
        steps = (Step.model_validate(row["output"]) for row in rows if row["output"])
        self._saved = {s.path: s for s in steps if s.result or s.attempt == self._retries}
        self._last_id = max((row["function_id"] for row in rows), default=0)
        self._waiting: dict[str, Request] = {}
        self._unfinished = 0
        self._ended: BaseException | None = None
        self._changed = asyncio.Event()

    async def step(
        self, path: str, kind: type[R], work: Callable[[], Awaitable[R]], model: str
    ) -> R:
        async def perform() -> dict[str, Any]:
            journal.here.set(journal.NOWHERE)  # An agent that a tool asks is part of that step.
            try:
                step = saved.success(path, await work())
            except SurestepError as error:
                step = saved.failure(path, error, self._retries)
            return step.model_dump(mode="json")

        if path not in self._saved:
            self._unfinished += 1
            try:
                async with self._slots.hold(model):
                    self._saved[path] = Step.model_validate(await self._durably(path, perform))
            finally:
                self._unfinished -= 1
                self._changed.set()
        # Even a new result is read back, so that a run goes the same way with a crash or without.
        return saved.restore(self._saved[path], kind)

    async def _durably(self, path: str, perform: Callable[[], Any]) -> Any:
        if self.paused:
            await forever()
        self.in_flight += 1
        try:
            # DBOS numbers steps as they start, and the numbers up to the last saved one are taken.
            while (place := DBOS.reserve_step()).step_id <= self._last_id:
                pass
            return await place.run_async({"name": path, "preemptible": True}, perform)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            # The run was cancelled or taken over. No agent may report that as a tool's failure.
            self._ended = error
            self._changed.set()
        finally:
            self.in_flight -= 1
        return await forever()

    async def _approve(self, request: Request) -> Any:
        path = journal.reserve(f"approval {request.tool}", request).path
        key = hashlib.sha256(path.encode()).hexdigest()[:16]
        verdict = self._attributes.get(f"verdict {key}")
        if isinstance(verdict, bool | str):
            return verdict
        self._waiting[key] = request.model_copy(update={"id": key})
        self._changed.set()
        return await forever()

    async def _turn(self, agent: Agent) -> Reply:
        journal.here.set(journal.Place(self))
        conversation = agent.conversation()
        conversation.id = self._run
        turn = conversation.astream(
            self._order.question, within=Scope(None, "", approve=self._approve)
        )
        async with aclosing(observed(turn, verbose=False)) as happening:
            (reply,) = [e.reply async for e in happening if isinstance(e, events.TurnFinished)]
        return reply

    async def make(self, agent: Agent) -> Outcome:
        turn = asyncio.ensure_future(self._turn(agent))
        turn.add_done_callback(lambda _: self._changed.set())
        try:
            while not turn.done():
                await self._changed.wait()
                self._changed.clear()
                if self._ended:
                    raise self._ended
                if self._waiting and not self._unfinished:
                    self.paused = True
                    return Outcome(waiting=self._waiting)
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
        try:
            return Outcome(reply=turn.result())
        except Exception as error:
            return Outcome(
                error=str(error) if isinstance(error, SurestepError) else describe(error)
            )
