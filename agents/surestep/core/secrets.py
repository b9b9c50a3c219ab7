"""Keeping keys out of errors, traces and saved files."""

import os
import re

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


def redact(text: str) -> str:
    """Hide every key that this process knows of, and passwords inside URLs."""
    secrets = _known | {os.environ[name] for name in os.environ if is_secret_name(name)}
    for secret in sorted((s.strip() for s in secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "[redacted]")
    return _URL_PASSWORD.sub("[redacted]", text)
