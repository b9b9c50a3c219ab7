"""One worker's go at one run: replay what was saved, and save each new step with DBOS."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any, TypeVar

import tenacity
from dbos import StepInfo
from sqlalchemy.exc import SQLAlchemyError

from surestep.agent.base import Agent, reply_of
from surestep.agent.journal import Journal, StepPath
from surestep.agent.output_schema import output_class
from surestep.agent.scope import Scope
from surestep.durable import dbos_adapter, migration, saved
from surestep.durable.records import STEP_FORMAT, Outcome, RunRequest, SavedStep
from surestep.durable.slots import Slots
from surestep.errors import ServiceError, SurestepError, cause_of
from surestep.protocols.base import StepProtocol
from surestep.protocols.steps import Acted
from surestep.tools.approval import Approver
from surestep.types import Held, Record, Reply, Request

T = TypeVar("T")
R = TypeVar("R", bound=Record)


async def forever() -> Any:
    """Wait to be cancelled."""
    return await asyncio.Future()


async def outlasting(kind: type[Exception], seconds: float, work: Callable[[], Awaitable[T]]) -> T:
    """Try again, with growing pauses, until an outage has lasted this long."""
    began: list[float] = []

    def too_long(_: tenacity.RetryCallState) -> bool:
        began.append(time.monotonic())
        return began[-1] - began[0] >= seconds

    async def once() -> T:
        return await work()

    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(kind),
        stop=too_long,
        wait=tenacity.wait_exponential_jitter(0.5, min(seconds, 8), jitter=0.3),
        reraise=True,
    )(once)


class Attempt(Journal):
    def __init__(
        self,
        run: str,
        request: RunRequest,
        rows: Sequence[StepInfo],
        attributes: Mapping[str, Any],
        slots: Slots,
        patience: float,
        note: Callable[[dict[str, Any]], None],
    ) -> None:
        super().__init__(f"{run} {request.nonce}")
        self._in_flight, self._patience = 0, patience
        self._paused = self._abandoned = False
        self._run, self._request, self._attributes, self._slots = run, request, attributes, slots
        self._retries = attributes.get("retries", 0)
        steps = [SavedStep.model_validate(row["output"]) for row in rows if row["output"]]
        self._saved = saved.standing(steps, self._retries)
        self._earlier = [
            s for s in steps if s.format < STEP_FORMAT and self._saved.get(s.path) is s
        ]
        self._finished, self._note = {step.path for step in steps}, note
        self._last_id = max((row["function_id"] for row in rows), default=0)
        self._waiting: dict[str, Held | Request] = {}
        self._unfinished = 0
        self._ended: BaseException | None = None
        self._changed, self._loop = asyncio.Event(), asyncio.get_running_loop()

    async def step(
        self, path: str, kind: type[R], work: Callable[[], Awaitable[R]], model: str
    ) -> R:
        done: list[SavedStep] = []

        async def perform() -> dict[str, Any]:
            """If its result cannot be saved, this is called again, and the work is not redone."""
            try:
                if not done:
                    result = await (
                        outlasting(ServiceError, self._patience, work) if model else work()
                    )
                    done.append(saved.success(path, result, self._retries))
            except SurestepError as error:
                done.append(saved.failure(path, error, self._retries))
            return done[0].model_dump(mode="json")

        if path not in self._saved:
            if self._is_closed(path):
                raise TimeoutError  # Nothing else ends a group with a step unsaved.
            self._unfinished += 1
            try:
                async with self._slots.hold(model):
                    self._saved[path] = SavedStep.model_validate(await self._durably(path, perform))
            finally:
                self._unfinished -= 1
                self._changed.set()
        # Even a new result is read back, so that a run goes the same way with a crash or without.
        return saved.restore(self._saved[path], kind)

    async def group(self, path: str, kind: type[R], work: Callable[[], Awaitable[R]]) -> R:
        result = await work()  # Even if it is saved: replaying it rebuilds the agent's memory.

        async def given() -> R:
            return result

        return result if self._is_closed(path) else await self.step(path, kind, given, "")

    def earlier_steps(self, turn: StepPath, protocol: StepProtocol) -> list[Acted]:
        calls = migration.skip_past(self._earlier, turn, same_prompts=not protocol.starts_replies)
        return [Acted(calls=(call,)) for call in calls]

    async def note_start(self, call: StepPath) -> None:
        name = f"started {call.key}"
        await dbos_adapter.unsaved(self._note, {name: self._attributes.get(name, 0) + 1})

    def note_key(self, call: StepPath) -> None:
        with suppress(SQLAlchemyError):  # Then a repeat needs a yes.
            self._note({f"keyed {call.key}": True})

    def times_cut_off(self, call: StepPath) -> int:
        is_over = call.path in self._finished or self._is_closed(call.path)
        is_safe = is_over or self._attributes.get(f"keyed {call.key}")
        return 0 if is_safe else int(self._attributes.get(f"started {call.key}", 0))

    def _is_closed(self, path: str) -> bool:
        """Whether it is inside a group that already has its result."""
        return any(path[:end] in self._saved for end, mark in enumerate(path) if mark == "/")

    async def _durably(self, path: str, perform: Callable[[], Any]) -> Any:
        if self._paused:
            await forever()
        self._in_flight += 1
        try:
            save = partial(dbos_adapter.run_new_step, path, perform, after=self._last_id)
            return await outlasting(SQLAlchemyError, self._patience, save)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            # The run was cancelled or taken over. No agent may report that as a tool's failure.
            self._ended = error
            self._changed.set()
        finally:
            self._in_flight -= 1
        return await forever()

    def approver(self, turn: StepPath) -> Approver:
        return partial(self._approve, turn)

    async def _approve(self, turn: StepPath, request: Request) -> Any:
        path = turn.child(f"approval {request.tool}", request.text).path
        key = hashlib.sha256(path.encode()).hexdigest()[:16]
        verdict = self._attributes.get(f"verdict {key}")
        if verdict is not None or self._is_closed(path):
            return verdict
        self._waiting[key] = request.model_copy(update={"id": key})
        self._changed.set()
        return await forever()

    async def _turn(self, agent: Agent) -> Reply:
        conversation = agent.conversation()
        conversation.id = self._run
        schema, began = self._request.output_schema, self._attributes.get("began")
        within = Scope(
            path=StepPath(self),
            output_cls=None if schema is None else output_class(schema),
            today=began and date.fromisoformat(began),
        )
        return await reply_of(conversation.astream(self._request.question, within=within))

    def pause(self, *, at_once: bool) -> None:
        """Start no more steps, and leave the run to another worker. Any thread may call it."""
        self._paused, self._abandoned = True, at_once
        with suppress(RuntimeError):  # Its loop has closed.
            self._loop.call_soon_threadsafe(self._changed.set)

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
                    self._paused = True
                    return Outcome(waiting=self._waiting)
                if self._paused and (self._abandoned or not self._in_flight) and not turn.done():
                    dbos_adapter.leave_unfinished()
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
        try:
            return Outcome(reply=turn.result())
        except Exception as error:
            return Outcome(error=cause_of(error))
