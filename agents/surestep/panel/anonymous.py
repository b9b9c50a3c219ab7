"""Showing members' answers to a model without their names, and reading what it says of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from surestep.text.formatting import to_json
from surestep.text.tokens import cut_to, estimate_tokens
from surestep.types import MemberAnswer

_LETTERS = [*ascii_uppercase, *(a + b for a in ascii_uppercase for b in ascii_uppercase)]
_LETTER = r"[A-Z]{1,2}(?![A-Za-z])"
_AND = r"(?:,? and |, ?| ?[&、和与，] ?)"
_WORD = r"(?:[Mm]ember |成员 ?)"
_LIST = rf"{_LETTER}(?:(?:{_AND}|[-–]){_WORD}?{_LETTER})*"
# In "Member A, I think", the I is no member.
_MENTION = re.compile(
    rf"[Mm]embers {_LIST}|{_WORD}{_LIST}(?=\** ?[:：])|{_WORD}{_LETTER}(?:{_AND}{_WORD}{_LETTER})*"
)
_POSITION = re.compile(rf"^[-*#\d. ]*({_MENTION.pattern})\** ?[:：]\** *(.+)", re.MULTILINE)
_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=[。！？\n])")
_BRAND = (
    r"(?:Claude|Gemini|Gemma|ChatGPT|GPT|Qwen|通义千问|Llama|Mistral|SmolLM|DeepSeek)"
    r"(?:[ -]?(?:\d+(?:\.\d+)?[a-zB]?|Opus|Sonnet|Haiku|Pro|Flash))*"
)
_MAKER = r"(?:Anthropic|Google(?: DeepMind)?|OpenAI|Alibaba(?: Cloud)?|阿里云?|Meta|Hugging Face)"
_I_AM = r"\b(?:I am|I['’]m|[Mm]y name is) |我是 ?"
_AS = r"(?:^|(?<=[.!?] )|(?<=[。\n]))(?:As |作为 ?)"
_OF_ITSELF = rf"(?:{_I_AM}|{_AS})(?:\[a member\]|an? (?:AI|large|language)|一个|由)"
_SPEAKS = r"(?=[:：]| (?:also )?(?:say|said|agree|disagree|think|hold|answer|argue|concur|believe))"


@dataclass(frozen=True)
class Reading:
    text: str
    """The summary with real names, less anything said of someone who gave no answer."""
    groups: list[tuple[list[str], str]]
    """Members and their claim. It is empty unless each member is placed exactly once."""
    trimmed: bool


def _word(name: str) -> str:
    return rf"(?<![A-Za-z\d]){re.escape(name)}(?![A-Za-z\d])"


def _is_an_id(name: str) -> bool:
    return bool(re.search(r"[A-Za-z].*[\d:-]", name))


class Masks:
    """A letter for each member that answered."""

    def __init__(self, answers: Sequence[MemberAnswer], question: str) -> None:
        self._answers = answers
        self._question = question
        self._by_letter = dict(zip(_LETTERS, (a for a in answers if a.text), strict=False))

    def _unsigned(self, answer: MemberAnswer) -> str:
        """Less the ways in which a model says who it is. The same names as a subject stay."""
        own = _word(answer.name)
        who = rf"(?:{_BRAND}|(?i:{own}))"
        text = re.sub(rf"({_I_AM}){who}|({_AS}){who}(?=[,，])", r"\1\2[a member]", answer.text)
        text = re.sub(rf"({_OF_ITSELF}[^.。]{{0,60}}?){_MAKER}", r"\1[its maker]", text)
        is_an_id = _is_an_id(answer.name) and answer.name not in self._question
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
        found: list[str] = []
        for first, last in re.findall(rf"(?<![A-Za-z])({_LETTER})(?:[-–]({_LETTER}))?", mention):
            found += _LETTERS[_LETTERS.index(first) : _LETTERS.index(last or first) + 1]
        return found

    def read(self, summary: str) -> Reading:
        silent = (answer.name for answer in self._answers if not answer.text)
        # A name can be an everyday word, so it counts only where it is said to speak.
        absent = [_word(name) + ("" if _is_an_id(name) else _SPEAKS) for name in silent]

        def credits_nobody(sentence: str) -> bool:
            letters = {x for found in _MENTION.findall(sentence) for x in self._letters(found)}
            named = any(re.search(name, sentence, re.IGNORECASE) for name in absent)
            return named or not letters <= self._by_letter.keys()

        kept = "".join(part for part in _SENTENCE.split(summary) if not credits_nobody(part))
        groups = [(self._names(who), self.named(claim)) for who, claim in _POSITION.findall(kept)]
        placed = sorted(name for names, _ in groups for name in names)
        whole = placed == sorted(answer.name for answer in self._by_letter.values())
        bare = set(re.findall(r"(?<![\w'])[A-Z]{1,2}(?![\w-])", _MENTION.sub("", kept))) - {"I"}
        used = len(bare & self._by_letter.keys()) > ("A" in bare)  # A lone A is the article.
        key = ", ".join(f"{x} = {a.name}" for x, a in self._by_letter.items() if x in bare)
        text = self.named(kept).strip() + f"\n({key})" * used
        return Reading(text, groups if whole else [], trimmed=kept != summary)

    def _names(self, mention: str) -> list[str]:
        return [self._by_letter[x].name for x in self._letters(mention) if x in self._by_letter]

    def named(self, text: str) -> str:
        """With the members' names in place of their letters."""
        return _MENTION.sub(lambda found: ", ".join(self._names(found[0])) or found[0], text)
