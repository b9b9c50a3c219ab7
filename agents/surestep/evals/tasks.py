"""A question, and what a right turn on it looks like."""

import re
import unicodedata
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from surestep.protocols.arguments import from_text
from surestep.protocols.literals import Scanner, UnreadableError, WrittenCall
from surestep.text.formatting import as_text
from surestep.types import Record

_NO_CALLS = ("[]", "none", "-")
_YES_NO = {"是": True, "否": False, "对": True, "错": False, "wahr": True, "falsch": False}


class ExpectedCall(Record):
    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    """Only these arguments are checked."""


class Task(Record):
    id: str = ""
    kind: str = ""
    agent: str = ""
    """The one that it is for, if the file holds tasks for several."""
    question: str = Field(min_length=1)
    earlier: tuple[str, ...] = ()
    """Questions asked first in the same conversation. They are not scored."""
    answer_has: tuple[tuple[str, ...], ...] = ()
    """Each value that the answer must hold, as its accepted spellings."""
    calls: tuple[ExpectedCall, ...] | None = None
    needs_tools: bool = True

    @field_validator("id", "kind", "agent", "question", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return as_text(value).strip() if isinstance(value, str | int | float) else value

    @field_validator("earlier", mode="before")
    @classmethod
    def _questions(cls, value: Any) -> Any:
        return _several(value)

    @field_validator("answer_has", mode="before")
    @classmethod
    def _values(cls, value: Any) -> Any:
        values = [item if isinstance(item, list | tuple) else [item] for item in _several(value)]
        for options in values:
            if not options or any(o is None or isinstance(o, dict | list) for o in options):
                raise ValueError("each value must be text, a number, or a list of spellings")
        spelt = [[as_text(option).strip() for option in options] for options in values]
        if not all(map(all, spelt)):
            raise ValueError("an empty value would match any answer")
        return spelt

    @field_validator("needs_tools", mode="before")
    @classmethod
    def _yes_or_no(cls, value: Any) -> Any:
        word = (
            unicodedata.normalize("NFKC", value).strip().lower() if isinstance(value, str) else None
        )
        return value if word is None else _YES_NO.get(word, word)

    @field_validator("calls", mode="before")
    @classmethod
    def _calls(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = [] if value.strip().lower() in _NO_CALLS else _calls_in(value)
        if isinstance(value, dict):
            value = [value]
        if isinstance(value, list):
            value = [call for item in value for call in _calls_in(item)]
        return value

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.calls and not self.needs_tools:
            raise ValueError("it expects calls, and also says that it needs no tool")
        if self.uses_tools and not (self.answer_has or self.calls):
            raise ValueError("it expects nothing; give answer_has, calls, or needs_tools as false")
        return self

    @property
    def uses_tools(self) -> bool:
        return self.needs_tools and self.calls != ()


def _several(value: Any) -> list[Any]:
    """A list as it is or as JSON text, or text with | between its items."""
    value = from_text(value)
    if isinstance(value, str):
        return [item.strip() for item in re.split("[|｜]", value)]
    return list(value) if isinstance(value, list | tuple) else [value]


def _calls_in(item: Any) -> list[Any]:
    """Calls written as objects, as bare names, or as `name(a=1); other()`."""
    if isinstance(item, WrittenCall):
        if item.arguments.positional:
            raise ValueError(f"name the arguments of {item.name}, as in {item.name}(a=1)")
        return [{"tool": item.name, "args": item.arguments.named}]
    if isinstance(item, dict):
        if unknown := set(item) - {"tool", "name", "args", "arguments"}:
            raise ValueError(f'a call has "tool" and "args", and no "{unknown.pop()}"')
        tool, args = item.get("tool", item.get("name")), item.get("args", item.get("arguments", {}))
        return [{"tool": tool, "args": args}]
    if not isinstance(item, str):
        return item if isinstance(item, list) else [item]
    calls: list[Any] = []
    scanner = Scanner(item.strip())
    while scanner.at < len(scanner.text):
        if name := re.compile(r"([\w.-]+)\s*(?:[;|,]\s*|$)").match(scanner.text, scanner.at):
            calls.append({"tool": name[1]})
            scanner.at = name.end()
            continue
        try:
            value = scanner.value()
        except UnreadableError as error:
            raise ValueError(f"the calls cannot be read: {error}") from error
        if not isinstance(value, WrittenCall | dict | list):
            raise ValueError("write calls as name(a=1); other()")
        calls += _calls_in(value)
        scanner.at = len(scanner.text) - len(scanner.text[scanner.at :].lstrip(";|, \n"))
    return calls
