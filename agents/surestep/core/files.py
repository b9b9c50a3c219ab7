"""Reading text as people really save it."""

import codecs
import re
from contextlib import suppress

from surestep.core.errors import UsageError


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


def _has_run_of_high_bytes(data: bytes) -> bool:
    return re.search(rb"[\x80-\xff]{4}", data) is not None
