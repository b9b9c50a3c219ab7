"""The date that a document gives itself, by which two that say alike things are put in order."""

import re
from contextlib import suppress
from datetime import date, datetime

from dateutil.parser import parse

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?<!\d)(?:19|20)\d\d"
# The most exact comes first.
_DATES = (
    rf"{_YEAR}(?:[-_./]|\s?年\s?)\d\d?(?:(?:[-_./]|\s?月\s?)\d\d?)?(?!\d)|{_YEAR}[01]\d[0-3]\d(?!\d)"
    rf"|(?<!\d)\d\d?\.\d\d?\.{_YEAR}"
    rf"|(?:(?<!\d)\d\d?[ _-])?(?<![a-z]){_MONTH}[ _-](?:\d\d?,? )?{_YEAR}",
    rf"{_YEAR}(?!\d)",
)


def dated(name: str, opening: str) -> date | None:
    """By its file's name, or else by its first lines. A file's own time changes with each copy."""
    for pattern in _DATES:
        for found in re.finditer(pattern, f"{name}\n{opening}".lower()):
            text = re.sub(r"_|\s?[年月]\s?", "-", found[0])
            with suppress(ValueError, OverflowError):
                is_day_first = not text[:4].isdecimal()
                return parse(text, default=datetime(1, 1, 1), dayfirst=is_day_first).date()
    return None
