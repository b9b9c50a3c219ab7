"""Chunks on disk, found by their meaning and by their words."""

import os
import re
import sqlite3
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from surestep_tools.common.passages import Chunk
from surestep_tools.documents.versions import dated

Array = NDArray[np.float32]

_CANDIDATES = 30
# Chunks that are this alike are on the same subject, though their figures may differ.
_A_VERSION = 0.8
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, digest TEXT);
    CREATE TABLE IF NOT EXISTS chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, page INTEGER, text TEXT, vector BLOB
    );
    CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, tokenize = 'porter unicode61');
"""


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so each pair of characters is a word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = re.findall(r"(?=([\u3400-\u9fff]{2}))", text)
    return [*re.findall(r"[^\W_\u3400-\u9fff]+", text), *pairs]


def _unit(vector: Array) -> Array:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)


class Index:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        self._db = sqlite3.connect(path, 60, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._lock = threading.Lock()
        self._loaded: tuple[int, list[int], Array] | None = None

    def stamps(self) -> dict[str, str]:
        """Each file's size and times when it was last read."""
        return dict(self._db.execute("SELECT name, stamp FROM files"))

    def digest(self, name: str) -> str | None:
        row = self._db.execute("SELECT digest FROM files WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def vectors(self, name: str) -> dict[str, Array]:
        rows = self._db.execute("SELECT text, vector FROM chunks WHERE file = ?", (name,))
        return {text: np.frombuffer(vector, np.float32) for text, vector in rows}

    def restamp(self, name: str, stamp: str) -> None:
        with self._db:
            self._db.execute("UPDATE files SET stamp = ? WHERE name = ?", (stamp, name))

    def put(
        self, name: str, marks: tuple[str, str] | None, chunks: Iterable[tuple[Chunk, Array]] = ()
    ) -> None:
        """Replace one file's chunks in one transaction. With no marks, the file is forgotten."""
        with self._lock, self._db as db:
            db.execute(
                "DELETE FROM words WHERE rowid IN (SELECT id FROM chunks WHERE file = ?)", (name,)
            )
            db.execute("DELETE FROM chunks WHERE file = ?", (name,))
            db.execute("DELETE FROM files WHERE name = ?", (name,))
            db.executemany("INSERT INTO files VALUES (?, ?, ?)", [(name, *marks)] if marks else [])
            for chunk, vector in chunks:
                row = (name, chunk.page, chunk.text, _unit(vector).tobytes())
                number = db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
                words = " ".join(_words(f"{Path(name).stem} {chunk.text}"))
                db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, words))
        self._loaded = None

    def _vectors(self) -> tuple[list[int], Array]:
        version = self._db.execute("PRAGMA data_version").fetchone()[0]  # Other processes move it.
        if self._loaded is None or self._loaded[0] != version:
            rows = self._db.execute("SELECT id, vector FROM chunks").fetchall()
            matrix = np.frombuffer(b"".join(vector for _, vector in rows), np.float32)
            self._loaded = (
                version,
                [number for number, _ in rows],
                matrix.reshape(len(rows) or 1, -1),
            )
        return self._loaded[1:]

    def _by_meaning(self, query: Array, least: float) -> Sequence[int]:
        numbers, matrix = self._vectors()
        likeness = matrix @ _unit(query) if numbers else np.empty(0)
        return [
            numbers[row] for row in np.argsort(-likeness)[:_CANDIDATES] if likeness[row] >= least
        ]

    def _by_words(self, query: str) -> Sequence[int]:
        """Words that most chunks have say nothing, and would outvote a match by meaning."""
        total = self._db.execute("SELECT count(*) FROM chunks").fetchone()[0]
        count = "SELECT count(*) FROM words WHERE words MATCH ?"
        quoted = (f'"{word}"' for word in list(dict.fromkeys(_words(query)))[:40])
        rare = [
            w for w in quoted if self._db.execute(count, (w,)).fetchone()[0] <= max(total // 5, 2)
        ]
        best = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        return (
            [row[0] for row in self._db.execute(best, (" OR ".join(rare), _CANDIDATES))]
            if rare
            else []
        )

    def _chunk(self, number: int) -> Chunk | None:
        find = "SELECT file, page, text FROM chunks WHERE id = ?"
        return Chunk(*row) if (row := self._db.execute(find, (number,)).fetchone()) else None

    def _dated(self, chunk: Chunk) -> str:
        opening = "SELECT text FROM chunks WHERE file = ? ORDER BY id LIMIT 1"
        day = dated(chunk.file, self._db.execute(opening, (chunk.file,)).fetchone()[0][:300])
        return str(day or "")

    def _with_versions(self, number: int, chunk: Chunk) -> list[Chunk]:
        """The latest document that says much the same comes before it, even if it matches less."""
        if not (own := self._dated(chunk)):
            return [chunk]
        numbers, matrix = self._vectors()
        alike = map(self._chunk, self._by_meaning(matrix[numbers.index(number)], _A_VERSION))
        others = [replace(c, dated=self._dated(c)) for c in alike if c and c.file != chunk.file]
        others = [other for other in others if other.dated not in ("", own)]
        latest = max(others, key=lambda other: other.dated, default=None)
        if latest is None or latest.dated < own:
            return [replace(chunk, dated=own) if latest else chunk]
        return [latest, replace(chunk, dated=own, later=latest.file)]

    def search(self, queries: Mapping[str, Array], count: int, least: float = -2) -> list[Chunk]:
        """A chunk that is less like a query than `least` is found only by its words."""
        with self._lock:
            votes: Counter[int] = Counter()
            for query, vector in queries.items():
                for ranking in (self._by_meaning(vector, least), self._by_words(query)):
                    for rank, number in enumerate(ranking):
                        votes[number] += 10**6 // (rank + 3)
            best = ((n, self._chunk(n)) for n, _ in votes.most_common(count))
            found = (each for n, chunk in best if chunk for each in self._with_versions(n, chunk))
            return list({(c.file, c.page, c.text): c for c in found}.values())
