"""Whether two answers plainly agree or plainly differ, with no model.

A wrong "they agree" would hide dissent, so that is said only of answers that differ in no more than
their lead-in. Everything between is left to the summariser.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise

from surestep.language.clauses import is_negated
from surestep.sources.values import with_plain_numbers

_TOKEN = re.compile(
    r"(?<![a-z\d])-?\d+(?:\.\d+)?|[^\W\d_\u3400-\u9fff]+|\w|!(?==)"
    r"|[^\w\s.,;:!?'\"“”。、]"
)
_LABELLED = re.compile(r"(?:conclusion|final answer|结论)\W{0,2}:\W*?([\w-].*)")
_SENTENCE_END = re.compile(r"[.!?](?:\s+|$)|[。\n]")
_REASON = re.compile(r",? (?:because|since) |,?因为")
_CLAUSE = re.compile(r",(?!\d{3})|;| (?:and|but|or) |但|而")
_LEAD_IN = re.compile(r"(.*)(?: is | are | was | were |'s | be | equals | = |: |是|为|等于|在)(.+)")
_CHANGED = re.compile(r"(?im)^\W*(?:changed|改变)\W*(yes|no|是|否)\W*$\n?")
_RECANTING = re.compile(r"\bI (?:was wrong|stand corrected|(?:have )?changed? my)|我错了|我改变")
_LONGEST_CLAIM = 24
_ARTICLES = frozenset({"the", "a", "an"})
_FILLER = _ARTICLES | {"it", "that", "answer", "result", "still", "in", "on", "at", "of", "inside"}
_FILLER |= set("的了里上中它答案结果")
_YES, _NO = {"yes", "true", "对"}, {"no", "false", "否"}


@dataclass(frozen=True)
class _Claim:
    lead: frozenset[str]
    core: tuple[str, ...]
    negated: bool
    whole: bool
    """Whether it is all that the answer concludes, and not just how it opens."""
    rest: frozenset[str]
    """The words of the answer after it."""

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.core) - _FILLER or frozenset(self.core)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("−", "-")
    return re.sub(r"\*\*|`", "", text)


@lru_cache(maxsize=1024)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(with_plain_numbers(_plain(text))))


def _numbers(words: frozenset[str]) -> set[str]:
    return {word for word in words if word[-1].isdigit()}


@lru_cache(maxsize=1024)
def _claim(answer: str) -> _Claim | None:
    labelled = _LABELLED.findall(text := _plain(answer))
    sentences = [s for s in _SENTENCE_END.split(labelled[-1] if labelled else text) if s.strip()]
    if not sentences:
        return None
    first, *others = _CLAUSE.split(_REASON.split(sentences[0])[0])
    if not 0 < len(_tokens(first)) <= _LONGEST_CLAIM:
        return None
    parts = _LEAD_IN.fullmatch(first)
    lead, core = map(_tokens, parts.groups() if parts else ("", first))
    return _Claim(
        lead=frozenset(lead) - _FILLER or frozenset(lead) & {"a"},
        core=tuple(token for token in core if token not in _ARTICLES) or core,
        negated=is_negated(first),
        whole=len(sentences) == 1 and not others,
        rest=frozenset(_tokens(" ".join([*others, *sentences[1:]]))),
    )


def compare(one: str, other: str, question: str, *, surely: bool = False) -> bool | None:
    """True if they plainly agree, False if they plainly differ, and None if it takes reading.

    Short answers with no word in common may be synonyms. With `surely` they are left to be read.
    """
    if one == other or _tokens(one) == _tokens(other) != ():
        return True
    a, b = _claim(one), _claim(other)
    if not (a and b and a.core and b.core):
        return None
    asked = set(_tokens(question))
    polar = [claim.words <= _YES | _NO for claim in (a, b)]
    if any(polar):
        return False if all(polar) and (a.words <= _YES) != (b.words <= _YES) else None
    same_subject = a.lead <= b.lead or b.lead <= a.lead
    if a.core == b.core and same_subject and a.negated == b.negated:
        # Any other word in a lead-in could be "I doubt".
        return True if a.whole and b.whole and a.lead ^ b.lead <= asked else None
    # An opening such as "Good question" takes no side; one in the question's own terms may.
    if not all(c.whole or c.words <= asked for c in (a, b)) or a.words & b.rest or b.words & a.rest:
        return None
    if a.core == b.core:
        return False if same_subject or a.lead | b.lead <= asked else None
    if not same_subject:
        return None
    if a.negated != b.negated:
        return False if a.words - {"not"} == b.words - {"not"} else None
    figures = [_numbers(claim.words) - asked for claim in (a, b)]
    if all(figures):
        return False if figures[0].isdisjoint(figures[1]) else None
    apart = a.words.isdisjoint(b.words | b.lead) and b.words.isdisjoint(a.lead)
    return False if apart and (a.words | b.words <= asked or not surely) else None


def verdict(answers: Sequence[str], question: str, *, surely: bool = False) -> bool | None:
    """`compare` for a whole panel."""
    distinct = list(dict.fromkeys(answers))
    found = {compare(a, b, question, surely=surely) for a, b in combinations(distinct, 2)}
    return False if False in found else None if None in found else True


def misreports(claim: str, own: str, rivals: Sequence[str], question: str) -> bool:
    """Whether what a summary says of an answer is plainly a rival's position, and not its own."""
    return compare(claim, own, question) is False and any(
        (theirs := _claim(rival)) and theirs.words <= set(_tokens(claim)) for rival in rivals
    )


def own_report(answer: str) -> tuple[str, bool | None]:
    """An answer without its "Changed:" line, and what the member says of having changed."""
    if found := _CHANGED.search(answer):
        return _CHANGED.sub("", answer).strip() or answer, found[1].lower() in ("yes", "是")
    return answer, True if _RECANTING.search(answer) else None


def has_changed(first: str, now: str, rivals: Sequence[str], question: str) -> bool:
    """For a member that does not say. `rivals` are the others' first answers."""
    if (same := compare(first, now, question)) is not None:
        return not same
    if first in now:
        return False
    conclusion = (_LABELLED.findall(_plain(now)) or [now])[-1]
    ours = set(pairwise(["", *_tokens(conclusion)]))

    def likeness(text: str) -> float:
        return len(ours & set(pairwise(["", *_tokens(text)]))) / max(len(ours), 1)

    opposed = (rival for rival in rivals if not compare(first, rival, question))
    return any(likeness(rival) > likeness(first) + 0.1 for rival in opposed)
