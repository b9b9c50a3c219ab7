"""The SQLite file: opening it safely, and bringing it up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from surestep.errors import ServiceError, UsageError, writing

_APPLICATION = 0x53535450
_BUSY_SECONDS = 30
# Reading all of a larger file would delay every command, so its damage shows when it is reached.
_CHECKED_WHOLE = 32 * 2**20
# Each entry takes the file from one version to the next. Released entries never change.
MIGRATIONS = [
    """
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL,
        updated REAL NOT NULL, turns INTEGER NOT NULL
    );
    CREATE INDEX conversations_by_time ON conversations (updated);
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, at REAL NOT NULL,
        status TEXT NOT NULL, trace_url TEXT, question TEXT NOT NULL, answer TEXT NOT NULL,
        steps TEXT NOT NULL, details BLOB NOT NULL
    );
    CREATE INDEX turns_by_conversation ON turns (conversation, id);
    CREATE VIRTUAL TABLE words USING fts5 (text);
    """
]


class UnusableError(UsageError):
    """The file is there, and is not one that this release may write to."""

    def __init__(self, path: Path, problem: str, fix: str) -> None:
        super().__init__(
            f"the history at {path} {problem}, and has been left as it is.\n"
            f"{fix}, or chat with --no-save."
        )


def damaged(path: Path, cause: object) -> UnusableError:
    return UnusableError(path, f"is damaged ({cause})", "Move it away to start a new one")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        with writing(path):
            yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such" in str(error):
            raise damaged(path, error) from error
        fix = "Try again" if "BUSY" in name else "Check the disk's space and the permissions"
        raise ServiceError(f"cannot use the history at {path}: {error}.\n{fix}.") from error


def _version(connection: sqlite3.Connection, path: Path) -> int:
    query = """
        SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version"""
    application, version, tables = connection.execute(query).fetchone()
    if tables and application != _APPLICATION:
        raise UnusableError(path, "is some other program's database", "Move it away")
    if version > len(MIGRATIONS):
        raise UnusableError(path, "is from a newer release of surestep", "Upgrade surestep")
    return int(version)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    # SQLite does not wait for another process when it changes the journal's mode.
    with FileLock(f"{path}.lock", mode=0o600):
        for version in range(_version(connection, path), len(MIGRATIONS)):
            connection.execute("PRAGMA journal_mode = WAL")
            stamp = f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {version + 1};"
            connection.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[version]}; {stamp} COMMIT;")


def connect(path: Path) -> sqlite3.Connection:
    with explained(path):
        if not path.exists():  # Closing a file that SQLite has open would drop its locks.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        # SQLite would take a very short file for an empty database, and write over it.
        if 0 < path.stat().st_size < 512:
            raise damaged(path, "it is too short to be a database")
        connection = sqlite3.connect(
            path, _BUSY_SECONDS, check_same_thread=False, isolation_level="IMMEDIATE"
        )
        try:
            if path.stat().st_size < _CHECKED_WHOLE:
                (found,) = connection.execute("PRAGMA quick_check(1)").fetchone()
                if found != "ok":
                    raise damaged(path, "some of its pages cannot be read")
            if _version(connection, path) < len(MIGRATIONS):
                _migrate(connection, path)
            # With a write-ahead log, NORMAL loses nothing when a process is killed.
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")
        except BaseException:
            connection.close()
            raise
    return connection
