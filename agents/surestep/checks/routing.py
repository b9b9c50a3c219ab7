"""Help for a small model that would search in the wrong place, or in the wrong words."""

from surestep.checks.facts import Facts, Proposal
from surestep.checks.judge import Judging
from surestep.checks.sources import needs_no_tool
from surestep.checks.verdicts import PASS, Revise, Verdict
from surestep.language import relevance
from surestep.prompts import say
from surestep.protocols import sums
from surestep.protocols.steps import Calls
from surestep.schemas.tool_schema import ToolSchema
from surestep.sources.outcomes import found_nothing
from surestep.text.formatting import is_chinese
from surestep.types import Request


def _ways_in(facts: Facts) -> dict[str, ToolSchema]:
    """The one tool for each kind of source that takes just a question."""
    if "persist" not in facts.checks or "search" not in facts.profile.help:
        return {}
    tools = [tool for tool in facts.view.tools.values() if tool.searches]
    kinds = [tool.searches for tool in tools]
    return {t.searches: t for t in tools if len(t.properties) == 1 == kinds.count(t.searches)}


def _is_only_a_look_up(facts: Facts) -> bool:
    """Whether no tool but those could have a part in the answer."""
    view = facts.view
    if view.ordered or view.examples or view.must_call or view.closing or sums.has_one(view):
        return False
    scores = relevance.scores(view.question, view.tools)
    others = [n for n, t in view.tools.items() if not (t.searches or sums.is_a_calculator(t))]
    ours = max(scores[tool.name] for tool in _ways_in(facts).values())
    return not any(scores[name] for name in others) and (ours > 0 or not others)


def _is_short(message: str) -> bool:
    return len(relevance.words(message)) < (6 if is_chinese(message) else 3)


def _best(facts: Facts) -> Judging[ToolSchema | None]:
    ways, view = _ways_in(facts), facts.view
    if len(ways) < 2:
        return next(iter(ways.values()), None)
    # A follow-up is too short to be judged alone.
    is_short = _is_short(view.question)
    text = " ".join([*(past.question for past in view.history[-1:] if is_short), view.question])
    lean = yield from facts.judge.lean("records", text)
    return None if lean is None else ways["tables" if lean > 0 else "documents"]


def opening(facts: Facts) -> Judging[Calls | None]:
    """The first step, if it can only be to pass the user's own words on."""
    view = facts.view
    if view.steps or not (_ways_in(facts) and _is_only_a_look_up(facts)):
        return None
    # After an answer, "why?" or "shorter, please" is about that answer.
    if (view.history and _is_short(view.question)) or (yield from needs_no_tool(facts)):
        return None
    if not (tool := (yield from _best(facts))):
        return None
    request = Request(tool=tool.name, args=dict.fromkeys(tool.properties, view.question))
    return Calls(requests=(request,), thought=say("look_it_up"))


def routed(facts: Facts, call: Proposal) -> Judging[Verdict]:
    """Some query can be written for any question, and its figure would be taken for the answer."""
    if facts.view.calls or call.tool.searches != "tables" or len(_ways_in(facts)) < 2:
        return PASS
    best = yield from _best(facts)
    is_wrong = best is not None and best.searches != "tables"
    return Revise("in_writing", {"tool": best.name}, [best.name]) if best and is_wrong else PASS


def is_answered(facts: Facts) -> bool:
    """Whether the tables have answered the whole question. Left to go on, the model would stray."""
    view = facts.view
    if view.told or len(view.calls) != 1 or not (view.calls[0].working and _ways_in(facts)):
        return False
    return not found_nothing(view.calls[0]) and _is_only_a_look_up(facts)
