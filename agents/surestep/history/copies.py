"""Wiping a deleted conversation from the other files of ours that hold its text."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from surestep.errors import ServiceError
from surestep.history.records import SavedTurn
from surestep.system.home import home_path, write_atomically

REPL_HISTORY = "repl_history"


def wipe(turns: Sequence[SavedTurn], store: Path) -> None:
    if store.parent == home_path():  # The command line's own.
        _from_the_repl({turn.question.strip() for turn in turns})
    sessions = {turn.conversation for turn in turns}
    _from_phoenix(sessions, {t.trace_url.rpartition("/")[2] for t in turns if t.trace_url})


def _from_the_repl(questions: set[str]) -> None:
    """Each entry is a line with its time, and then its own lines with a + in front."""
    if not (path := home_path() / REPL_HISTORY).exists():
        return
    entries = re.split(r"(?=\n# )", path.read_bytes().decode(errors="replace"))
    typed = ("\n".join(re.findall(r"(?m)^\+(.*)", entry)).strip() for entry in entries)
    pairs = zip(entries, typed, strict=True)
    kept = [entry for entry, text in pairs if text.removeprefix("/panel ").strip() not in questions]
    if len(kept) < len(entries):
        write_atomically(path, "".join(kept))


def _from_phoenix(sessions: set[str], traces: set[str]) -> None:
    """In its file, since it may not be running, and its own way leaves the text in free pages."""
    if not (path := home_path() / "phoenix" / "phoenix.db").exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
            db.execute("PRAGMA foreign_keys = ON")
            before = db.total_changes
            db.executemany("DELETE FROM traces WHERE trace_id = ?", [(t,) for t in traces])
            ids = [(session,) for session in sessions]
            db.executemany("DELETE FROM project_sessions WHERE session_id = ?", ids)
            if db.total_changes > before:
                db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise ServiceError(
            f"nothing was deleted, since Phoenix's copy in {path} cannot be: {error}.\n"
            "Run `surestep stop`, and try again."
        ) from None
