"""Reading text as people really save it."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path

from surestep.core.errors import UsageError


def expanded(path: str) -> Path:
    """With ~ filled in. `Path.expanduser` raises on a user who does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def decode(data: bytes, source: object) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or what a Chinese or Western Windows writes."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "gb2312", "gbk", "cp1252"]:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            # An accented letter and the plain one after it also make a valid GBK pair.
            if "\0" in text or (encoding == "gbk" and not _has_run_of_high_bytes(data)):
                continue
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise UsageError(f"{source} is not text. Save it as UTF-8.")


def read_text(path: Path, largest: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > largest:
        raise UsageError(f"{path} is over {largest // 2**20} MB. Split it into smaller files.")
    return decode(data, path)


def _has_run_of_high_bytes(data: bytes) -> bool:
    return re.search(rb"[\x80-\xff]{4}", data) is not None
