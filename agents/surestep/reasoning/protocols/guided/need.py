"""Whether the question needs the call that a weak model has drafted.

Such a model nearly always calls something, and goes on after it has the answer. But its doubt
shows in its token probabilities, and a needless call has little to do with the question's words.
"""

import math
import re
from collections.abc import Mapping

from surestep.core.reply import Request
from surestep.core.text import is_chinese
from surestep.reasoning import grounding, prompts, relevance
from surestep.reasoning.schema import ToolSchema
from surestep.reasoning.steps import View

Odds = Mapping[str, float]

# How likely "none" may be before a first call is dropped: for a tool that has nothing to do with
# the question, and for one that accounts for all of it.
_NONE_IF_UNRELATED = 0.04
_NONE_IF_MATCHING = 0.7
# How sure the model must be that it is not done, to make a call that brings nothing new.
SURE = 0.9
_LIKELY = 0.5


def topic(view: View, thought: str = "") -> str:
    """The words to match tools against.

    A follow-up leans on the question before it. The thought is the model's own English for a
    Chinese question; for an English one it would only echo the model's choice.
    """
    before = [past.question for past in view.history[-1:] if past.steps]
    return " ".join([*before, view.question, thought if is_chinese(view.question) else ""])


def is_pleasantry(question: str) -> bool:
    pattern = prompts.load("language")["pleasantries"]
    return len(question) < 60 and bool(re.fullmatch(pattern, question, re.IGNORECASE))


def _chance(odds: Odds, *words: str) -> float:
    return sum(p for token, p in odds.items() if token.strip().lower() in words)


def going_on(odds: Odds) -> float:
    """The chance that a thought starts on a further need, and not on the answer."""
    return _chance(odds, "i", "now", "next", "then")


def wants_a_tool(view: View, tool: ToolSchema, thought: str, odds: Odds) -> bool:
    """Whether a turn should start with a call at all. `odds` are for the word after "Action:"."""
    text = topic(view, thought)
    asked = {word for word in relevance.words(text) if word.isascii()}
    explained = len(asked & relevance.vocabulary(tool)) / len(asked) if asked else 0
    # Codes, or figures with hardly a word round them, are not general knowledge.
    specific = grounding.codes(text) or (len(asked) <= 2 and grounding.numbers(text))
    match = max(relevance.name_share(text, tool), math.sqrt(explained), 0.5 * bool(specific))
    limit = _NONE_IF_UNRELATED * math.pow(_NONE_IF_MATCHING / _NONE_IF_UNRELATED, match)
    return _chance(odds, "none") < limit


def open_words(view: View) -> frozenset[str]:
    """The question's words that no call so far accounts for."""
    left = relevance.words(view.question)
    for call in view.calls:
        if not call.error and call.tool in view.tools:
            left -= relevance.vocabulary(view.tools[call.tool]) | relevance.words(str(call.args))
    return left


def wants_more(view: View, request: Request, odds: Odds) -> bool:
    """Whether a later call adds anything. `odds` are for the word after "Thought:"."""
    values = grounding.values_of(request)
    taken = {value for call in view.calls for value in grounding.values_of(call)}
    question = view.question.lower()
    if any(grounding.occurs(value, question) for value in values - taken):
        return True
    tool = view.tools[request.tool]
    if open_words(view) & relevance.words(f"{tool.name} {tool.description}"):
        return True
    results = [call.observation.lower() for call in view.calls if not call.error]
    carried = sum(any(grounding.occurs(v, text) for text in results) for v in values - taken)
    if carried and any(call.error and call.tool == request.tool for call in view.calls):
        return True  # It failed for want of the value that has now been found.
    if not carried and any(call.tool == request.tool for call in view.calls):
        # A reworded or translated value is wanted only if the question lists several things.
        return going_on(odds) >= _LIKELY and bool(
            re.search(prompts.load("language")["joiners"], question)
        )
    return going_on(odds) >= (_LIKELY if carried > 1 else SURE)
