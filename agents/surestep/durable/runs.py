"""Submitting runs, and looking after them. No model or tool is needed for it."""

import itertools
import json
import os
import time
import uuid
from collections.abc import Sequence
from typing import Any, Self, get_args

import sqlalchemy as sa
from dbos import EnqueueOptions, WorkflowStatus

from surestep.agent.base import Output, checked_question
from surestep.agent.output_schema import output_class
from surestep.durable import dbos_adapter, records
from surestep.durable.database import WORKERS, Database
from surestep.durable.records import Outcome, Run, RunRequest, RunStatus, SavedStep
from surestep.errors import ServiceError, UsageError
from surestep.system.console import note
from surestep.text.formatting import suggest, valid_unicode
from surestep.text.secrets import redact
from surestep.types import stored

LONGEST_QUESTION = 2**20
_LONGEST_ID = 200
_POLL_SECONDS = 0.2
_OUTAGE_SECONDS = 120
_PAGE = 500
_ACTIVE: dict[str, RunStatus] = {
    "ENQUEUED": "queued",
    "PENDING": "running",
    "CANCELLED": "cancelled",
}
_ENDED = ("done", "failed", "cancelled")
_CRASHED = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"


def checked_id(given: object) -> str:
    text = str(given).strip()
    if not (0 < len(text) <= _LONGEST_ID and text.isprintable() and redact(text) == text):
        raise UsageError(f"{given!r:.60} is not an id. Use 1 to {_LONGEST_ID} plain characters.")
    return text


def checked_request(question: object, agent: str | None) -> RunRequest:
    text = checked_question(question)
    if len(text) > LONGEST_QUESTION:
        raise UsageError(f"the question is over {LONGEST_QUESTION:,} characters. Shorten it.")
    name = checked_id(agent) if agent else records.DEFAULT
    return RunRequest(question=redact(text), agent=name, nonce=uuid.uuid4().hex)


def _outcome(row: WorkflowStatus) -> Outcome:
    return Outcome.model_validate(row.output if row.status == "SUCCESS" else {})


def _run(row: WorkflowStatus) -> Run:
    given = row.input["args"][0] if row.input else {}
    if given.get("format") != records.FORMAT:
        raise UsageError(f"run {row.workflow_id} is from a newer release. Upgrade surestep.")
    request, outcome = RunRequest.model_validate(given), _outcome(row)
    error = outcome.error
    if row.status == _CRASHED:
        error = "its worker died too many times. See whether a tool crashes it, and then retry."
    elif row.status == "ERROR":
        error = redact(f"its worker failed with {row.error}")
    status: RunStatus = "done" if outcome.reply else "waiting" if outcome.waiting else "failed"
    if status == "waiting" and (row.attributes or {}).get("cancelled"):
        status = "cancelled"
    status = _ACTIVE.get(row.status, status)
    return Run(
        id=row.workflow_id,
        status=status,
        question=request.question,
        agent=request.agent or (row.attributes or {}).get("agent", ""),
        submitted=(row.created_at or 0) / 1000,
        reply=outcome.reply,
        error=error,
        waiting_for=list(outcome.waiting.values()) if status == "waiting" else [],
    )


class Runs:
    """The runs in a database: a Postgres URL or a file, by default one under SURESTEP_HOME."""

    def __init__(self, database: str | os.PathLike[str] | None = None) -> None:
        self._database = Database(database)
        self._client = self._database.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the database. The runs stay in it."""
        self._database.close()

    def submit(
        self,
        question: str,
        *,
        agent: str | None = None,
        id: str | None = None,  # noqa: A002
        output_cls: Output = None,
    ) -> Run:
        """Queue a question for a worker's agent. An id that is there already gives that run.

        With `output_cls`, `run.reply.output` is data that fits that class's JSON Schema.
        """
        request = checked_request(question, agent)
        if output_cls:
            schema = output_class(output_cls.model_json_schema()).model_json_schema()
            request = request.model_copy(update={"output_schema": schema})
        if request.question != checked_question(question):
            note("warning: a key or password in the question is hidden from the run.", "yellow")
        options: EnqueueOptions = {
            "workflow_name": records.WORKFLOW,
            "queue_name": records.queue_of(request.agent),
            "workflow_id": uuid.uuid4().hex[:16] if id is None else checked_id(id),
            "app_version": records.VERSION,
        }
        with self._database.explained():
            self._client.enqueue(options, json.loads(stored(request)))
        run = self.get(options["workflow_id"])
        other_agent = run.agent and request.agent and run.agent.lower() != request.agent.lower()
        if run.question != request.question or other_agent:
            raise UsageError(
                f"run {run.id} is there already, with another question or agent. Use a new id."
            )
        return run

    def _row(self, wanted: str | Run) -> WorkflowStatus:
        key = wanted.id if isinstance(wanted, Run) else checked_id(wanted)
        with self._database.explained():
            rows = self._client.list_workflows(workflow_ids=[key], name=records.WORKFLOW)
        if not rows:
            raise UsageError(f'there is no run "{key}". `surestep runs` lists them.')
        return rows[0]

    def get(self, run: str | Run) -> Run:
        """The run as it stands now."""
        return _run(self._row(run))

    def steps(self, run: str | Run) -> Sequence[SavedStep]:
        """The steps that have finished."""
        with self._database.explained():
            rows = self._client.list_workflow_steps(self._row(run).workflow_id)
        return [SavedStep.model_validate(row["output"]) for row in rows if row["output"]]

    def wait(self, run: str | Run, timeout: float | None = None) -> Run:
        """The run once it has ended or needs approval, or as it stands after `timeout` seconds."""
        started = heard = time.monotonic()
        found = run if isinstance(run, Run) else self.get(run)
        while True:
            try:
                found, heard = self.get(found), time.monotonic()
                if found.settled:
                    return found
            except ServiceError:  # The database may be restarting.
                if time.monotonic() - heard >= min(_OUTAGE_SECONDS, timeout or _OUTAGE_SECONDS):
                    raise
            if timeout is not None and time.monotonic() - started >= timeout:
                return found
            time.sleep(_POLL_SECONDS)

    def cancel(self, run: str | Run) -> Run:
        """Stop a run. What its tools have done stays done."""
        found = self.get(run)
        if found.status in ("done", "failed"):
            raise UsageError(f"run {found.id} has ended ({found.status}), so it was not cancelled.")
        with self._database.explained():
            self._client.update_workflow_attributes(found.id, {"cancelled": True}, merge=True)
            self._client.cancel_workflow(found.id)
        return self.get(found)

    def approve(self, run: str | Run) -> Run:
        """Let the calls that it waits for run."""
        return self._decide(run, True)

    def deny(self, run: str | Run, reason: str = "") -> Run:
        """Refuse the calls that it waits for. The model is told the reason, and goes on."""
        return self._decide(run, redact(valid_unicode(reason)).replace("\0", ""))

    def _decide(self, run: str | Run, verdict: bool | str) -> Run:
        row = self._row(run)
        if (found := _run(row)).status != "waiting":
            raise UsageError(f"run {found.id} is {found.status}, and is not waiting for approval.")
        if isinstance(run, Run) and run.waiting_for not in ([], found.waiting_for):
            raise UsageError(f"run {found.id} is now {found}. Look at it again.")
        verdicts = {f"verdict {key}": verdict for key in _outcome(row).waiting}
        return self._requeue(row, verdicts)

    def retry(self, run: str | Run) -> Run:
        """Queue a failed or cancelled run again. The steps that worked are not repeated."""
        row = self._row(run)
        if (found := _run(row)).status not in ("failed", "cancelled"):
            raise UsageError(f"run {found.id} is {found.status}, so there is nothing to retry.")
        retries = (row.attributes or {}).get("retries", 0) + 1
        return self._requeue(row, {"retries": retries, "cancelled": False})

    def prune(self, days: float, status: str | None = None) -> int:
        """Delete the runs that were submitted over `days` ago and have ended. Tell how many."""
        if status not in (None, *_ENDED) or days < 0:
            raise UsageError(f"only past runs that are {', '.join(_ENDED)} can be pruned.")
        before = time.time() - days * 86400
        old = [r.id for r in self.list(status, None) if r.status in _ENDED and r.submitted < before]
        with self._database.explained():
            for start in range(0, len(old), _PAGE):
                self._client.delete_workflows(old[start : start + _PAGE])
        return len(old)

    def _requeue(self, row: WorkflowStatus, attributes: dict[str, Any]) -> Run:
        run, queue = row.workflow_id, records.queue_of(_run(row).agent)
        with self._database.explained():
            self._client.update_workflow_attributes(run, attributes, merge=True)
            dbos_adapter.queue_again(self._client, run, queue)
        return self.get(run)

    def agents(self) -> set[str]:
        """The agents of the workers that are running, or that have died unnoticed."""
        with self._database.explained(), self._database.engine.connect() as connection:
            return {
                name for names in connection.scalars(sa.select(WORKERS.c.agents)) for name in names
            }

    def list(self, status: str | None = None, limit: int | None = 20) -> Sequence[Run]:
        """The latest runs first."""
        if status is not None and status not in get_args(RunStatus):
            raise UsageError(
                f'there is no status "{status}". {suggest(status, get_args(RunStatus))}'
            )
        found: dict[str, Run] = {}  # A run that is submitted meanwhile shifts the pages.
        size = _PAGE if status or not limit else min(limit, _PAGE)
        for page in itertools.count():
            with self._database.explained():
                rows = self._client.list_workflows(
                    name=records.WORKFLOW, sort_desc=True, limit=size, offset=page * size
                )
            found |= {run.id: run for run in map(_run, rows) if status in (None, run.status)}
            if len(rows) < size or (limit and len(found) >= limit):
                break
        return [*found.values()][:limit]
