"""Reading the table of facts about hosted models."""

import os
import tomllib
from importlib.resources import files
from typing import Any

from surestep.core.errors import UsageError

PROVIDERS: dict[str, Any] = tomllib.loads(
    files("surestep.models").joinpath("providers.toml").read_text(encoding="utf-8")
)
HOSTED = ("openai", "anthropic", "gemini")


def key_from(variable: str) -> str:
    """The key in that variable, or an empty string."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
    return key
