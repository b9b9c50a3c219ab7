"""What a message's form shows: questions, negations and where one job ends."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

_CLAUSE_END = re.compile(r"[,.](?=\s|$)|[;!?，。；！？\n]| (?:but|so) ")
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=])|？")
_JOB_END = re.compile(" (?:and|then) |然后|并且")


@cache
def word_lists() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))


def is_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def has_words_for(kind: str, text: str) -> bool:
    """By the usual words of the common languages, which are in vocabulary.toml."""
    return bool(re.search(word_lists()[kind], text.lower()))


def is_negated(text: str) -> bool:
    return has_words_for("negations", text)


def affirmed(text: str) -> str:
    """Without its clauses that are negated."""
    return ", ".join(clause for clause in clauses(text) if not is_negated(clause))


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text)]


def jobs(text: str) -> list[str]:
    """Its clauses, cut again wherever a second order could begin."""
    return [part for clause in clauses(text) for part in _JOB_END.split(clause) if part]
