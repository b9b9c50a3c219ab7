"""Saving, finding and deleting conversations."""

import json
import os
import re
import sqlite3
import threading
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surestep.errors import UsageError
from surestep.history import copies, database
from surestep.history.records import Details, SavedConversation, SavedTurn
from surestep.system.home import home
from surestep.text.formatting import one_line, valid_unicode
from surestep.types import stored

_TURN = "id, conversation, at, status, trace_url, question, answer, steps"
_INDEXED_OF_A_CALL = 2000


def _searchable(text: str) -> str:
    """Chinese has no spaces, so each character is a word, and a query is a phrase of them."""
    text = unicodedata.normalize("NFKC", valid_unicode(text)).casefold().replace("\0", " ")
    return re.sub("[\u3040-\u30ff\u3400-\u9fff]", r" \g<0> ", text)


class Store:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path).expanduser() if path else home() / "history.db"
        self._connection = database.connect(self.path)
        self._lock = threading.Lock()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with self._lock, database.explained(self.path), self._connection:
            try:
                yield self._connection
            except (zlib.error, ValueError) as error:
                raise database.damaged(self.path, "a saved turn cannot be read") from error

    def add(
        self, turn: SavedTurn, details: Details, kind: str = "agent", *, follows: bool = False
    ) -> int:
        """With `follows`, it is refused if the turns before it, which it quotes, were deleted."""
        row = json.loads(stored(turn))
        calls = (c for step in row.get("steps", ()) for c in step["calls"])
        made = (
            f"{c['tool']} {c['args']} {c.get('observation')}"[:_INDEXED_OF_A_CALL] for c in calls
        )
        words = _searchable("\n".join([row["question"], row["answer"], *made]))
        row |= {"trace_url": row.get("trace_url"), "steps": json.dumps(row.get("steps", []))}
        row |= {"details": zlib.compress(stored(details).encode(), 1), "kind": kind}
        with self._using() as db:
            number = db.execute(
                "INSERT INTO turns VALUES (NULL, :conversation, :at, :status, :trace_url,"
                " :question, :answer, :steps, :details)",
                row,
            ).lastrowid
            still = "SELECT 1 FROM conversations WHERE id = ?"
            if follows and not db.execute(still, (turn.conversation,)).fetchone():
                raise UsageError(
                    "its conversation has been deleted. Start a new one to save again."
                )
            db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, words))
            db.execute(
                "INSERT INTO conversations VALUES (:conversation, :kind, :title, :at, 1)"
                " ON CONFLICT (id) DO UPDATE SET updated = :at, turns = turns + 1",
                row | {"title": one_line(row["question"], 120)},
            )
        return number or 0

    def _turns(self, clause: str, *values: object) -> list[SavedTurn]:
        with self._using() as db:
            rows = db.execute(f"SELECT {_TURN} FROM turns {clause}", values).fetchall()  # noqa: S608
            named = (dict(zip(_TURN.split(", "), row, strict=True)) for row in rows)
            return [SavedTurn.model_validate(n | {"steps": json.loads(n["steps"])}) for n in named]

    def _conversations(self, clause: str, *values: object) -> list[SavedConversation]:
        fields = list(SavedConversation.model_fields)
        with self._using() as db:
            query = f"SELECT {', '.join(fields)} FROM conversations {clause}"  # noqa: S608
            rows: Sequence[Any] = db.execute(query, values).fetchall()
            return [SavedConversation(**dict(zip(fields, row, strict=True))) for row in rows]

    def conversations(self, limit: int = 20) -> list[SavedConversation]:
        """The latest, newest first."""
        return self._conversations("ORDER BY updated DESC LIMIT ?", min(limit, 2**62))

    def find(self, start: str | None = None) -> SavedConversation:
        """The conversation whose id starts so, or else the latest one with an agent."""
        if start is None:
            latest = "WHERE kind = 'agent' AND length(id) = 32 ORDER BY updated DESC LIMIT 1"
            if found := self._conversations(latest):
                return found[0]
            raise UsageError("there is no saved conversation yet. Start one with `surestep chat`.")
        key = valid_unicode(start).strip().lower()
        found = (
            self._conversations("WHERE id >= ? AND id < ? LIMIT 2", key, key + "~") if key else []
        )
        if len(found) == 1:
            return found[0]
        problem = "several conversations have" if found else "no saved conversation has"
        raise UsageError(f'{problem} an id that starts with "{key}". See `surestep history`.')

    def latest_of(self, name: str, tools: Collection[str] | None = None) -> SavedConversation:
        """That agent's latest conversation. Those that have a name are found only by it."""
        clause = "WHERE length(id) = 32 ORDER BY updated DESC"
        for found in self._conversations(clause):
            last = self._turns("WHERE conversation = ? ORDER BY id DESC LIMIT 1", found.id)
            if last and self.details(last[0]).is_of(name, tools):
                return found
        raise UsageError(
            "there is no saved conversation with this agent. Start one, or give another's id."
        )

    def has(self, conversation: str) -> bool:
        return bool(self._conversations("WHERE id = ?", conversation))

    def turns(self, conversation: str) -> list[SavedTurn]:
        return self._turns("WHERE conversation = ? ORDER BY id", self.find(conversation).id)

    def turn(self, number: int | None = None) -> SavedTurn:
        """The turn of that number, or else the latest."""
        if number is None:
            found, problem = self._turns("ORDER BY id DESC LIMIT 1"), "no turn has been saved yet"
        else:
            found = self._turns("WHERE id = ?", min(number, 2**62))
            problem = f"there is no saved turn {number}"
        if not found:
            raise UsageError(f"{problem}. See `surestep history`.")
        return found[0]

    def details(self, turn: SavedTurn) -> Details:
        with self._using() as db:
            row = db.execute("SELECT details FROM turns WHERE id = ?", (turn.id,)).fetchone()
            if row is None:
                raise UsageError(f"turn {turn.id} has been deleted. See `surestep history`.")
            return Details.model_validate_json(zlib.decompress(row[0]))

    def search(self, query: str, limit: int = 20) -> list[SavedTurn]:
        """The latest turns that have every word, or the start of it, in any letter case."""
        words = [_searchable(word).replace('"', " ") for word in query.split()]
        phrases = " ".join(f'"{word}"*' for word in words if re.search(r"[^\W_]", word))
        if not phrases:
            raise UsageError("there is no word to search for. Give letters, digits or Chinese.")
        matching = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"
        return self._turns(f"WHERE id IN ({matching}) ORDER BY id DESC", phrases, min(limit, 2**62))

    def set_trace_url(self, turn: SavedTurn, url: str) -> None:
        with self._using() as db:
            db.execute("UPDATE turns SET trace_url = ? WHERE id = ?", (url, turn.id))

    def delete(self, *conversations: str) -> None:
        """Remove them, and leave none of their text in the file, the REPL's or our Phoenix's."""
        ids = [(self.find(start).id,) for start in conversations]
        copies.wipe(
            [turn for (conversation,) in ids for turn in self.turns(conversation)], self.path
        )
        with self._using() as db:
            own = "SELECT id FROM turns WHERE conversation = ?"
            db.executemany(f"DELETE FROM words WHERE rowid IN ({own})", ids)  # noqa: S608
            db.executemany("DELETE FROM turns WHERE conversation = ?", ids)
            db.executemany("DELETE FROM conversations WHERE id = ?", ids)
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
        with self._using() as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
