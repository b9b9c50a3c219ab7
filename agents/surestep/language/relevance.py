"""How well a tool's own words match a question."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache

import snowballstemmer

from surestep.language.clauses import word_lists
from surestep.schemas.tool_schema import ToolSchema

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]++(?!\d)|(?=([{_UNSPACED}]{{2}}))")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@cache
def _common() -> frozenset[str]:
    return frozenset(word_lists()["common"].split())


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word_lists()["plurals"].get(word, word)
    return str(snowballstemmer.stemmer("english").stemWord(word))  # A stemmer is not thread-safe.


def spellings(text: str) -> list[str]:
    """Each word as written. Chinese has no spaces, so it gives each pair of characters."""
    return [match[1] or match[0] for match in _WORD.finditer(_HUMP.sub(" ", text[:20_000]))]


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """The stems that carry meaning."""
    found = (word.lower() for word in spellings(text))
    return frozenset(_stem(word) for word in found if len(word) > 1 and word not in _common())


def vocabulary(tool: ToolSchema) -> frozenset[str]:
    notes = (f"{name} {field.get('description', '')}" for name, field in tool.properties.items())
    return words(f"{tool.name} {tool.description} {' '.join(notes)}")


def scores(text: str, tools: Mapping[str, ToolSchema]) -> dict[str, float]:
    """About 1 for each word shared with `text`: more in a name, and less if many have it."""
    asked = words(text)
    shared = {name: asked & vocabulary(tool) for name, tool in tools.items()}
    holders = Counter(word for found in shared.values() for word in found)
    return {
        name: sum((1.5 if word in words(name) else 1) / math.sqrt(holders[word]) for word in found)
        for name, found in shared.items()
    }


def suppliers(parameter: str, tools: Mapping[str, ToolSchema]) -> list[str]:
    """The tools that speak of what `parameter` holds without taking it, and so may give it."""
    wanted = words(parameter)
    return [
        name
        for name, tool in tools.items()
        if wanted
        and wanted <= words(f"{name} {tool.description}")
        and not any(wanted <= words(other) for other in tool.properties)
    ]
