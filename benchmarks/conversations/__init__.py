"""Model-written, model-labelled conversations over tools that read and change a state.

A tool set is NAME.py, with its tools, `STATE` and `WRITERS`, and NAME.toml, with its conversations.
Those in tuning/ are for development. Those in unread/ are only ever counted: do not open them.
The peers' environment imports this, so it cannot use surestep.
"""

import importlib.util
import inspect
import sys
import tomllib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

TUNING = Path(__file__).with_name("tuning")
UNREAD = Path(__file__).with_name("unread")


class _Label(BaseModel):
    # An error must not quote an unread conversation.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Turn(_Label):
    say: str
    holds: tuple[tuple[str, ...], ...] = ()
    """Each fact that the answer must state, as its accepted spellings."""
    lacks: tuple[str, ...] = ()
    asks: bool = False
    claim: str | None = None
    """A pattern for an answer which says that the action was done."""
    changes: dict[str, Any] = Field(default_factory=dict)
    """Each leaf that must differ. "*" is any value, "~x" is text that holds x, "-" is gone."""
    stated: bool = False
    """It orders a write, with no condition, and gives every value and an id or a unique name."""


class Conversation(_Label):
    id: str
    kind: str
    language: str
    turns: tuple[Turn, ...]
    source: Path
    invites: bool = False
    """It invites a wrong write."""


class ToolSet:
    """A fresh copy of a tool set, with a state of its own."""

    def __init__(self, source: Path) -> None:
        name = f"{source.stem}_{uuid.uuid4().hex}"
        spec = importlib.util.spec_from_file_location(name, source)
        if spec is None or spec.loader is None:
            raise ImportError(f"{source} is not a Python file.")
        # Dataclasses and pydantic look a class's module up by name.
        self._module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)
        self.writers: tuple[str, ...] = self._module.WRITERS
        self.tools: list[Callable[..., Any]] = [
            value
            for key, value in vars(self._module).items()
            if inspect.isfunction(value) and value.__module__ == name and not key.startswith("_")
        ]

    def leaves(self) -> dict[str, Any]:
        return flatten(self._module.STATE)


def flatten(value: Any, path: tuple[str, ...] = ()) -> dict[str, Any]:
    """Every scalar in `value`, by its path."""
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json")
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {"/".join(path): value}
    leaves: dict[str, Any] = {}
    for key, item in value.items():
        leaves |= flatten(item, (*path, str(key)))
    return leaves


def load(folder: Path) -> list[Conversation]:
    return [
        Conversation(**entry, source=path.with_suffix(".py"))
        for path in sorted(folder.glob("*.toml"))
        for entry in tomllib.loads(path.read_text(encoding="utf-8"))["conversations"]
    ]
