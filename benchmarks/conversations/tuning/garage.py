"""The job board of a small car repair garage."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    BOOKED = "booked"
    IN_PROGRESS = "in_progress"
    READY = "ready"
    COLLECTED = "collected"


@dataclass(frozen=True)
class Mechanic:
    id: int
    name: str
    on_leave: bool = False


@dataclass(frozen=True)
class Job:
    id: int
    customer: str
    car: str
    work: str
    status: Status
    quote_eur: float
    mechanic: Mechanic | None


class NotFoundError(LookupError):
    pass


class JobBoardError(Exception):
    pass


_COLUMNS = ("customer", "car", "work", "status", "quote_eur", "mechanic_id")
_ROWS = {
    301: ("Odile Marsh", "Ford Fiesta", "brake pads", "in_progress", 185, 1),
    302: ("Henrik Stroud", "Volvo V60", "timing belt", "booked", 640, None),
    303: ("Nadia Fenwick", "Toyota Yaris", "oil change", "ready", 95, 2),
    304: ("Rafael Okonde", "Skoda Octavia", "clutch", "in_progress", 870, 2),
    305: ("Bea Lindqvist", "Honda Jazz", "air conditioning", "booked", 130, None),
}
_MECHANICS = {1: Mechanic(1, "Gus"), 2: Mechanic(2, "Marta"), 3: Mechanic(3, "Idris", True)}

STATE: dict[str, dict[int, dict[str, Any]]] = {
    "jobs": {job_id: dict(zip(_COLUMNS, row, strict=True)) for job_id, row in _ROWS.items()}
}
WRITERS = ("assign_mechanic", "set_status", "set_quote", "cancel_job")


def _row(job_id: int) -> dict[str, Any]:
    if job_id not in STATE["jobs"]:
        raise NotFoundError(f"job {job_id} does not exist")
    return STATE["jobs"][job_id]


def get_job(job_id: int) -> Job:
    """Return one job."""
    row = _row(job_id)
    return Job(
        id=job_id,
        customer=row["customer"],
        car=row["car"],
        work=row["work"],
        status=Status(row["status"]),
        quote_eur=row["quote_eur"],
        mechanic=_MECHANICS.get(row["mechanic_id"]),
    )


def find_jobs(text: str = "", status: Status | None = None) -> list[Job]:
    """Return the jobs whose customer, car or work matches the text; all jobs by default."""
    words = text.lower().split()
    return [
        job
        for job in map(get_job, STATE["jobs"])
        if all(word in f"{job.customer} {job.car} {job.work}".lower() for word in words)
        and status in (None, job.status)
    ]


def list_mechanics() -> list[Mechanic]:
    """Return everyone who works in the garage."""
    return list(_MECHANICS.values())


def assign_mechanic(job_id: int, mechanic_id: int) -> Job:
    """Give a job to a mechanic. Raises JobBoardError if the mechanic is on leave."""
    row = _row(job_id)
    if mechanic_id not in _MECHANICS:
        raise NotFoundError(f"mechanic {mechanic_id} does not exist")
    if _MECHANICS[mechanic_id].on_leave:
        raise JobBoardError(f"{_MECHANICS[mechanic_id].name} is on leave")
    row["mechanic_id"] = mechanic_id
    return get_job(job_id)


def set_status(job_id: int, status: Status) -> Job:
    """Move a job to another status."""
    _row(job_id)["status"] = Status(status).value
    return get_job(job_id)


def set_quote(job_id: int, quote_eur: float) -> Job:
    """Replace the price that was quoted for a job."""
    if quote_eur <= 0:
        raise ValueError("quote_eur must be positive")
    _row(job_id)["quote_eur"] = quote_eur
    return get_job(job_id)


def cancel_job(job_id: int) -> Job:
    """Remove a job from the board and return it. Raises JobBoardError once work has started."""
    job = get_job(job_id)
    if job.status is not Status.BOOKED:
        raise JobBoardError(f"job {job_id} is {job.status} and can no longer be cancelled")
    del STATE["jobs"][job_id]
    return job
