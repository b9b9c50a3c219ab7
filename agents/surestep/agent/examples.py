"""The examples and terms that an agent has been taught, in a file that people can read and edit."""

import json
import math
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from surestep.errors import UsageError, writing
from surestep.language.relevance import words
from surestep.protocols.arguments import WrongCallError, check_call
from surestep.protocols.literals import Scanner, UnreadableError, WrittenCall, read_value
from surestep.protocols.steps import Example
from surestep.schemas.tool_schema import ToolSchema
from surestep.system.files import read_text
from surestep.system.home import home, write_atomically
from surestep.text.secrets import redact
from surestep.types import Request
from surestep_tools import ToolError

Tools = Mapping[str, ToolSchema]

_SHOWN = 3
_LONGEST_QUESTION = 1000
_FORM = 'Write a call as name(argument=value), such as depth(lake="Como").'


def _request(text: str, tools: Tools) -> Request:
    try:
        if isinstance(written := read_value(text), WrittenCall):
            return check_call(written, tools)
    except WrongCallError as error:
        raise UsageError(f"{text:.100} cannot be taught. {error}") from None
    except UnreadableError:
        pass
    raise UsageError(f"{text!r:.100} is not a call. {_FORM}")


def split_calls(line: str) -> list[str]:
    """The calls of `first(a=1); second()`, each as text."""
    scanner, calls = Scanner(line.strip()), []
    while (start := scanner.at) < len(scanner.text):
        try:
            scanner.value()
        except UnreadableError as error:
            raise UsageError(f"those calls cannot be read: {error}. {_FORM}") from None
        calls.append(scanner.text[start : scanner.at])
        scanner.at = len(scanner.text) - len(scanner.text[scanner.at :].lstrip(";；, \n"))
    return calls


class _Taught(NamedTuple):
    calls: dict[str, list[str]]
    """By question."""
    terms: dict[str, str]


@lru_cache(maxsize=64)
def _entries(path: Path, stamp: tuple[int, int]) -> _Taught:
    found = _Taught({}, {})
    try:
        for key, entries in tomllib.loads(read_text(path, 2**22)).items():
            for entry in entries:
                entry = {name.lower(): value for name, value in entry.items()}  # noqa: PLW2901
                if (kind := key.lower().rstrip("s")) not in ("example", "term") or len(entry) > 2:
                    raise KeyError(key)
                if kind == "term":
                    found.terms[entry["word"].strip()] = entry["means"].strip()
                    continue
                calls = [entry["calls"]] if isinstance(entry["calls"], str) else entry["calls"]
                found.calls[entry["question"].strip()] = [call.strip() for call in calls]
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Fix that line.") from None
    except (AttributeError, KeyError, TypeError):
        raise UsageError(
            f"{path} is not a file of examples.\n"
            "Give each [[example]] just a question, and calls as a list of text, "
            "and each [[term]] a word, and what it means."
        ) from None
    return found


def _read(path: Path) -> _Taught:
    status = path.stat() if path.exists() else None
    return _entries(path, (status.st_mtime_ns, status.st_size)) if status else _Taught({}, {})


def _toml(text: str) -> str:
    plain = text.isprintable() and "'" not in text
    return f"'{text}'" if plain else json.dumps(text, ensure_ascii=False).replace("\x7f", " ")


def add(path: Path, question: str, calls: Sequence[str], tools: Tools) -> None:
    """It takes the place of an earlier example with the same question."""
    if not (isinstance(calls, list | tuple) and all(isinstance(call, str) for call in calls)):
        raise UsageError(f"calls is not a list of text. {_FORM}")
    if len(question) > _LONGEST_QUESTION:
        raise UsageError(f"an example's question is over {_LONGEST_QUESTION} characters. Cut it.")
    made = ", ".join(_toml(redact(str(_request(call, tools)))) for call in calls)
    entry = f"[[example]]\nquestion = {_toml(redact(question.strip()))}\ncalls = [{made}]\n"
    _append(path, entry)


def add_term(
    path: Path, word: str, condition: str, checks: Sequence[Callable[[str, str], None]]
) -> None:
    """It has to pass the check of one set of tables."""
    errors = ["a term is for tables, and this agent has none. Give it some."]
    for check in checks:
        try:
            check(word, condition)
        except ToolError as error:
            errors.append(str(error))
        else:
            texts = (_toml(redact(text.strip())) for text in (word, condition))
            return _append(path, "[[term]]\nword = {}\nmeans = {}\n".format(*texts))
    raise UsageError(errors[-1])


def terms(path: Path) -> dict[str, str]:
    return dict(_read(path).terms)


def _append(path: Path, entry: str) -> None:
    with writing(path), FileLock(home("examples") / ".lock"):
        _read(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        before = read_text(path, 2**22).rstrip() if path.exists() else ""
        write_atomically(path, f"{before}\n\n{entry}".lstrip())


def usable(path: Path, tools: Tools) -> list[Example]:
    """Without those whose calls no longer fit the tools."""
    found = []
    for question, calls in _read(path).calls.items():
        with suppress(UsageError):
            requests = tuple(_request(call, tools) for call in calls)
            found.append(Example(question=question, calls=requests))
    return found


def closest(examples: Sequence[Example], question: str) -> tuple[Example, ...]:
    """Those that share the rarest words with the question, the closest last."""
    shared = [words(example.question) & words(question) for example in examples]
    holders = Counter(word for found in shared for word in found)
    scores = [
        sum(1 / holders[word] for word in found) / math.sqrt(len(words(example.question)) or 1)
        for example, found in zip(examples, shared, strict=True)
    ]
    ranked = sorted(range(len(examples)), key=scores.__getitem__)[-_SHOWN:]
    return tuple(examples[at] for at in ranked if scores[at] > max(scores) / 3)
