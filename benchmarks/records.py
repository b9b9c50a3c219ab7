"""What an agent did, unscored. The peers' environment imports this, so it cannot use surestep."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field


class CallRecord(BaseModel):
    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    observation: str = ""
    error: str | None = None


class TurnRecord(BaseModel):
    answer: str = ""
    output: dict[str, Any] | None = None
    error: str | None = None
    calls: list[CallRecord] = Field(default_factory=list)
    changed: dict[str, Any] = Field(default_factory=dict)
    """The leaves of the state that are new or have a new value."""
    removed: list[str] = Field(default_factory=list)
    unsupported: list[str] = Field(default_factory=list)
    questions: int = 0
    """How often the user was shown a held write."""
    seconds: float = 0
    usage: dict[str, int] = Field(default_factory=dict)

    def note_changes(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        self.changed = {k: v for k, v in after.items() if k not in before or before[k] != v}
        self.removed = [path for path in before if path not in after]


class Record(BaseModel):
    id: str
    turns: list[TurnRecord]
    timed: bool
    """It had the server to itself, and no reply came from the cache."""
    note: str = ""
    """What a reader of the table must know about the set-up."""


class Log:
    """One record a line. A line that a crash cut short is ignored, so its case is run again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[str, Record] = {}
        self._lock = threading.Lock()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):
                record = Record.model_validate_json(line)
                self.records[record.id] = record

    def add(self, record: Record) -> None:
        line = record.model_dump_json(exclude_defaults=True, fallback=str).encode()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + line + b"\n")
            # Read back, so that a record scores the same now as it will from the file.
            self.records[record.id] = Record.model_validate_json(line)
