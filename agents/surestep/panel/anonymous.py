"""Showing members' answers to a model without their names, and reading what it says of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from surestep.core.reply import MemberAnswer
from surestep.core.text import to_json
from surestep.reasoning.budget import cut_to, estimate_tokens

_LETTERS = [*ascii_uppercase, *(a + b for a in ascii_uppercase for b in ascii_uppercase)]
_LETTER = r"[A-Z]{1,2}(?![A-Za-z])"
_AND = r"(?:,? and |, ?| ?[&、和与，] ?)"
_WORD = r"(?:[Mm]ember |成员 ?)"
_MENTION = re.compile(
    rf"[Mm]embers {_LETTER}(?:{_AND}{_WORD}?{_LETTER})*|{_WORD}{_LETTER}(?:{_AND}{_WORD}{_LETTER})*"
)
_POSITION = re.compile(rf"^[-*#\d. ]*({_MENTION.pattern})\** ?[:：]\** *(.+)", re.MULTILINE)
_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=[。！？\n])")
_BRAND = r"(?:Claude|Gemini|ChatGPT|GPT|Qwen|Llama|SmolLM|DeepSeek)[A-Za-z\d.-]*(?<!\.)"
_MAKER = r"(?:Anthropic|Google|OpenAI|Alibaba|Meta|Hugging Face)"
_INTRODUCTION = r"((?:\b(?:I am|I['’]m|[Aa]s|[Tt]his is|[Mm]y name is) |我是 ?|作为 ?))"


@dataclass(frozen=True)
class Reading:
    text: str
    """The summary with real names, less anything said of someone who gave no answer."""
    groups: list[tuple[list[str], str]]
    """Members and their claim. It is empty unless each member is placed exactly once."""


def _word(name: str) -> str:
    return rf"(?<![A-Za-z\d]){re.escape(name)}(?![A-Za-z\d])"


class Masks:
    """A letter for each member that answered."""

    def __init__(self, answers: Sequence[MemberAnswer], question: str) -> None:
        self._answers = answers
        self._question = question
        self._by_letter = dict(zip(_LETTERS, (a for a in answers if a.text), strict=False))

    def _unsigned(self, answer: MemberAnswer) -> str:
        """Less the ways in which a model says who it is. The same names as a subject stay."""
        own = _word(answer.name)
        text = re.sub(rf"{_INTRODUCTION}(?:{_BRAND}|(?i:{own}))", r"\1[a member]", answer.text)
        text = re.sub(rf"(\[a member\][^.。]{{0,60}}?){_MAKER}", r"\1[its maker]", text)
        is_an_id = re.search(r"[A-Za-z].*[\d:-]", answer.name) and answer.name not in self._question
        return re.sub(own, "[a member]", text) if is_an_id else text

    def quoted(self, tokens: int, without: str = "") -> str:
        """The answers in about `tokens`. A long one loses its middle and keeps its conclusion."""
        shown = {letter: a for letter, a in self._by_letter.items() if a.name != without}
        share = max(tokens // max(len(shown), 1) - 30, 16)
        lines = []
        for letter, answer in shown.items():
            text = self._unsigned(answer)
            if estimate_tokens(text) > share:
                text = f"{cut_to(text, share * 2 // 3)} {text[-share // 6 :]}"
            lines.append(f"Member {letter}: {to_json(text)}")
        return "\n".join(lines)

    def _letters(self, mention: str) -> list[str]:
        return re.findall(rf"(?<![A-Za-z]){_LETTER}", mention)

    def read(self, summary: str) -> Reading:
        material = " ".join([self._question, *(answer.text for answer in self._answers)])
        silent = [_word(a.name) for a in self._answers if not a.text]
        absent = [name for name in silent if not re.search(name, material)]

        def credits_nobody(sentence: str) -> bool:
            letters = {x for found in _MENTION.findall(sentence) for x in self._letters(found)}
            named = any(re.search(name, sentence, re.IGNORECASE) for name in absent)
            return named or not letters <= self._by_letter.keys()

        kept = "".join(part for part in _SENTENCE.split(summary) if not credits_nobody(part))
        groups = [(self._names(who), self.named(claim)) for who, claim in _POSITION.findall(kept)]
        placed = sorted(name for names, _ in groups for name in names)
        whole = placed == sorted(answer.name for answer in self._by_letter.values())
        return Reading(self.named(kept).strip(), groups if whole else [])

    def _names(self, mention: str) -> list[str]:
        return [self._by_letter[x].name for x in self._letters(mention) if x in self._by_letter]

    def named(self, text: str) -> str:
        """With the members' names in place of their letters."""
        return _MENTION.sub(lambda found: ", ".join(self._names(found[0])) or found[0], text)
