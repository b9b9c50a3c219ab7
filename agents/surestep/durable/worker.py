"""A worker: it takes runs from the queue, and looks after those of workers that die."""

import asyncio
import json
import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial
from typing import Any, Self

from dbos import DBOS, StepInfo
from dbos import error as dbos_error
from sqlalchemy.exc import SQLAlchemyError

from surestep.agent.roster import Agents, by_name, named
from surestep.durable import dbos_adapter, records
from surestep.durable.attempt import Attempt, outlasting
from surestep.durable.database import SERIALIZER, Database
from surestep.durable.heartbeat import BEAT_SECONDS, Heartbeat
from surestep.durable.records import Outcome, RunRequest
from surestep.durable.slots import Slots, limits_for
from surestep.errors import SurestepError, UsageError
from surestep.system import process
from surestep.system.console import note
from surestep.system.loops import in_thread, run_blocking
from surestep.text.formatting import one_line
from surestep.types import sent

_POLL_SECONDS = 0.2
_LAST_SECONDS = 5
# A run that kills every worker that takes it must not go round for ever.
_MOST_CRASHES = 25
_only_one = threading.Lock()


class Worker:
    """Works in the background inside a `with` block, or in the foreground with `run`.

    Args:
        agents: One, a list, or a dict by name. The first takes the runs that name no agent.
        database: A Postgres URL or a file. By default SURESTEP_DATABASE_URL, or else SQLite.
        concurrency: How many runs this worker has in hand at once.
        model_limit: How many calls a model has in flight among all workers: a number, or a dict
            of numbers by model.
        grace: How many seconds the steps in flight get to finish when the worker stops.
        patience: For how many seconds a step is tried again while the model or database is down.
        log: Write a line to stderr for each run.
    """

    def __init__(
        self,
        agents: Agents,
        database: str | os.PathLike[str] | None = None,
        *,
        concurrency: int = 4,
        model_limit: int | Mapping[str, int] | None = None,
        grace: float = process.GRACE,
        patience: float = 45,
        log: bool = False,
    ) -> None:
        process.check_positive(concurrency=concurrency, grace=grace, patience=patience)
        self.agents = by_name(agents)
        models = {model.name for agent in self.agents.values() for model in agent.models()}
        self.limits = limits_for(model_limit, models)
        self._given, self._concurrency, self._grace, self._log = database, concurrency, grace, log
        self._queues = [records.queue_of(name) for name in (records.DEFAULT, *self.agents)]
        self._attempts: set[Attempt] = set()
        self._stops, self._patience = 0, patience
        self._in_hand: Counter[str] = Counter()

    def __enter__(self) -> Self:
        if not _only_one.acquire(blocking=False):
            raise UsageError("this process has a worker already. Give that one all the agents.")
        self._stops, self._ending = 0, ExitStack()
        try:
            self._ending.callback(_only_one.release)
            # Off the caller's event loop, if it has one, which DBOS would take for its own.
            run_blocking(in_thread(self._start))
        except BaseException:
            self._ending.close()
            raise
        return self

    def _start(self) -> None:
        self.database = Database(self._given)
        self._ending.callback(self.database.close)
        self._heartbeat = Heartbeat(self.database, list(self.agents))
        self._ending.callback(self._sign_off)
        self._slots = Slots(self.database.engine, self._heartbeat.id, self.limits)
        self._hands = asyncio.Semaphore(self._concurrency)
        stopped = threading.Event()
        self._ending.callback(stopped.set)  # The heartbeat goes on while steps are finishing.
        with self.database.explained():
            self._heartbeat.beat()
            self._ending.callback(self._wind_down)
            self._launch()
        process.tidy_logs("dbos", level=logging.ERROR)
        threading.Thread(target=self._keep_watch, args=(stopped,), daemon=True).start()

    def _launch(self) -> None:
        DBOS(
            config={
                "name": records.APPLICATION,
                "system_database_url": self.database.url,
                "application_version": records.VERSION,
                "executor_id": self._heartbeat.id,
                "serializer": SERIALIZER,
                "sys_db_pool_size": 6,
                "enable_otlp": False,
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=records.WORKFLOW, max_recovery_attempts=_MOST_CRASHES)
        async def run(request: dict[str, Any]) -> Any:
            self._in_hand[key := DBOS.workflow_id or ""] += 1
            try:
                return json.loads(sent(await self._attend(key, request)))
            finally:
                self._in_hand -= Counter([key])

        DBOS.listen_queues(self._queues)
        DBOS.launch()
        for queue in self._queues:
            DBOS.register_queue(
                queue,
                worker_concurrency=self._concurrency,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="always_update",
            )

    async def _attend(self, run: str, given: dict[str, Any]) -> Outcome:
        if given.get("format") != records.FORMAT:
            return Outcome(error="the run is from a newer release. Upgrade the worker, and retry.")
        request, started = RunRequest.model_validate(given), time.monotonic()
        claim = partial(dbos_adapter.unsaved, self._claim, run, request)
        async with self._hands:
            name, steps, known = await outlasting(SQLAlchemyError, self._patience, claim)
            if self._stops:
                dbos_adapter.leave_unfinished()
            mark = partial(self.database.client.update_workflow_attributes, run, merge=True)
            attempt = Attempt(run, request, steps, known, self._slots, self._patience, mark)
            self._attempts.add(attempt)
            try:
                outcome = await attempt.make(self.agents[name])
            finally:
                self._attempts.discard(attempt)
        ending = outcome.reply.status if outcome.reply else f"failed ({outcome.error})"
        ending = "waiting for approval" if outcome.waiting else one_line(ending, 300)
        self._say(f"{run}: {ending}, {time.monotonic() - started:.1f} s")
        return outcome

    def _claim(self, run: str, request: RunRequest) -> tuple[str, list[StepInfo], dict[str, Any]]:
        """The run's agent, saved steps and attributes. It stays with the agent that began it."""
        status = DBOS.get_workflow_status(run)
        attributes = (status and status.attributes) or {}
        wanted = attributes.get("agent") or request.agent or next(iter(self.agents))
        if attributes.get("cancelled"):
            DBOS.cancel_workflow(run)
            raise dbos_error.DBOSWorkflowCancelledError(run)
        if (name := named(self.agents, wanted)) is None:
            DBOS.resume_workflow(run, queue_name=records.queue_of(wanted))
            raise dbos_error.DBOSWorkflowConflictIDError(run)
        if not (request.agent or "agent" in attributes):
            DBOS.update_workflow_attributes(run, {"agent": name}, merge=True)
        # A run that is carried on tomorrow keeps the date with which its saved steps were taken.
        submitted = date.fromtimestamp(((status and status.created_at) or 0) / 1000)
        return name, DBOS.list_workflow_steps(run), attributes | {"began": str(submitted)}

    def _say(self, text: str) -> None:
        if self._log:
            note(f"{time.strftime('%X')} {text}")

    def _keep_watch(self, stopped: threading.Event) -> None:
        failing = False
        while True:
            try:
                with self.database.explained():
                    self._heartbeat.beat()
                    if not self._stops and (count := self._heartbeat.take_over(self._in_hand)):
                        self._say(f"took over {count} run{'s' * (count > 1)} from a stopped worker")
                failing = False
            except Exception as error:
                if not failing:
                    note(f"warning: {one_line(str(error), 400)} Trying again.", "yellow")
                failing = True
            if stopped.wait(BEAT_SECONDS):
                return

    def _sign_off(self) -> None:
        with suppress(SurestepError), self.database.explained():
            self._heartbeat.stop()

    def stop(self) -> None:
        """Have `run` return. A second call does not wait for the steps in flight."""
        self._stops += 1

    def _wind_down(self) -> None:
        """Take no more runs, and let the steps in flight finish. The next worker goes on."""
        self._stops = self._stops or 1
        options = {"destroy_registry": True, "workflow_completion_timeout_sec": 2**31}
        closing = threading.Thread(target=DBOS.destroy, kwargs=options, daemon=True)
        closing.start()
        deadline = time.monotonic() + self._grace
        # With the database away, DBOS tries to save a step for ever.
        while closing.is_alive() and time.monotonic() < deadline + _LAST_SECONDS:
            deadline = min(deadline, time.monotonic()) if self._stops > 1 else deadline
            for attempt in list(self._attempts):
                attempt.pause(at_once=time.monotonic() >= deadline)
            closing.join(0.05)

    def __exit__(self, *_: object) -> None:
        self._ending.close()

    def run(self, ready: Callable[[], object] | None = None) -> None:
        """Work until Ctrl-C, SIGTERM or `stop`."""
        with process.on_stop(self.stop), self:
            if ready:
                ready()
            while not self._stops:
                time.sleep(0.1)
            self._say("stopping, once the steps in flight are done")
