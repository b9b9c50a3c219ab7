"""Reading text as people really save it, and keeping it short."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import chardet

from surestep_tools.common.errors import ToolError

NOTHING_FOUND = "Nothing found."
# Those that people save in today. Among all that there are, a short text is taken for a rare one.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "ascii", "cp1250", "cp1251", "cp1252"),
    *("gb18030", "big5", "cp932", "cp949"),
)
# A lone £ looks as much like a Polish letter, and Western files are the commoner.
_ODDS: dict[str | None, float] = {"Windows-1250": 0.65}
_SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|_pat$", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def decode(data: bytes) -> str | None:
    """None if it is not text."""
    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) + 1, include_encodings=_ENCODINGS
    )
    best = max(guesses, key=lambda g: g["confidence"] * _ODDS.get(g["encoding"], 1))
    try:
        text = data.decode(best["encoding"] or "utf-8")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, largest: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise ToolError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > largest:
        raise ToolError(f"{path} is over {largest // 2**20} MB. Split it into smaller files.")
    if (text := decode(data)) is None:
        raise ToolError(f"{path} is not text. Save it as plain text in UTF-8, or a table as CSV.")
    return text


def short(text: object, limit: int) -> str:
    """On one line, and within `limit`."""
    line = " ".join(str(text or "")[: limit * 8].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


class Cut(str):
    """The start of a text, which also carries the whole for an agent that can read on."""

    whole = ""


def cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    start = Cut(f"{text[:limit]}… [cut: {len(text) - limit:,} more characters]")
    start.whole = text
    return start


def variable(name: str, default: str | None = None) -> str:
    value = os.environ.get(name, "").strip() or default
    if value is None:
        raise ToolError(f"the environment variable {name} is not set. Set it and try again.")
    return value


def expand(text: str, used: set[str] | None = None) -> str:
    """Fill in ${NAME} and ${NAME:-default}. Any secret among them is added to `used`."""

    def value(found: re.Match[str]) -> str:
        given = variable(found[1], found[2])
        if used is not None:
            used.update(secrets_in({found[1]: given}))
        return given

    return _VARIABLE.sub(value, text)


def secrets_in(settings: Mapping[str, str]) -> set[str]:
    """The values of those headers or variables whose names say that they are secret."""
    named = (value for name, value in settings.items() if _SECRET_NAME.search(name))
    passwords = re.findall(r"://[^/:@\s]*:([^/@\s]+)@", " ".join(settings.values()))
    return {*(value.rpartition(" ")[2] for value in named), *passwords}


def without(secrets: Iterable[str], text: str) -> str:
    """For a service that repeats a key back."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]") if len(secret) >= 6 else text
    return text
