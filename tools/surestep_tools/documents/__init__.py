"""A search tool over a folder of text, Markdown, PDF, Word, HTML and CSV files."""

import hashlib
import os
import sqlite3
from pathlib import Path

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.tools import FunctionTool
from platformdirs import user_data_path

from surestep_tools.common.asking import asking
from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import marked
from surestep_tools.common.passages import Chunk, Found
from surestep_tools.common.text import NOTHING_FOUND, short
from surestep_tools.documents import embedding, reading
from surestep_tools.documents.folder import Embedder, Folder
from surestep_tools.documents.index import Index

# It is part of an index's file name. A new value starts a new index, which is only a cache.
_LAYOUT = 1
# With the default model, texts that are less alike than this have nothing to do with each other.
_UNRELATED = 0.1
_LONGEST_QUERY = 500


def _cited(chunk: Chunk) -> str:
    page = f", page {chunk.page}" if chunk.page else ""
    age = f", an earlier version than {chunk.later}" if chunk.later else ", the latest version"
    return f"[{chunk.file}{page}{age if chunk.dated else ''}] {short(chunk.text, 900)}"


def document_tools(
    source: str | os.PathLike[str],
    *,
    name: str = "search_documents",
    description: str = "Search the user's documents for a fact.",
    results: int = 3,
    model: str | BaseEmbedding = embedding.MULTILINGUAL,
    index: str | os.PathLike[str] | None = None,
) -> list[FunctionTool]:
    """A search tool that cites file and page. Its index follows the files as they change.

    Args:
        source: A folder, with its subfolders, or one file.
        description: Say what the documents are about, so that a small model knows when to search.
        results: How many passages a search gives.
        model: A sentence model on Hugging Face or in a folder, or a LlamaIndex embedding.
        index: The file to keep the index in, for this source and model alone.
    """
    path = Path(source).expanduser().resolve()
    if not (
        any(file.suffix.lower() in reading.KINDS for file in reading.files_in(path))
        if path.is_dir()
        else path.suffix.lower() in reading.KINDS and path.exists()
    ):
        raise ToolError(
            f"there are no text, Markdown, PDF, Word, HTML or CSV files at {path}. Check the path."
        )
    embedder = Embedder.of(model)
    home = Path(os.environ.get("SURESTEP_HOME") or user_data_path("surestep")).expanduser()
    key = hashlib.sha256(repr((_LAYOUT, str(path), embedder.name)).encode()).hexdigest()[:20]
    file = Path(index).expanduser() if index else home / "documents" / f"{key}.db"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        chunks = Index(file)
        folder = Folder(chunks, path, embedder)
        folder.update()
    except (sqlite3.Error, OSError) as error:
        raise ToolError(
            f"cannot use the index at {file}: {error}.\n"
            "Check the disk's space, or delete that file to have it built again."
        ) from None

    @marked(read_only=True, searches="documents")
    def search(query: str) -> str:
        if not query.strip():
            raise ToolError("the query is empty. Give words to search for.")
        # A small model's query often lacks the telling word, or is in another language.
        said = [turn.message[:_LONGEST_QUERY] if (turn := asking.get()) else "", query]
        embed = embedder.embedding.get_query_embedding
        queries = {words: np.asarray(embed(words)) for words in dict.fromkeys(said) if words}
        folder.update()
        least = _UNRELATED if model == embedding.MULTILINGUAL else -2
        found = chunks.search(queries, results, least)
        text = Found("\n".join(map(_cited, found)) or NOTHING_FOUND)
        text.chunks = found
        return text

    return [FunctionTool.from_defaults(search, name=name, description=description)]


tools = document_tools
