"""Telling arguments that have a source from those that the model made up.

Only numbers and codes are judged. A query, a date or a translation is rightly reworded.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from surestep.core.reply import Request
from surestep.core.text import as_text
from surestep.reasoning import prompts
from surestep.reasoning.schema import Schema, ToolSchema
from surestep.reasoning.steps import View

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.?\d+(?:[eE][-+]?\d+)?")
_FREE_NUMBER = re.compile(rf"(?<![A-Za-z\d.])(?<![A-Za-z]-)(?:{_NUMBER.pattern})")
_CODE = re.compile(r"(?=.*\d)[A-Za-z][A-Za-z\d_-]*")
_CHINESE_NUMBER = re.compile("[零一二两三四五六七八九十百千万亿半]")


def numbers(text: str) -> list[float]:
    """The numbers that stand alone in a text, without their signs. "K41" holds none."""
    found = _FREE_NUMBER.findall(unicodedata.normalize("NFKC", text))
    return [float(number.replace(",", "")) for number in found]


def known_text(view: View) -> str:
    """All that the user and the tools have said."""
    calls = [call for past in view.history for step in past.steps for call in step.calls]
    parts = [view.instructions, *(f"{past.question}\n{past.answer}" for past in view.history)]
    parts += [view.question, *(call.observation for call in (*calls, *view.calls))]
    return unicodedata.normalize("NFKC", "\n".join(parts))


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def spelt_numbers(text: str) -> list[float]:
    table = prompts.load("language")["numbers"]
    found = [table.get(word) for word in re.findall("[a-z]+", text.lower())]
    compounds = [a + b for a, b in itertools.pairwise(found) if a and b and a >= 20 and b < 10]
    return [number for number in found if number is not None] + compounds


def has_number(value: float, text: str) -> bool:
    """Whether `text` gives that number, in digits or words, as it is or in a larger unit."""
    written = [float(number.replace(",", "")) for number in _NUMBER.findall(text)]
    written += [float(number) for number in re.findall(r"\d+", text)]  # As in "[10,200]".
    lowered = text.lower().replace("%", " percent")
    scales = [
        scale
        for unit, factors in prompts.load("language")["scales"].items()
        if re.search(rf"(?<![a-z]){unit}s?(?![a-z])", lowered)
        for scale in factors
    ]
    given = {*written, *spelt_numbers(text)}
    candidates = given | {number * scale for number in (*given, 1) for scale in scales}
    return abs(value) < 1e300 and any(math.isclose(abs(value), number) for number in candidates)


def invented(request: Request, tool: ToolSchema, view: View) -> list[str]:
    """The names of the arguments that hold a number or a code from nowhere."""
    text = f"{known_text(view)}\n{tool.line}"
    in_characters = bool(_CHINESE_NUMBER.search(view.question)) and not numbers(view.question)

    def has_source(value: Any, field: Schema) -> bool:
        if type(value) in (int, float):
            return value in (0, 1) or in_characters or has_number(value, text)
        if isinstance(value, str) and "enum" not in field and _CODE.fullmatch(value):
            return _letters(value) in _letters(text)
        return True

    return [
        name
        for name, value in request.args.items()
        if not all(has_source(leaf, tool.properties.get(name, {})) for leaf in leaves(value))
    ]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def words_for_codes(request: Request, tool: ToolSchema, view: View) -> list[str]:
    """The arguments that should hold a code, and hold an everyday word that no tool gave."""
    results = "\n".join(call.observation for call in view.calls if not call.error)
    return [
        name
        for name, value in request.args.items()
        if name in takes(tool, "identifier")
        and isinstance(value, str)
        and not (re.search(r"\d", value) or value.isupper() or value in results)
    ]


def takes(tool: ToolSchema, kind: str) -> list[str]:
    """The parameters whose names end in one of the "identifier" or the "wording" words."""
    endings = prompts.load("language")[f"{kind}_words"].split()
    return [name for name in tool.properties if name.lower().rpartition("_")[2] in endings]


def codes(text: str) -> set[str]:
    """Words such as "K41", that mix letters and digits."""
    found = re.findall(r"[A-Za-z\d][A-Za-z\d_-]*", text)
    return {word.lower() for word in found if _CODE.fullmatch(word)}


def literals(text: str) -> set[str | float]:
    return {*codes(text), *numbers(text)}


def values_of(request: Request) -> set[str]:
    """Each single value in a call's arguments, as lower-case text."""
    return {as_text(leaf).lower() for leaf in leaves(request.args)}


def occurs(value: str, text: str) -> bool:
    """Whether `value` is in `text`, and not just as part of a longer word or number."""
    pattern = rf"(?<![a-z\d.]){re.escape(value)}(?![a-z\d]|\.\d)"
    return bool(value and re.search(pattern, text))
