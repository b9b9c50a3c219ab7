"""Which language a text is in."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from surestep.language.sentences import Language, by_language
from surestep.text.formatting import is_chinese

_SAMPLE = 600
_SHORTEST_JUDGED = 24
_WORDS = re.compile(r"[^\W\d_]+")
_WORDS_IN_A_TITLE = 6
_SURE = 0.5
_SURE_OF_ANOTHER = 0.9
# Chinese characters are in Japanese too, so its own syllables are looked for first.
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]"}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # It takes a second to load.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@lru_cache(maxsize=1024)
def written_in(text: str) -> str | None:
    """The language's code, or None for a text that is too short or mixed to tell."""
    # Codes, addresses and quotations say nothing of the sentence round them.
    text = re.sub(r'[!-~]*[0-9_@/][!-~]*|"[^"]*"|“[^”]*”|「[^」]*」', " ", text[:_SAMPLE])
    words = len(re.findall(r"[A-Za-z]{2,}", text))
    for code, letters in _SCRIPTS.items():
        if len(re.findall(letters, text)) >= max(words, 1):
            return code
    if is_chinese(text):
        return "zh"
    ranked = _identifier().rank(text)
    known = [(code, chance) for code, chance in ranked if code in by_language()]
    if ranked[0][1] > _SURE_OF_ANOTHER:
        return str(ranked[0][0])
    # Among a hundred languages a short text is never sure, so it is placed among the common ones.
    code, chance = known[0]
    sure = len(text.split()) > 1 and chance > _SURE * sum(chance for _, chance in known)
    return str(code) if sure else None


def language_of(*messages: str) -> Language:
    """That of the first message that shows one, since "ok" or "70318" does not."""
    return Language(next(filter(None, map(written_in, messages)), "en"))


def to_answer_in(instructions: str, question: str, *earlier: str) -> Language:
    """It is left open if one is named, as in "answer in French" or "translate into German"."""
    said = f"{instructions} {question[:_SAMPLE]}".lower()
    known = by_language().values()
    named = any(words[key].lower() in said for words in known for key in ("name", "own_name"))
    return Language(language_of(question, *earlier).code, is_open=named)


def is_written_in(language: Language, answer: str, results: Sequence[str]) -> bool:
    """False only if it is clearly not. What it copies from a result may be in any language."""
    is_a_copy = len(answer.split()) > _WORDS_IN_A_TITLE and answer.rstrip(".") in " ".join(results)
    if is_a_copy and language.code != "en" and written_in(answer) != language.code:
        return language.is_open
    copied = {word for result in results for word in _WORDS.findall(result)}
    own = _WORDS.sub(lambda word: "" if word[0] in copied else word[0], answer[:_SAMPLE])
    # A short text shows its script, and not which of the languages that share one it is in.
    other_script = language.code in ("zh", "ja", "ko", "ru") and own.isascii()
    if other_script and re.search("[A-Za-z]{2} [A-Za-z]{2}", own):
        return language.is_open
    found = written_in(own) if len(own.encode()) >= _SHORTEST_JUDGED else None
    return language.is_open or found in (None, language.code)
