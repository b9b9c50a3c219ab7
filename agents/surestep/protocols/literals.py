"""Reading the JSON and Python literals that models write, without evaluating or guessing.

Libraries that repair JSON close a reply that was cut short, which turns `{"b": 3` of an intended
35 into a valid and wrong call. This reader forgives spelling, and never supplies what is missing.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "「": "」"}
_BRACKETS = {"{": "}", "[": "]", "(": ")", "｛": "｝", "（": "）"}
_CLOSERS = "".join(_BRACKETS.values())
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", **{c: c for c in "\\/\"'"}}
_ESCAPE = re.compile(r"((?:\\u[0-9a-fA-F]{4})+)|\\(.)", re.DOTALL)
_SPACE = re.compile(r"(?:\s|(?://|# )[^\n]*|/\*.*?\*/)*", re.DOTALL)
_BARE_KEY = re.compile(r"([^\W\d][\w-]*)[ \t]*(?:=(?!=)|[:：](?!//))")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,200})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_CALL = re.compile(r"([^\W\d][\w.]*)(?=\()")
_DEEPEST = 40


class UnreadableError(ValueError):
    """The text is not a value."""


class CutShortError(UnreadableError):
    """The text ends in the middle of a value."""


class WrittenNumber(float):
    """Keeps its spelling, since 3.10 given for a text parameter is not "3.1"."""

    spelling: str


@dataclass
class Arguments:
    positional: list[Any] = field(default_factory=list)
    named: dict[str, Any] = field(default_factory=dict)


@dataclass
class WrittenCall:
    """A call as the model wrote it, before its name and arguments are checked."""

    name: str
    arguments: Arguments
    id: str = ""


class Scanner:
    """Reads values from `text`, moving `at` past each."""

    def __init__(self, text: str, at: int = 0, quote: re.Pattern[str] | None = None) -> None:
        """`quote` is a token that stands round a string, with nothing escaped inside."""
        self.text, self._quote = text, quote
        self.at = at
        self._depth = 0

    def value(self) -> Any:
        first = self._peek()
        if self._quote and (opener := self._quote.match(self.text, self.at)):
            if not (closer := self._quote.search(self.text, opener.end())):
                raise CutShortError("it ends inside a string")
            self.at = closer.end()
            return self.text[opener.end() : closer.start()]
        if first in _QUOTES:
            return self._string()
        if first in _BRACKETS:
            items = self.arguments()
            if first in "{｛" and not items.positional:
                return items.named
            if first in "{｛" or items.named:
                raise UnreadableError("names and values do not pair up")
            return items.positional
        if call := _CALL.match(self.text, self.at):
            self.at = call.end()
            return WrittenCall(call[1], self.arguments())
        return self._bare()

    def arguments(self) -> Arguments:
        """The items between the bracket at `at` and its partner."""
        closer = _BRACKETS[self._peek()]
        self.at += 1
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UnreadableError("it is nested too deeply")
        items = Arguments()
        while self._peek() != closer:
            self._item(items)
            end = self.at
            if self._peek() in ",，":
                self.at += 1
            elif self._peek() != closer and "\n" not in self.text[end : self.at]:
                raise UnreadableError(f"a comma or {closer} is missing")
        self.at += 1
        self._depth -= 1
        return items

    def _item(self, items: Arguments) -> None:
        if key := _BARE_KEY.match(self.text, self.at):
            self.at = key.end()
            name = key[1]
        else:
            name = self.value()
            end = self.at
            if not isinstance(name, str) or self._peek() not in ":：=":
                self.at = end
                items.positional.append(name)
                return
            self.at += 1
        value = self.value()
        if items.named.setdefault(name, value) != value:
            raise UnreadableError(f'"{name}" is given twice')

    def _peek(self) -> str:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        if self.at >= len(self.text):
            raise CutShortError("it ends too soon")
        return self.text[self.at]

    def _string(self) -> str:
        text, opener = self.text, self.text[self.at]
        closer = opener * 3 if text.startswith(opener * 3, self.at) else _QUOTES[opener]
        start = at = self.at + len(closer)
        while at < len(text):
            apostrophe = closer in "'’" and text[at + 1 : at + 2].isalpha()
            if text.startswith(closer, at) and not apostrophe:
                self.at = at + len(closer)
                return _ESCAPE.sub(_unescape, text[start:at])
            at += 2 if text[at] == "\\" else 1
        raise CutShortError("it ends inside a string")

    def _bare(self) -> Any:
        start, depth = self.at, 0
        while self.at < len(self.text):
            char = self.text[self.at]
            ends = char in f",，{_CLOSERS}" or self.text.startswith((" //", " # ", " /*"), self.at)
            if char == "\n" or (ends and not depth):
                break
            depth += (char == "(") - (char == ")")
            self.at += 1
        word = self.text[start : self.at].strip()
        if not word or '"' in word or word in ("...", "…"):
            raise UnreadableError("a value is missing or badly quoted")
        if re.search(r"\s[^\W\d]\w*=[^=]", word):
            raise UnreadableError("a comma is missing")
        if re.fullmatch(r"\d,0\d\d(\.\d+)?", self.text[max(start - 2, 0) : start] + word):
            raise UnreadableError("a number has a thousands separator")
        if _NUMBER.fullmatch(word) and word.lstrip("-").isdigit():
            return int(word)
        if _NUMBER.fullmatch(word):
            number = WrittenNumber(word)
            number.spelling = word
            return number
        return _CONSTANTS.get(word.lower(), word)


def _unescape(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[1]}"')) if match[1] else _ESCAPES.get(match[2], match[0])


def read_value(text: str) -> Any:
    """The one value that `text` holds."""
    scanner = Scanner(text)
    value = scanner.value()
    if text[scanner.at :].strip():
        raise UnreadableError("more follows the value")
    return value
