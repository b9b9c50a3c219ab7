"""Telling which of the passages that were found an answer rests on."""

from collections.abc import Sequence

from surestep.language.detection import written_in
from surestep.language.relevance import words
from surestep.sources.matching import Source, source_of
from surestep.sources.values import values_in
from surestep.types import Passage

# With no value in common, a passage has to hold this share of the answer's words.
_MOSTLY = 0.6


def in_other_words(answer: str, passages: Sequence[Passage]) -> bool:
    """Whether the answer is a translation, and so need share no word with its source."""
    language = written_in(answer)
    return bool(language) and all(written_in(p.text) not in (None, language) for p in passages)


def behind(answer: str, question: str, passages: Sequence[Passage]) -> list[Passage]:
    """The fewest passages that hold what the answer adds to the question, the best first."""
    if not passages:
        return []
    asked, said = [Source(question, "user")], words(answer)
    values = [value for value in values_in(answer) if not source_of(value, answer, asked)]
    new = said - words(question)
    holding: dict[Passage, tuple[set[int], frozenset[str]]] = {}
    for passage in passages:
        text, own = [Source(passage.text, "tool")], words(passage.text)
        given = {value.start for value in values if source_of(value, answer, text)}
        mostly = any(len(part & own) >= _MOSTLY * len(part) > 0 for part in (said, new))
        if given or (not values and (mostly or len(new & own) > 2)):
            holding[passage] = given, said & own
    chosen: list[Passage] = []
    seen_values, seen_words = set[int](), set[str]()
    for passage in sorted(holding, key=lambda p: tuple(-len(part) for part in holding[p])):
        given, shared = holding[passage]
        if not chosen or given - seen_values or len(shared & new - seen_words) > 1:
            chosen.append(passage)
            seen_values, seen_words = seen_values | given, seen_words | shared
    return chosen
