"""Where surestep keeps its files."""

import os
from pathlib import Path

from platformdirs import user_data_path

from surestep.errors import writing


def home_path() -> Path:
    """SURESTEP_HOME, which may not exist yet."""
    chosen = os.environ.get("SURESTEP_HOME") or user_data_path("surestep")
    return Path(chosen).expanduser().absolute()


def home(*parts: str) -> Path:
    """A folder under SURESTEP_HOME. What this makes is private to its owner."""
    root = home_path()
    folder = root.joinpath(*parts)
    with writing(folder):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_atomically(path: Path, text: str) -> None:
    """Replace a file, so that a crash or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
