"""Finding documents, and reading each into pages."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from surestep_tools.common.errors import ToolError, needing_extra
from surestep_tools.common.html import page_text
from surestep_tools.common.layout import delimiter_of, labelled, rows_of
from surestep_tools.common.text import read_text, short

_TEXT = (".txt", ".text", ".md", ".markdown", ".rst")
_OLD_WORD = ".doc"
_PAGES, _TABLES = (".html", ".htm"), (".csv", ".tsv")
KINDS = (*_TEXT, *_PAGES, *_TABLES, ".pdf", ".docx", _OLD_WORD)
_NOT_OURS = ("node_modules", "site-packages", "__MACOSX")
_LARGEST = 100 * 2**20


class UnreadableError(Exception):
    """One file cannot be read, which does not stop the rest."""


def files_in(folder: Path) -> Iterator[Path]:
    """Hidden files, installed packages and Word's lock files, are passed over."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_OURS)
        paths = (Path(root, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (path for path in paths if not path.is_fifo())


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Importing the readers sets up logging for the whole program, at the level INFO."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        root.setLevel(level)
        root.handlers[:] = handlers


def _pages(path: Path, kind: str) -> list[tuple[int | None, str]]:
    if kind in _TEXT:
        return [(None, read_text(path, _LARGEST))]
    if kind in _PAGES:
        return [
            (None, page_text(read_text(path, _LARGEST), None, "documents").replace("\n", "\n\n"))
        ]
    if kind in _TABLES:
        text = read_text(path, _LARGEST)
        return [(None, labelled(list(rows_of(text, delimiter_of(text)))))]
    if kind == _OLD_WORD:
        raise ValueError("it is in Word's old format; save it as .docx")
    if path.stat().st_size > _LARGEST:
        raise ValueError(f"it is over {_LARGEST // 2**20} MB")
    if kind == ".docx":
        from surestep_tools.documents import word

        return [(None, word.read(path))]
    with _logging_kept():
        from llama_index.readers.file import PDFReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    # A viewer counts pages from 1, whatever labels they carry.
    return [(number, page.text) for number, page in enumerate(PDFReader().load_data(path), 1)]


def pages(path: Path) -> list[tuple[int | None, str]]:
    """Each page's number and text. Only a PDF has numbers."""
    kind = path.suffix.lower()
    with needing_extra("documents"):
        try:
            found = _pages(path, kind)
        except ImportError:
            raise
        except Exception as error:
            cause = getattr(error, "last_attempt", None)  # The PDF reader wraps what it retried.
            error = cause.exception() if cause else error
            reason = str(error) if isinstance(error, ToolError | ValueError) else repr(error)
            raise UnreadableError(short(reason.replace(str(path), "it"), 160)) from None
    found = [
        (number, text.encode(errors="replace").decode()) for number, text in found if text.strip()
    ]
    if not found and kind == ".pdf":
        raise UnreadableError("it has no text; a scan needs OCR first")
    return found
