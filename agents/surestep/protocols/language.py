"""Which language the user writes in, and the fixed sentences for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from surestep.protocols import prompts
from surestep.protocols.steps import StepInput
from surestep.text.formatting import is_chinese

_SAMPLE = 600
_SHORTEST_JUDGED = 24
_WORDS = re.compile(r"[^\W\d_]+")
_CLAUSE_END = re.compile(r"[,.](?=\s|$)|[;!?，。；！？\n]| (?:but|so) ")
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=])|？")
_JOB_END = re.compile(" (?:and|then) |然后|并且")
_WORDS_IN_A_TITLE = 6
_SURE = 0.5
_SURE_OF_ANOTHER = 0.9
# Chinese characters are in Japanese too, so its own syllables are looked for first.
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]"}


@dataclass(frozen=True)
class Language:
    code: str
    is_open: bool = False
    """Whether the answer may rightly be in another."""

    @property
    def _sentences(self) -> dict[str, str]:
        return dict(prompts.load("replies").get(self.code, {}))

    @property
    def name(self) -> str:
        """In English, for a prompt."""
        if self.is_open:
            return "the language asked for"
        return self._sentences.get("name", "the user's language")

    @property
    def thought(self) -> str:
        """A resolve to answer in it. Said in that language, it is kept to far more often."""
        own = None if self.is_open else self._sentences.get("thought")
        return own or f"I answer in {self.name}."

    def start(self, key: str) -> str:
        """Words to begin an answer with, if there are any in this language."""
        return self._sentences.get(f"{key}_start", "")

    def say(self, key: str, /, **values: object) -> str:
        """A fixed sentence, in English if there is none in this language."""
        return (self._sentences or prompts.load("replies")["en"])[key].format(**values)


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
    known = [(code, chance) for code, chance in ranked if code in prompts.load("replies")]
    if ranked[0][1] > _SURE_OF_ANOTHER:
        return str(ranked[0][0])
    # Among a hundred languages a short text is never sure, so it is placed among the common ones.
    code, chance = known[0]
    sure = len(text.split()) > 1 and chance > _SURE * sum(chance for _, chance in known)
    return str(code) if sure else None


def language_of(*messages: str) -> Language:
    """That of the first message that shows one, since "ok" or "70318" does not."""
    return Language(next(filter(None, map(written_in, messages)), "en"))


def users_language(view: StepInput) -> Language:
    """It is left open if one is named, as in "answer in French" or "translate into German"."""
    said = f"{view.instructions} {view.question[:_SAMPLE]}".lower()
    known = prompts.load("replies").values()
    named = any(words[key].lower() in said for words in known for key in ("name", "own_name"))
    messages = (view.question, *(past.question for past in reversed(view.history[-3:])))
    return Language(language_of(*messages).code, is_open=named)


def is_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def has_words_for(kind: str, text: str) -> bool:
    """By the usual words of the common languages, which are in language.toml."""
    return bool(re.search(prompts.load("language")[kind], text.lower()))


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
