"""What a small model's prompt tells it before a step: the goal, and what it would overlook."""

from surestep.checks.asked import is_an_order
from surestep.checks.facts import Facts
from surestep.checks.judge import Judging
from surestep.checks.sources import needs_no_tool
from surestep.protocols import prompts, relevance
from surestep.protocols.arguments import find_tool
from surestep.protocols.base import Ask
from surestep.protocols.language import affirmed
from surestep.sources.outcomes import found_nothing
from surestep.text.formatting import as_text, one_line

_LONGEST_RECALLED = 160


def ordered(facts: Facts) -> Judging[bool | None]:
    """Whether the user wants a change, unless nothing could be changed or it is unsure."""
    if not facts.tools_that(write=True):
        return None
    order = yield from is_an_order(facts)
    if order != "no" and not facts.follows_an_order and (yield from needs_no_tool(facts)):
        return None if facts.view.history else False
    return {"yes": True, "no": False}.get(order)


def goal(facts: Facts) -> Judging[str | None]:
    """The tool that an order is for. Left to choose among all, a small model drifts to another."""
    view, writers = facts.view, facts.tools_that(write=True)
    if not view.ordered or view.steps:
        return view.goal if view.ordered else None
    if facts.follows_an_order and (last := view.history[-1]).goal in writers:
        named = relevance.words(view.question) - relevance.words(f"{last.goal} {last.question}")
        if not any(relevance.words(name) & named for name in writers):
            return last.goal
    # "Convert 5 euros" is an order too, though its tool only reads.
    picked = yield from _pick(facts, list(view.tools))
    scores = relevance.scores(affirmed(facts.request), view.tools)
    if picked and picked not in writers and any(scores[name] > scores[picked] for name in writers):
        return (yield from _pick(facts, writers))
    return picked


def _pick(facts: Facts, names: list[str]) -> Judging[str | None]:
    prompt = facts.protocol.goal_prompt(facts.shown, names)
    text = (yield Ask(prompt, judges="goal")).text if prompt else ""
    tool = find_tool(text, {name: facts.view.tools[name] for name in names})
    return tool.name if tool else None


def reminder(facts: Facts) -> str:
    """It goes by the last lines that it read, and so misses an earlier write or a dead end."""
    calls = facts.view.calls
    if write := next((call for call in reversed(calls) if call.changes), None):
        result = one_line(write.observation, _LONGEST_RECALLED).rstrip(".")
        return "" if write is calls[-1] else _thought("recalled", tool=write.tool, result=result)
    if len(calls) < 2 or not found_nothing(calls[0]):
        return ""
    found = relevance.words(" ".join(c.observation for c in calls if not found_nothing(c)))
    for term in map(as_text, calls[0].args.values()):
        if frozenset() < relevance.words(term) <= relevance.words(facts.request) - found:
            return _thought("not_there", term=term)
    return ""


def _thought(key: str, **values: str) -> str:
    return str(prompts.load("checks")[key]["thought"]).format(**values)
