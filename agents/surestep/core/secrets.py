"""Keeping keys out of errors, traces and saved files."""

import os
import re
from collections.abc import Iterator

_SECRET_ENDINGS = frozenset({"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD"})
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)")
# Shorter values are placeholders such as "none" or "ollama", and would blank out ordinary words.
_SHORTEST = 8
_known: set[str] = set()


def remember_secret(value: str | None) -> None:
    """Have `redact` hide a key that did not come from the environment."""
    if value:
        _known.add(value)


def is_secret_name(variable: str) -> bool:
    return variable.upper().rpartition("_")[2] in _SECRET_ENDINGS


def _keys() -> Iterator[str]:
    yield from _known
    for name in filter(is_secret_name, os.environ):
        value = os.environ[name]
        # SORT_KEY=created_at is no secret.
        ordinary = name.upper().endswith("_KEY") and not name.upper().endswith("API_KEY")
        if not ordinary or any(map(str.isdigit, value)):
            yield value


def hide_keys(text: str) -> str:
    """Hide every key that this process knows of."""
    for key in sorted((key.strip() for key in _keys()), key=len, reverse=True):
        if len(key) >= _SHORTEST:
            text = text.replace(key, "[redacted]")
    return text


def redact(text: str) -> str:
    """For what is kept or reported: hide keys, and also passwords inside URLs."""
    return _URL_PASSWORD.sub("[redacted]", hide_keys(text))
