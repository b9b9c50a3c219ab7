"""Reading text as people really save it, and keeping it short."""

import codecs
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from surestep_tools._errors import ToolError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def decode(data: bytes) -> str | None:
    """UTF-8, UTF-16 with its byte-order mark, or what a Chinese or Western Windows writes."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "gb2312", "gbk", "cp1252"]:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            # An accented letter and the plain one after it also make a valid GBK pair.
            if "\0" in text or (encoding == "gbk" and not re.search(rb"[\x80-\xff]{4}", data)):
                continue
            return text.replace("\r\n", "\n").replace("\r", "\n")
    return None


def read_text(path: Path, largest: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise ToolError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > largest:
        raise ToolError(f"{path} is over {largest // 2**20} MB. Split it into smaller files.")
    if (text := decode(data)) is None:
        raise ToolError(f"{path} is not text. Save it as UTF-8.")
    return text


def short(text: object, limit: int) -> str:
    """On one line, and within `limit`."""
    line = " ".join(str(text or "")[: limit * 8].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [cut: {len(text) - limit:,} more]"


def variable(name: str, default: str | None = None) -> str:
    value = os.environ.get(name, "").strip() or default
    if value is None:
        raise ToolError(f"the environment variable {name} is not set. Set it and try again.")
    return value


def expand(text: str, used: set[str] | None = None) -> str:
    """Fill in ${NAME} and ${NAME:-default}. What the environment gave is added to `used`."""

    def value(found: re.Match[str]) -> str:
        if used is not None and os.environ.get(found[1]):
            used.add(variable(found[1], ""))
        return variable(found[1], found[2])

    return _VARIABLE.sub(value, text)


def without(secrets: Iterable[str], text: str) -> str:
    """For a service that repeats a key back."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]") if len(secret) >= 6 else text
    return text
