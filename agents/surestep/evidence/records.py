"""The records in a tool's result."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from surestep.evidence.values import values_in
from surestep.protocols.relevance import spellings, words
from surestep.text.formatting import as_text, leaves

_LINE = re.compile(r"[-*• ]*[\[#(]?([A-Za-z]{1,8}-?\d+|(?<=[\[#])\d+)[\]):|,]* +(.{1,300})")


class Listing:
    """A list of records, with the words of each and where each value first is."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
        self.words = [words(" ".join(map(as_text, leaves(row)))) for row in rows]
        numbered = reversed(list(enumerate(rows)))
        self.places = {as_text(value): at for at, row in numbered for value in row.values()}


@lru_cache(maxsize=32)
def lists_in(result: str) -> list[Listing]:
    """The lists of records in a result, at its top or one level down."""
    try:
        data = json.loads(result)
    except (ValueError, RecursionError):
        return _lines_in(result)
    found = data.values() if isinstance(data, dict) else [data]
    return [
        Listing([row for row in rows if isinstance(row, dict)])
        for rows in found
        if isinstance(rows, list)
    ]


def _lines_in(text: str) -> list[Listing]:
    """A text with a record on each line, after its id."""
    lines = (_LINE.match(line) for line in text.splitlines())
    rows = [{"id": line[1], "text": line[2], **_fields_of(line[2])} for line in lines if line]
    is_a_list = 1 < len(rows) == len({row["id"] for row in rows})
    return [Listing(rows)] if is_a_list else []


def _fields_of(line: str) -> dict[str, str]:
    """Its dates and times, its price, and each other number under the word after it."""
    found: dict[str, str] = {}
    for value in values_in(line):
        text, unit = line[value.start : value.end], spellings(line[value.end :])[:1]
        if value.kind in ("date", "time"):
            found["when"] = f"{found.get('when', '')} {text}".strip()
        elif value.kind == "number":
            near = line[max(value.start - 1, 0) : value.end + 2]
            name = "price" if re.search("[$€£¥元]", near) else "".join(unit)
            found[name] = "" if name in found else text  # Of two, either could be the one.
    return found


@lru_cache(maxsize=32)
def records_in(result: str) -> list[dict[str, Any]]:
    """Every object in a result, at any depth."""
    found: list[dict[str, Any]] = []

    def note(record: dict[str, Any]) -> dict[str, Any]:
        found.append(record)
        return record

    with suppress(ValueError, RecursionError):
        json.loads(result, object_hook=note)
    return found


def keys_in(results: Iterable[str]) -> set[str]:
    return {key for result in results for row in records_in(result) for key in row}


def is_one_record(result: str) -> bool:
    if not result.startswith(("[", "{")):  # A line of text, with one id at its start.
        return "\n" not in result and bool(re.match(r"[^\s:]*\d[^\s:]*: [^:;]*$", result))
    listed = sum(len(listing.rows) for listing in lists_in(result))
    return listed == 1 or (not lists_in(result) and len(records_in(result)) == 1)
