"""A protocol's step with the checks round it."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from surestep.checks import asked, claims, routing, sources
from surestep.checks.effects import effect_of
from surestep.checks.facts import Facts
from surestep.checks.review import Checking, Reviewed, review
from surestep.events import Checked
from surestep.protocols.base import Dialogue
from surestep.protocols.steps import Answer, Decision
from surestep.sources.outcomes import found_nothing

# In bytes. A shorter draft does not show its language, and a longer one is not tried again.
_SHORTEST, _LONGEST = 24, 400


def checked_step(facts: Facts) -> Checking[tuple[Reviewed, bool | None]]:
    """The step's decision, and whether the message was taken to ask for a change."""
    facts = _with(facts)
    if facts.profile.calibrated and {"asked", "claims", "persist"} & facts.checks.keys():
        # The tools are judged first, while there is no long prompt in the server's cache to lose.
        for tool in facts.view.tools.values():
            yield from effect_of(tool, facts.judge)
        if facts.view.ordered is None:
            facts = _with(facts, ordered=(yield from _ordered(facts)))
    tools, readers = facts.view.tools, facts.tools_that(write=False)
    facts = _with(facts, only_reads=len(readers) == len(tools))
    # Reading something again gives nothing new. The checks still tell judged from declared.
    known = {n: replace(tools[n], read_only=True) for n in readers if not tools[n].delegates}
    shown = replace(facts.shown, tools={**tools, **known})
    step = facts.protocol.step(replace(shown, closing=shown.closing or routing.is_answered(facts)))
    decision = (yield from routing.opening(facts)) or (yield from _streamed(facts, step))
    return (yield from review(facts, decision)), facts.view.ordered


def calibration(facts: Facts) -> Checking[None]:
    """Every probe that a later step could need."""
    if facts.guided and facts.checks and facts.profile.calibrated and facts.view.model.token_probs:
        only_reads = not facts.tools_that(write=True)
        yield from _with(facts, only_reads=only_reads).judge.calibrate(facts.guided)


def _ordered(facts: Facts) -> Checking[bool | None]:
    """Whether the user wants a change, unless nothing could be changed or it is unsure."""
    if not facts.tools_that(write=True):
        return None
    order = yield from asked.is_an_order(facts)
    if order != "no" and not facts.follows_an_order and (yield from sources.needs_no_tool(facts)):
        return None if facts.view.history else False
    return {"yes": True, "no": False}.get(order)


def _with(facts: Facts, **found: Any) -> Facts:
    shown = replace(facts.shown, **found)
    after, fixed = (
        facts.guided.so_far(shown) if facts.guided and shown.model.one_cache else ((), ())
    )
    judge = replace(facts.judge, after=after, probes_after=fixed)
    return replace(facts, view=replace(facts.view, **found), shown=shown, judge=judge)


def _streamed(facts: Facts, step: Dialogue) -> Checking[Decision]:
    """The step, with each draft held back or marked, since a client cannot unread one."""
    hidden = claims.may_be_false(facts) and (facts.view.ordered is not False or bool(facts.faults))
    is_settled = partial(_would_pass, facts) if _can_settle(facts) else None
    try:
        ask = next(step)
        while True:
            ask = replace(ask, preview=None if hidden else ask.preview, is_settled=is_settled)
            ask = step.send((yield ask))
    except StopIteration as stop:
        return cast("Decision", stop.value)


def _can_settle(facts: Facts) -> bool:
    """Not if a call may follow the words, or if a value further on may be found to be made up."""
    view = facts.view
    if not view.tools:
        return True
    if facts.protocol.native_calls and not view.closing:
        return False
    doubtful = not view.calls or any(call.passages or found_nothing(call) for call in view.calls)
    return not (doubtful and facts.checks.get("sources"))


def _would_pass(facts: Facts, draft: str) -> bool:
    """Whether the checks let it through with no question to the model."""
    size = len(draft.encode())
    if size > _LONGEST or (size < _SHORTEST and "wording" in facts.checks and facts.view.tools):
        return False
    wishes = review(facts, Answer(text=draft))
    return not facts.view.has_to_call and all(isinstance(w, Checked) and w.passed for w in wishes)
