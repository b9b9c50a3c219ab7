"""Tying each value in an answer to the tool result or the message that it came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from surestep.core.reply import Call, Origin, Receipt, Request
from surestep.core.secrets import hide_keys
from surestep.reasoning import grounding, prompts
from surestep.reasoning.literals import Amount, Literal, list_markers, literals, narrow
from surestep.reasoning.steps import Exchange

_TURNS_BACK = 50
_DIGITS = {c: n for n, c in enumerate("零一二三四五六七八九")} | {"两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}


@dataclass(frozen=True)
class _Source:
    text: str
    origin: Origin
    call: Call | None = None
    turns_ago: int = 0

    @cached_property
    def plain(self) -> str:
        # In JSON, the n of an escaped line break would join the word after it.
        return re.sub(r"\\[nrt]", " ", narrow(self.text))

    @cached_property
    def found(self) -> list[Literal]:
        return list(literals(self.plain))

    @cached_property
    def amounts(self) -> set[Decimal]:
        """Every number that it can be said to give."""
        given: set[Decimal] = set()
        for literal in self.found:
            written, reading = self.plain[literal.start : literal.end], literal.readings[0]
            if isinstance(reading, Amount):
                given |= {reading.value, *[reading.value / 100] * reading.percent}
                listed = re.search(r"[\[,]$", self.plain[max(literal.start - 1, 0) : literal.start])
                parts = r"\d+" if listed and "," in written else ""  # As in "[10,200]".
            else:
                parts = {"date": r"\d+", "time": r"\d+", "identifier": r"\d{3,}"}.get(
                    literal.kind, ""
                )
            given |= {Decimal(part) for part in (re.findall(parts, written) if parts else ())}
        spelt = [*grounding.spelt_numbers(self.plain), *_chinese_numbers(self.plain)]
        return given | {Decimal(str(number)) for number in spelt}


def _chinese_numbers(text: str) -> Iterator[int]:
    for run in re.findall("[零一二两三四五六七八九十百千万]{1,20}", text):
        total = section = digit = 0
        for character in run:
            if character in _DIGITS:
                digit = _DIGITS[character]
            elif character in _UNITS:
                section, digit = section + (digit or 1) * _UNITS[character], 0
            else:
                total, section, digit = (total + section + digit) * 10_000, 0, 0
        yield total + section + digit


def _gives_number(source: _Source, wanted: Amount, before: str, *, exactly: bool) -> bool:
    values = [(wanted.value, wanted.step)]
    values += [(wanted.value / 100, wanted.step / 100)] * wanted.percent
    if exactly:
        return any(value in source.amounts for value, _ in values)
    language = prompts.load("language")
    if wanted.value and re.search(language["hedges"], before):
        # "About 1,400" is rounded at its last digit that is not 0, but never by over a tenth.
        coarse = Decimal(10) ** int(wanted.value.normalize().as_tuple().exponent)
        values.append((wanted.value, min(coarse, abs(wanted.value) / 5)))
    if re.search(language["below_zero"], before):
        values += [(-value, step) for value, step in values]
    return any(abs(n - value) <= step / 2 for value, step in values for n in source.amounts)


def _gives(source: _Source, wanted: Literal, answer: str, *, exactly: bool) -> bool:
    first = wanted.readings[0]
    if isinstance(first, Amount):
        around = answer[max(wanted.start - 24, 0) : wanted.end + 24].lower()
        return _gives_number(source, first, around, exactly=exactly)
    given = [r for other in source.found if other.kind == wanted.kind for r in other.readings]
    if wanted.kind == "date":
        return any(
            all(part in (None, other) for part, other in zip(ours, theirs, strict=True))
            for ours in wanted.readings
            for theirs in given
            if isinstance(ours, tuple) and isinstance(theirs, tuple)
        )
    if wanted.kind == "identifier" and not exactly:  # Part of a path, or written with a space.
        parts = re.findall(r"[a-z]+|\d+", narrow(answer[wanted.start : wanted.end]).lower())
        pattern = rf"(?<![a-z\d]){'[ _.@-]?'.join(parts)}(?![a-z\d]|\.\d)"
        return bool(re.search(pattern, source.plain.lower()))
    return any(reading in given for reading in wanted.readings)


def _sources(
    question: str, calls: Sequence[Call], history: Sequence[Exchange], instructions: str
) -> list[_Source]:
    """The likeliest first. Earlier answers are not among them, as those may be made up too."""
    turns = [(question, calls)]
    for past in reversed(history[-_TURNS_BACK:]):
        turns.append((past.question, [call for step in past.steps for call in step.ran]))
    found = []
    for ago, (asked, made) in enumerate(turns):
        results = [_Source(call.observation, "tool", call, ago) for call in reversed(made)]
        found += [*results, _Source(asked, "user", None, ago)]
    return [*found, _Source(instructions, "instructions")]


def check(
    answer: str,
    question: str,
    calls: Sequence[Call],
    history: Sequence[Exchange] = (),
    instructions: str = "",
) -> tuple[list[Receipt], list[str]]:
    """The receipts, and the values that have none. Without a call, no value is held against it."""
    answer = hide_keys(answer, same_length=True)  # Part of a key would not be recognised later.
    sources, markers = _sources(question, calls, history, instructions), list_markers(answer)
    receipts, unsupported = [], []
    for literal in literals(answer):
        if any(literal.start in marker for marker in markers):
            continue
        value = answer[literal.start : literal.end]
        giving = (
            source
            for exactly in (True, False)
            for source in sources
            if _gives(source, literal, answer, exactly=exactly)
        )
        if source := next(giving, None):
            call = source.call
            receipts.append(
                Receipt(
                    value=value,
                    kind=literal.kind,
                    start=literal.start,
                    source=source.origin,
                    call=Request(tool=call.tool, args=call.args, id=call.id) if call else None,
                    turns_ago=source.turns_ago,
                )
            )
        elif calls:
            unsupported.append(value)
    return receipts, list(dict.fromkeys(unsupported))
