"""Whether an answer is plainly in the wrong language."""

import functools
import re
from collections.abc import Iterable

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_SCRIPTS = {"zh": "[一-鿿]", "ja": "[ぁ-ヿ]", "ko": "[가-힣]", "ru": "[\u0400-\u04ff]"}
_QUOTED = re.compile(r"""["“„«「`]([^"“”«»「」`\n]{1,60})["”“»」`]|(?<!\w)'([^'\n]{1,60})'(?!\w)""")
_ID = re.compile(r"[!-~]*[\d@_/][!-~]*")
_NAME = re.compile(r"(?<=[^.!?\s] )[A-ZÀ-Þ]\w*")
_FEWEST_WORDS = 3
_LONGEST_VALUE = 5
# How much likelier another language must be, since a few words can look like several.
_ODDS = 20


@functools.cache
def _identifier(languages: frozenset[str]) -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(sorted(languages))
    return identifier


def _own_words(answer: str, results: Iterable[str]) -> str:
    """The answer without ids, names and short values from results, which are not translated."""
    values = {a or b for result in results for a, b in _QUOTED.findall(result)}
    answer = _NAME.sub("", _ID.sub(" ", _QUOTED.sub(" ", answer)))
    for value in sorted(values, key=lambda value: (-len(value), value)):
        if len(value.split()) <= _LONGEST_VALUE:
            answer = re.sub(rf"\b{re.escape(value)}\b", " ", answer)
    return " ".join(answer.split())


def is_in(language: str, answer: str, in_use: Iterable[str], results: Iterable[str] = ()) -> bool:
    """An answer that is too short to tell passes."""
    if language in _SCRIPTS and re.search(_SCRIPTS[language], _QUOTED.sub(" ", answer)):
        latin, own = (len(re.findall(p, answer)) for p in (r"\b[a-z]{2,}\b", _SCRIPTS[language]))
        if own >= latin:
            return True
    text = _own_words(answer, results)
    # Chinese and Japanese have no spaces, and about two characters to a word.
    if len(re.findall(r"[ぁ-ヿ一-鿿]{2}|[^\W\dぁ-ヿ一-鿿]{2,}", text)) < _FEWEST_WORDS:
        return True
    odds = dict(_identifier(frozenset({language, "en", *in_use})).rank(text))
    return bool(odds[language] * _ODDS >= max(odds.values()))
