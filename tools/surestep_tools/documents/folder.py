"""Keeping an index up to date with the files of a folder."""

import hashlib
import re
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from rich.console import Console
from rich.progress import Progress

from surestep_tools.common.passages import Chunk
from surestep_tools.documents import embedding, reading
from surestep_tools.documents.index import Index

_OVERLAP = 16
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])|(?<=\n\n)")
# It is part of a file's marks, so that what an earlier reader made of it is read again.
_READERS = {".docx": " tables"}
# Looking for changes may take this share of the time.
_SHARE_FOR_LOOKING = 0.05
_MOST_NAMED = 8


@dataclass(frozen=True)
class Embedder:
    name: str
    embedding: BaseEmbedding
    splitter: SentenceSplitter

    @classmethod
    def of(cls, model: str | BaseEmbedding) -> "Embedder":
        if isinstance(model, BaseEmbedding):
            return cls(f"{type(model).__name__} {model.model_name}", model, _splitter(None))
        own = embedding.shared(model)
        return cls(model, own, _splitter(own.tokens))


def _splitter(tokenizer: Callable[[str], list[int]] | None) -> SentenceSplitter:
    return SentenceSplitter(
        chunk_size=embedding.LONGEST - 8,
        chunk_overlap=_OVERLAP,
        tokenizer=tokenizer,
        # The default is NLTK's, which knows no Chinese, and fails on uv's hard-linked files.
        chunking_tokenizer_fn=lambda text: [part for part in _SENTENCE_END.split(text) if part],
    )


def _shown(name: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in name)


def _stamp(path: Path) -> str:
    status = path.stat() if path.exists() else None
    marks = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if status else ""
    return marks + _READERS.get(path.suffix.lower(), "")


class Folder:
    def __init__(self, index: Index, source: Path, embedder: Embedder) -> None:
        self._index, self._source, self._embedder = index, source, embedder
        self._skipped: dict[str, str] = {}
        self._next_look, self._lock = 0.0, threading.Lock()

    def update(self) -> None:
        """Take in what has been added, changed or removed, unless that was done just now."""
        with self._lock:
            if (began := time.monotonic()) < self._next_look:
                return
            changed = self._changed()
            took = time.monotonic() - began
            self._next_look = began + (took / _SHARE_FOR_LOOKING if took > 0.02 else 0)
            if changed:
                self._read(changed)

    def _changed(self) -> dict[str, Path]:
        source, known = self._source, self._index.stamps()
        folder = source if source.is_dir() else source.parent
        paths = reading.files_in(source) if source.is_dir() else [source]
        found = {_shown(path.relative_to(folder).as_posix()): path for path in paths}
        others = {n for n, path in found.items() if path.suffix.lower() not in reading.KINDS}
        if unnamed := sorted(others - self._skipped.keys()):
            self._skipped |= dict.fromkeys(unnamed, "")
            more = f" and {len(unnamed) - _MOST_NAMED} more" * (len(unnamed) > _MOST_NAMED)
            names = ", ".join(unnamed[:_MOST_NAMED])
            print(f"Skipping {names}{more}: that kind of file is not read.", file=sys.stderr)
        for name in known.keys() - found.keys():
            self._index.put(name, None)
        known |= self._skipped
        return {n: p for n, p in found.items() if n not in others and known.get(n) != _stamp(p)}

    def _read(self, changed: dict[str, Path]) -> None:
        console = Console(stderr=True)
        visible = console.is_terminal or console.is_jupyter
        # During a turn the terminal has a live display already.
        visible &= threading.current_thread() is threading.main_thread()
        if not visible:
            print(f"Indexing {len(changed)} document{'s' * (len(changed) > 1)}…", file=sys.stderr)
        with Progress(console=console, disable=not visible) as bar:
            task = bar.add_task("Indexing documents", total=len(changed))
            for done, (name, path) in enumerate(changed.items(), 1):
                self._skipped.pop(name, None)
                try:
                    self._refresh(path, name, lambda share: bar.advance(task, share))
                except (reading.UnreadableError, OSError) as error:
                    self._index.put(name, None)
                    self._skipped[name] = _stamp(path)
                    print(_shown(f"Skipping {name}: {str(error).rstrip('.')}."), file=sys.stderr)
                bar.update(task, completed=done)

    def _refresh(self, path: Path, name: str, advance: Callable[[float], None]) -> None:
        """Embed what is new in one file. A chunk whose text is unchanged keeps its vector."""
        index, model = self._index, self._embedder
        known, before, stamp = index.vectors(name), index.digest(name), _stamp(path)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if (digest := digest + _READERS.get(path.suffix.lower(), "")) == before:
            index.restamp(name, stamp)
            return
        split = model.splitter.split_text
        chunks = [Chunk(name, n, part) for n, text in reading.pages(path) for part in split(text)]
        for chunk in chunks:
            if chunk.text not in known:
                known[chunk.text] = np.asarray(model.embedding.get_text_embedding(chunk.text))
            advance(1 / len(chunks))
        index.put(name, (stamp, digest), [(chunk, known[chunk.text]) for chunk in chunks])
