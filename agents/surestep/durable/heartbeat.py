"""Telling which workers have died, since DBOS leaves their runs where they are.

Each worker counts up in a table. One whose count stands still is dead, which needs no two
machines to agree on the time.
"""

import time
import uuid
from collections.abc import Container, Sequence

import sqlalchemy as sa
from dbos import DBOS, WorkflowStatus
from filelock import FileLock, Timeout

from surestep.durable import records
from surestep.durable.database import SLOTS, WORKERS, Database
from surestep.system.home import home

BEAT_SECONDS = 2
DEAD_AFTER = 15
# A run is out of hand for a moment as it starts and as it ends.
_LOOKS_BEFORE_DROPPED = 3


class Heartbeat:
    def __init__(self, database: Database, agents: Sequence[str]) -> None:
        self.id = uuid.uuid4().hex[:12]
        self._database, self._agents = database, list(agents)
        self._seen: dict[str, tuple[int, float]] = {}
        self._looked = time.monotonic()
        self._unattended: dict[str, int] = {}
        self._locks = home("workers")
        self._lock = FileLock(self._locks / self.id, thread_local=False)
        self._lock.acquire()

    def beat(self) -> None:
        with self._database.engine.begin() as connection:
            own = WORKERS.update().filter_by(id=self.id).values(beat=WORKERS.c.beat + 1)
            if not connection.execute(own).rowcount:
                connection.execute(WORKERS.insert().values(id=self.id, beat=0, agents=self._agents))

    def take_over(self, in_hand: Container[str] = ()) -> int:
        """Queue the runs of dead workers again, and tell how many there were."""
        # Runs are read first. A worker has its row before its first run, so none is missed.
        pending = self._database.client.list_workflows(
            name=records.WORKFLOW, status="PENDING", load_input=False, load_output=False
        )
        self._requeue_dropped([row for row in pending if row.executor_id == self.id], in_hand)
        with self._database.engine.connect() as connection:
            beats = {row.id: row.beat for row in connection.execute(sa.select(WORKERS))}
        now = time.monotonic()
        if now - self._looked > DEAD_AFTER / 2:  # Nobody could count while the database was away.
            self._seen = {}
        self._looked = now
        for worker, beat in beats.items():
            if worker not in self._seen or self._seen[worker][0] != beat:
                self._seen[worker] = (beat, now)
        self._seen = {worker: self._seen[worker] for worker in beats}
        dead = {row.executor_id for row in pending if row.executor_id} - set(beats)
        dead |= {w for w, (_, at) in self._seen.items() if now - at > DEAD_AFTER or self._gone(w)}
        if not (dead := dead - {self.id}):
            return 0
        self._forget(*dead)
        return len(DBOS.recover_workflows(sorted(dead)))

    def _requeue_dropped(self, own: Sequence[WorkflowStatus], in_hand: Container[str]) -> None:
        """A run whose ending could not be saved stays this worker's, with nobody on it."""
        idle = [row for row in own if row.workflow_id not in in_hand]
        self._unattended = {r.workflow_id: self._unattended.get(r.workflow_id, 0) + 1 for r in idle}
        for row in idle:
            if self._unattended[row.workflow_id] >= _LOOKS_BEFORE_DROPPED:
                DBOS.resume_workflow(row.workflow_id, queue_name=row.queue_name)

    def _gone(self, worker: str) -> bool:
        """On one machine there is no need to wait: a dead process has let go of its lock."""
        path = self._locks / worker
        if worker == self.id or not (worker.isalnum() and path.exists()):
            return False
        try:
            with FileLock(path, blocking=False):
                path.unlink(missing_ok=True)
        except Timeout:
            return False
        return True

    def _forget(self, *workers: str) -> None:
        with self._database.engine.begin() as connection:
            connection.execute(SLOTS.delete().where(SLOTS.c.worker.in_(workers)))
            connection.execute(WORKERS.delete().where(WORKERS.c.id.in_(workers)))

    def stop(self) -> None:
        """With its row gone, others take over this worker's runs at once."""
        try:
            self._forget(self.id)
        finally:
            self._lock.release()
            (self._locks / self.id).unlink(missing_ok=True)
