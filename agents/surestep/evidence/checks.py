"""A protocol's step with the checks round it."""

from dataclasses import replace

from surestep.evidence import (
    answer_checks,
    call_checks,
    intent,
    reminders,
    required_calls,
    streaming,
)
from surestep.evidence.effects import known_effect
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.parameters import carries_words
from surestep.protocols import relevance
from surestep.protocols.arguments import find_tool
from surestep.protocols.base import Ask
from surestep.protocols.steps import Answer, Calls, Decision, StepInput

# The score of two words that a message shares with one tool alone. One can be chance.
_PLAINLY_NAMED = 2


def ordered(inquiry: Inquiry) -> Checking[bool | None]:
    """Whether the user wants a change, unless nothing could be changed or it is unsure."""
    if not inquiry.thorough & {"asked", "claims", "persist"}:
        return None
    # The tools are judged first, while there is no long prompt in the server's cache to lose.
    if not (yield from inquiry.tools_that(write=True)):
        return None
    order = yield from intent.order(inquiry)
    if order != "no" and not inquiry.unfinished and (yield from inquiry.needs_no_tool()):
        return None if inquiry.follows_a_look_up else False
    return {"yes": True, "no": False}.get(order)


def goal(inquiry: Inquiry) -> Checking[str | None]:
    """The tool that an order is for. Left to choose among all, a small model drifts to another."""
    view = inquiry.view
    if not view.ordered or view.steps:
        return view.goal if view.ordered else None
    writers = yield from inquiry.tools_that(write=True)
    if not inquiry.protocol.goal_prompt(view, writers):
        return None
    if (last := inquiry.unfinished) and last.goal in writers:
        named = relevance.words(view.question) - relevance.words(f"{last.goal} {last.question}")
        if not any(relevance.words(name) & named for name in writers):
            return last.goal
    # "Convert 5 euros" is an order too, though its tool only reads.
    if (picked := (yield from _pick(inquiry, list(view.tools)))) is None:
        return None
    if picked in writers:
        if carries_words(view.tools[picked]):
            return picked
        scores = yield from inquiry.scores(view.tools)
        best = max(writers, key=scores.__getitem__)
        is_stray = not scores[picked] and scores[best] >= _PLAINLY_NAMED
        return best if is_stray else picked
    scores = yield from inquiry.scores(view.tools)
    if any(scores[name] > scores[picked] for name in writers):
        return (yield from _pick(inquiry, writers))
    return picked


def _pick(inquiry: Inquiry, names: list[str]) -> Checking[str | None]:
    prompt = inquiry.protocol.goal_prompt(inquiry.view, names)
    text = (yield Ask(prompt, judges="goal")).text if prompt else ""
    tool = find_tool(text, {name: inquiry.view.tools[name] for name in names})
    return tool.name if tool else None


def review(inquiry: Inquiry, decision: Decision) -> Checking[Decision]:
    """The decision, or what takes its place."""
    if retry := (yield from required_calls.review(inquiry, decision)):
        return retry
    if isinstance(decision, Calls) and not inquiry.view.closing:
        return (yield from call_checks.review(inquiry, decision))
    if isinstance(decision, Answer):
        return (yield from answer_checks.review(inquiry, decision))
    return decision


def checked_step(inquiry: Inquiry) -> Checking[tuple[Decision, StepInput]]:
    """The step's decision, and the view with what the message was taken to ask for."""
    view = replace(inquiry.view, ordered=(yield from ordered(_in_cache(inquiry, inquiry.view))))
    view = replace(view, goal=(yield from goal(replace(inquiry, view=view))))
    readers = {
        name: replace(tool, read_only=True)
        for name, tool in view.tools.items()
        if known_effect(tool, inquiry.judge) == "no"
    }
    only_reads = len(readers) == len(view.tools)
    reminder = yield from reminders.reminder(replace(inquiry, view=view))
    view = replace(view, only_reads=only_reads, reminder=reminder)
    inquiry = _in_cache(inquiry, view)
    # Reading something again gives nothing new. The checks still tell judged from declared.
    step = inquiry.protocol.step(replace(view, tools={**view.tools, **readers}))
    decision = yield from streaming.shown(inquiry, step)
    return (yield from review(inquiry, decision)), view


def _in_cache(inquiry: Inquiry, view: StepInput) -> Inquiry:
    after, fixed = inquiry.protocol.so_far(view) if view.model.one_cache else ((), ())
    return replace(
        inquiry, view=view, judge=replace(inquiry.judge, after=after, probes_after=fixed)
    )
