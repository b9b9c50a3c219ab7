"""Reading text as people really save it."""

import os
from pathlib import Path

from surestep.errors import UsageError
from surestep_tools import ToolError
from surestep_tools.common import text as saved_text


def expanded(path: str) -> Path:
    """With ~ filled in. `Path.expanduser` raises on a user who does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def decode(data: bytes, source: object) -> str:
    if (text := saved_text.decode(data)) is None:
        raise UsageError(f"{source} is not text. Save it as UTF-8.")
    return text


def read_text(path: Path, largest: int) -> str:
    try:
        return saved_text.read_text(path, largest)
    except ToolError as error:
        raise UsageError(str(error)) from None
