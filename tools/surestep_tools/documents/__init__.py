"""A search tool over a folder of text, Markdown, PDF and Word files."""

import hashlib
import os
import re
import sqlite3
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.tools import FunctionTool
from platformdirs import user_data_path
from rich.console import Console
from rich.progress import Progress

from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import marked
from surestep_tools.common.text import short
from surestep_tools.documents import embedding, reading
from surestep_tools.documents.index import Chunk, Index

# It is part of an index's file name. A new value starts a new index, which is only a cache.
_LAYOUT = 1
_OVERLAP = 16
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])|(?<=\n\n)")


@dataclass(frozen=True)
class _Model:
    name: str
    embedding: BaseEmbedding
    splitter: SentenceSplitter

    @classmethod
    def of(cls, model: str | BaseEmbedding) -> "_Model":
        if isinstance(model, BaseEmbedding):
            return cls(f"{type(model).__name__} {model.model_name}", model, _splitter(None))
        own = embedding.SentenceEmbedding(model)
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


def _refresh(
    index: Index, path: Path, name: str, model: _Model, advance: Callable[[float], None]
) -> None:
    """Embed what is new in one file. A chunk whose text is unchanged keeps its vector."""
    known, before = index.vectors(name), index.digest(name)
    stamp = _stamp(path)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest == before:
        index.restamp(name, stamp)
        return
    pages = reading.pages(path)
    chunks = [Chunk(name, n, part) for n, text in pages for part in model.splitter.split_text(text)]
    for chunk in chunks:
        if chunk.text not in known:
            known[chunk.text] = np.asarray(model.embedding.get_text_embedding(chunk.text))
        advance(1 / len(chunks))
    index.put(name, (stamp, digest), [(chunk, known[chunk.text]) for chunk in chunks])


def _stamp(path: Path) -> str:
    status = path.stat() if path.exists() else None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if status else ""


def _update(index: Index, source: Path, model: _Model) -> None:
    folder = source if source.is_dir() else source.parent
    paths = reading.files_in(source) if source.is_dir() else [source]
    found = {_shown(path.relative_to(folder).as_posix()): path for path in paths}
    known = index.stamps()
    for name in known.keys() - found.keys():
        index.put(name, None)
    changed = {n: path for n, path in found.items() if known.get(n) != _stamp(path)}
    console = Console(stderr=True)
    visible = bool(changed) and (console.is_terminal or console.is_jupyter)
    if changed and not visible:
        print(f"Indexing {len(changed)} of {len(found)} documents…", file=sys.stderr)
    with Progress(console=console, disable=not visible) as bar:
        task = bar.add_task("Indexing documents", total=len(changed))
        for done, (name, path) in enumerate(changed.items(), 1):
            try:
                _refresh(index, path, name, model, lambda share: bar.advance(task, share))
            except (reading.UnreadableError, OSError) as error:
                index.put(name, None)
                print(_shown(f"Skipping {name}: {str(error).rstrip('.')}."), file=sys.stderr)
            bar.update(task, completed=done)


def document_tools(
    source: str | os.PathLike[str],
    *,
    name: str = "search_documents",
    description: str = "Search the user's documents for a fact.",
    results: int = 3,
    model: str | BaseEmbedding = embedding.MULTILINGUAL,
) -> list[FunctionTool]:
    """A search tool that cites file and page. The index is brought up to date now.

    Args:
        source: A folder, with its subfolders, or one file.
        description: Say what the documents are about, so that a small model knows when to search.
        results: How many passages a search gives.
        model: A sentence model on Hugging Face or in a folder, or a LlamaIndex embedding.
    """
    path = Path(source).expanduser().resolve()
    if not (
        any(reading.files_in(path))
        if path.is_dir()
        else path.suffix.lower() in reading.KINDS and path.exists()
    ):
        raise ToolError(
            f"there are no text, Markdown, PDF or Word files at {path}. Check the path."
        )
    embedder = _Model.of(model)
    home = Path(os.environ.get("SURESTEP_HOME") or user_data_path("surestep")).expanduser()
    key = hashlib.sha256(repr((_LAYOUT, str(path), embedder.name)).encode()).hexdigest()[:20]
    file = home / "documents" / f"{key}.db"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        index = Index(file)
        _update(index, path, embedder)
    except (sqlite3.Error, OSError) as error:
        raise ToolError(
            f"cannot use the index at {file}: {error}.\n"
            "Check the disk's space, or delete that file to have it built again."
        ) from None

    @marked(read_only=True)
    def search(query: str) -> str:
        if not query.strip():
            raise ToolError("the query is empty. Give words to search for.")
        vector = np.asarray(embedder.embedding.get_query_embedding(query))
        found = index.search(query, vector, results)
        cited = (
            f"[{c.file}{f', page {c.page}' if c.page else ''}] {short(c.text, 900)}" for c in found
        )
        return "\n".join(cited) or "Nothing found."

    return [FunctionTool.from_defaults(search, name=name, description=description)]


tools = document_tools
