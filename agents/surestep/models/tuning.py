"""The protocol that `surestep doctor --tune` found best for each model."""

import json
from pathlib import Path

from filelock import FileLock

from surestep.errors import UsageError, writing
from surestep.system.console import note
from surestep.system.home import home_path, write_atomically

_VERSION = 1


def _path() -> Path:
    return home_path() / "tuned.json"


def _read() -> dict[str, str]:
    try:
        stored = json.loads(_path().read_bytes())
        if stored["version"] == _VERSION:
            return {str(model): str(name) for model, name in stored["protocols"].items()}
        problem = "is from another release of surestep"
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        problem = "cannot be read"
    raise UsageError(f"{_path()} {problem}.\nDelete it, and run `surestep doctor --tune` again.")


def tuned_protocols() -> dict[str, str]:
    """By each model's identity. A bad file must not stop a chat, so it only gets a warning."""
    try:
        return _read()
    except UsageError as error:
        note(f"warning: {error}", "yellow")
        return {}


def check_writable() -> None:
    """Fail now if a result could not be kept, and not after minutes of measuring."""
    with writing(_path()), FileLock(_path().with_suffix(".lock")):
        _read()


def remember(identity: str, protocol: str) -> None:
    with writing(_path()), FileLock(_path().with_suffix(".lock")):
        stored = {"version": _VERSION, "protocols": _read() | {identity: protocol}}
        write_atomically(_path(), json.dumps(stored, indent=2))
