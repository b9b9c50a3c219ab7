"""Tying each value in an answer to the tool result or the message that it came from."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import lru_cache
from typing import Any

from surestep.core.reply import Call, Origin, Receipt, Request
from surestep.core.secrets import blanked
from surestep.reasoning import grounding, prompts
from surestep.reasoning.literals import Amount, Literal, list_markers, literals, narrow
from surestep.reasoning.steps import Exchange

_TURNS_BACK = 50
_DIGITS = {c: n for n, c in enumerate("零一二三四五六七八九")} | {"两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}


class _Text:
    """What a result or a message holds."""

    def __init__(self, text: str) -> None:
        # In JSON, the n of an escaped line break would join the word after it.
        text = re.sub(r"\\[nrt]", "  ", text)
        self.plain, self.found = narrow(text).lower(), list(literals(text))
        spelt = [*grounding.spelt_numbers(self.plain), *_chinese_numbers(self.plain)]
        given = {Decimal(str(number)) for number in spelt}
        for literal in self.found:
            written, reading = self.plain[literal.start : literal.end], literal.readings[0]
            parts = {"date": r"\d{4}", "identifier": r"\d{3,}"}.get(literal.kind)
            if isinstance(reading, Amount):
                given |= {reading.value, *[reading.value / 100] * reading.percent}
                listed = self.plain[max(literal.start - 1, 0) : literal.start] in ("[", ",")
                listed |= bool(re.match(r",\S", self.plain[literal.end : literal.end + 2]))
                parts = (
                    r"\d+(?:\.\d+)?" if listed and "," in written else None
                )  # CSV, or "[10,200]".
            given |= {Decimal(part) for part in (re.findall(parts, written) if parts else ())}
        self.amounts = sorted(given)

    def has(self, value: Decimal, within: Decimal) -> bool:
        at = bisect_left(self.amounts, value - within)
        return at < len(self.amounts) and self.amounts[at] <= value + within


# Each turn looks at the same earlier results.
_read = lru_cache(maxsize=256)(_Text)


@dataclass(frozen=True)
class _Source:
    text: str
    origin: Origin
    call: Call | None = None
    turns_ago: int = 0


def _chinese_numbers(text: str) -> Iterator[int]:
    text = re.sub(prompts.load("language")["not_numbers"], "", text)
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


def _ranges(wanted: Amount, around: str) -> list[tuple[Decimal, Decimal]]:
    """The numbers that this could be a rounding of, each as a value and how far it may be off."""
    values = [(wanted.value, wanted.step)]
    values += [(wanted.value / 100, wanted.step / 100)] * wanted.percent
    language = prompts.load("language")
    if wanted.value and re.search(language["hedges"], around):
        # "About 1,400" is rounded at its last digit that is not 0, but never by over a tenth.
        coarse = Decimal(10) ** int(wanted.value.normalize().as_tuple().exponent)
        values.append((wanted.value, min(coarse, abs(wanted.value) / 5)))
    if re.search(language["below_zero"], around):
        values += [(-value, step) for value, step in values]
    return [(value, step / 2) for value, step in values]


def _matchers(wanted: Literal, answer: str) -> Iterator[Callable[[_Text], bool]]:
    """Ways to find the value in a source, the most exact first."""
    first = wanted.readings[0]
    if isinstance(first, Amount):
        exact = [first.value, *[first.value / 100] * first.percent]
        yield lambda text: any(text.has(value, Decimal(0)) for value in exact)
        before, after = answer[max(wanted.start - 24, 0) : wanted.start], answer[wanted.end :][:24]
        ranges = _ranges(first, f"{before}\0{after}".lower())
        yield lambda text: any(text.has(value, within) for value, within in ranges)
        return

    def fits(ours: Any, theirs: Any) -> bool:
        if wanted.kind == "date":
            return all(part in (None, other) for part, other in zip(ours, theirs, strict=True))
        return bool(ours == theirs or (wanted.kind == "time" and theirs.startswith(f"{ours}:")))

    yield lambda text: any(
        fits(ours, theirs)
        for other in text.found
        if other.kind == wanted.kind
        for theirs in other.readings
        for ours in wanted.readings
    )
    written = narrow(answer[wanted.start : wanted.end]).lower()
    if wanted.kind == "identifier" and "@" not in written:  # Part of a path, or with a space.
        parts = "[ _.-]?".join(re.findall(r"[a-z]+|\d+", written))
        yield lambda text: bool(re.search(rf"(?<![a-z\d]){parts}(?![a-z\d]|\.\d)", text.plain))


def _is_error(source: _Source) -> bool:
    return bool(source.call and source.call.error)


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
        # An error mostly repeats what was asked, so it comes after the question.
        found += sorted([*results, _Source(asked, "user", None, ago)], key=_is_error)
    return [*found, _Source(instructions, "instructions")]


def check(
    answer: str,
    question: str,
    calls: Sequence[Call],
    history: Sequence[Exchange] = (),
    instructions: str = "",
) -> tuple[list[Receipt], list[str]]:
    """The receipts, and the values that have none. Without a call, no value is held against it."""
    answer = blanked(answer)  # Part of a key would not be recognised later.
    sources, markers = _sources(question, calls, history, instructions), list_markers(answer)
    receipts, unsupported = [], []
    for literal in literals(answer):
        if any(literal.start in marker for marker in markers):
            continue
        value = answer[literal.start : literal.end]
        giving = (s for has in _matchers(literal, answer) for s in sources if has(_read(s.text)))
        with localcontext(prec=500):  # By default, an id of 29 digits would be rounded.
            source = next(giving, None)
        if source:
            call = source.call
            receipts.append(
                Receipt(
                    value=value,
                    kind=literal.kind,
                    start=literal.start,
                    source=source.origin,
                    call=Request(tool=call.tool, args=call.args, id=call.id) if call else None,
                    failed=bool(call and call.error),
                    turns_ago=source.turns_ago,
                )
            )
        elif calls:
            unsupported.append(value)
    return receipts, list(dict.fromkeys(unsupported))
