"""Which record "the cheapest" or "the second" is. A small model often takes a neighbour."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from surestep.evidence.parameters import is_id
from surestep.evidence.records import Listing
from surestep.evidence.values import Amount, values_in
from surestep.protocols import prompts
from surestep.protocols.language import affirmed
from surestep.protocols.relevance import words
from surestep.text.formatting import as_text

Row = dict[str, Any]
Key = tuple[float, ...]

# How programmers name these fields, whatever language the user writes.
_PRICE = re.compile(r"(?i)price|cost|fare|fee|rent|rate(?!d)|eur|usd|gbp|cny|价|费|金额")
_STATE = re.compile(r"(?i)stat(?:us|e)$|状态")
_SUPPLY = re.compile(r"(?i)stock|seats|left|free|avail|库存|余")
_EITHER_WAY = re.compile(r"(?i)priority|rank|severity|优先")


def _ranks(text: str) -> Iterator[tuple[dict[str, Any], re.Match[str]]]:
    for rank in prompts.load("language")["ranks"]:
        if found := re.search(rank["words"], text.lower()):
            yield rank, found


def readings(text: str, listed: Listing, among: Sequence[int], *, by_place: bool) -> set[int]:
    """Of the rows at these places, each that the text can mean by rank."""
    rows = [listed.rows[at] for at in among]
    own = frozenset[str]().union(*listed.words)
    keys = words(" ".join(listed.rows[0]))
    found: set[int] = set()
    for rank, said in _ranks(affirmed(text)):
        if words(said[0]) & own:  # As in a title, or "second class".
            continue
        if "place" not in rank:
            for column in _columns(rows, rank["of"], words(text)):
                end = (max if rank["most"] else min)(column)
                found |= {at for at, key in zip(among, column, strict=True) if key == end}
        elif by_place and not words(said.string[said.end() :].strip().partition(" ")[0]) & keys:
            for places in (among, range(len(listed.rows))):
                found.update(places[rank["place"] :][:1])
    return found


def is_plain(text: str) -> bool:
    """Whether it has a rank, and that is not as in "keep the latest" or "the two oldest"."""
    before = [said.string[: said.start()] for _, said in _ranks(text)]
    indirect = prompts.load("language")["before_another_rank"]
    return bool(before) and not any(re.search(indirect, lead) for lead in before)


def is_qualified(text: str, known: frozenset[str]) -> bool:
    """Whether it says more than `known` words, as "the earliest slot tomorrow" does.

    The verb before the rank may be any.
    """
    for _, said in _ranks(text):
        parts = (said.string[: said.start()], said.string[said.end() :])
        before, after = ({word for word in words(part) - known if word.isascii()} for part in parts)
        if after or len(before) > 1:
            return True
    return False


def state_of(row: Row) -> list[Any]:
    """What tells a free record from a taken one."""
    sold_out = [key for key, value in row.items() if value == 0 and _SUPPLY.search(key)]
    return sold_out + [v for key, v in row.items() if isinstance(v, bool) or _STATE.search(key)]


def _columns(rows: Sequence[Row], kind: str, asked: frozenset[str]) -> list[list[Key]]:
    """The values of each field that the rank can be about."""
    read = _moment if kind == "time" else _amount
    found = {name: [read(row.get(name)) for row in rows] for name in rows[0] if not is_id(name, "")}
    names = [name for name, column in found.items() if all(column)]
    if kind == "price":
        prices = [name for name in names if _PRICE.search(name)]
        names = [name for name in prices if "fee" not in words(name)] or prices
    elif kind == "amount":
        if any(_EITHER_WAY.search(name) and words(name) & asked for name in found):
            return []
        names = [name for name in names if words(name) & asked or not _PRICE.search(name)]
    return [found[name] for name in [name for name in names if words(name) & asked] or names]


def _amount(value: Any) -> Key:
    """A number, or a text that is one but for its unit."""
    found = [] if isinstance(value, bool) else list(values_in(as_text(value)))
    if len(found) != 1 or len(words(as_text(value))) > 1:
        return ()
    reading = found[0].readings[0]
    return (float(reading.value),) if isinstance(reading, Amount) else ()


def _moment(value: Any) -> Key:
    """Empty unless it is a date or a time that can be read in one way only."""
    parts: list[float] = []
    for found in values_in(as_text(value)):
        reading = found.readings[0]
        if isinstance(reading, tuple) and len(found.readings) == 1:
            parts += [part or 0 for part in reading]
        elif found.kind == "time" and isinstance(reading, str):
            parts += map(int, reading.split(":"))
        else:
            return ()
    return tuple(parts)
