"""Keeping keys out of errors, traces and saved files."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

REDACTED = "[redacted]"
_SECRET_ENDINGS = frozenset({"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD"})
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@?#]{0,200}:(?!\d{1,5}[?#])[^/\s@]{1,500}(?=@)")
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


def hide_keys(text: str, *, same_length: bool = False) -> str:
    """Hide every key that this process knows of."""
    for key in sorted((key.strip() for key in _keys()), key=len, reverse=True):
        if len(key) >= _SHORTEST:
            text = text.replace(key, " " * len(key) if same_length else REDACTED)
    return text


def before_any_key(text: str) -> str:
    """The start of a text that is still growing: keys hidden, and no first part of one."""
    text = hide_keys(text)
    keys = [key for key in map(str.strip, _keys()) if len(key) >= _SHORTEST]
    starts = (key[:size] for key in keys for size in range(1, len(key)))
    return text.removesuffix(max(filter(text.endswith, starts), key=len, default=""))


def redact(text: str) -> str:
    """For what is kept or reported: hide keys, and also passwords inside URLs."""
    return _URL_PASSWORD.sub(REDACTED, hide_keys(text))


def blanked(text: str) -> str:
    """With spaces for all that `redact` hides, so that every position stays the same."""
    return _URL_PASSWORD.sub(lambda found: " " * len(found[0]), hide_keys(text, same_length=True))


def redacted_json(data: Any) -> str:
    """Each string is redacted on its own, since a match across JSON's syntax would break it."""

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {redact(key): walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        return redact(value) if isinstance(value, str) else value

    text = json.dumps(data, ensure_ascii=False)
    escaped = (json.dumps(key.strip(), ensure_ascii=False)[1:-1] for key in _keys())
    clean = not (
        _URL_PASSWORD.search(text) or any(len(k) >= _SHORTEST and k in text for k in escaped)
    )
    return text if clean else json.dumps(walk(data), ensure_ascii=False)
