"""Where in a tool's result a value stands: in a record, among which others, or only in prose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from surestep.sources.parameters import IS_PROSE, names_a_record
from surestep.sources.values import kind_of
from surestep.text.formatting import as_text, is_clipped, occurs, plain
from surestep.types import Call

Row = dict[str, Any]

_LONGEST_LINE = 240
# In a line of text, a field comes first, after a mark or after a short label.
_BEFORE_A_FIELD = re.compile(
    r"^\W*(?:\w+ )?$|(?:[(#\[|,;，（\t—–] ?| - |\b(?:id|no\.) ?)$"
    r"|(?:^|[,;|(，（\t])\W*(?:[^\s,;|.]+ ){0,2}[^\s,;|.]+ ?[:=：] ?$"
)
_LABELLED = re.compile(r"([^\W\d][^\d:：]{0,30})[:：] ?(.+)")
_LEADING_ID = re.compile(r"\W*[a-z]*-?\d")


@dataclass(frozen=True)
class Place:
    call: Call
    key: str
    row: Row
    rows: list[Row]
    """The list that the record is one of."""
    prose: str = ""
    """The text round the value, if that is all that holds it."""

    @property
    def rivals(self) -> list[Row]:
        """The records that would give another value."""
        if self.key:
            return [row for row in self.rows if row.get(self.key) not in (None, self.row[self.key])]
        return [row for row in self.rows if row is not self.row]


def data_of(call: Call) -> Any:
    """The whole result, however much of it the model was shown."""
    is_kept = is_clipped(call.observation) and call.result is not None
    data = plain(call.result) if is_kept else call.observation
    return _parsed(data) if isinstance(data, str) else data


@lru_cache(maxsize=32)
def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    lines = [_LABELLED.fullmatch(line.strip()) for line in text.splitlines()]
    fields = {line[1]: line[2] for line in lines if line}
    return fields if len(fields) == len(lines) > 1 and not is_clipped(text) else text


def places(value: Any, call: Call) -> Iterator[Place]:
    """Each place in the call's result that holds the value."""
    text, data = as_text(value).lower(), data_of(call)
    if isinstance(data, str):
        return _in_text(text, data, call)
    return _in_data(text, data, call, "value", {}, [])


def _rows_of(data: Any, key: str) -> list[Row] | None:
    """A list as records. A mapping from ids is one too."""
    if isinstance(data, list):
        return [item if isinstance(item, dict) else {key: item} for item in data]
    if not isinstance(data, dict) or not data:
        return None
    if all(isinstance(item, dict) for item in data.values()):
        return [{"key": name, **item} for name, item in data.items()]
    by_id = all(re.search(r"\d", name) for name in data)
    return [{"key": name, "value": item} for name, item in data.items()] if by_id else None


def _in_data(
    text: str, data: Any, call: Call, key: str, row: Row, rows: list[Row]
) -> Iterator[Place]:
    if not isinstance(data, dict | list):
        own = data if isinstance(data, str) else as_text(data)
        if own.lower() == text and not IS_PROSE.search(key):
            is_a_field = row.get(key) == data
            yield Place(call, key * is_a_field, row or {key: data}, rows)
        elif isinstance(data, str) and occurs(text, own.lower()):
            yield Place(call, key, row, rows, own)
        return
    listed = _rows_of(data, key)
    for each in [dict(data)] if listed is None else listed:
        # What is inside one of several records is still a pick among those.
        among = (each, listed) if listed and len(listed) > 1 else (each, [each])
        among = (row, rows) if len(rows) > 1 and len(among[1]) == 1 else among
        for name, item in each.items():
            yield from _in_data(text, item, call, name, *among)


def _in_text(text: str, result: str, call: Call) -> Iterator[Place]:
    rows = [{"": line.strip()} for line in re.split(r"\n|; |；", result) if line.strip()]
    form = re.sub(r"\d+", r"\\d+", re.escape(text))
    for row in (row for row in rows if occurs(text, row[""].lower())):
        line = row[""].lower()
        is_alone = form == re.escape(text) or len(set(re.findall(rf"\b{form}\b", line))) < 2
        is_a_figure = kind_of(text) in ("number", "date", "time") and _LEADING_ID.match(line)
        is_a_field = is_a_figure or (is_alone and _BEFORE_A_FIELD.search(line[: line.index(text)]))
        is_a_record = is_a_field and len(line) <= _LONGEST_LINE and not is_clipped(result)
        yield Place(call, "", row, rows, "" if is_a_record else row[""])


def fits(place: Place, name: str, value: Any) -> bool:
    """Most results have a small number, as a count or a price, so its key has to be an id's."""
    is_small = names_a_record(name) and re.fullmatch(r"\d\d?", as_text(value))
    own = place.key.lower().removesuffix("id").strip("_")
    return not is_small or own in ("key", "value") or own in name.lower() or not own.isascii()
