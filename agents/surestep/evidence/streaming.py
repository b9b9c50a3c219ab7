"""How much of an answer may be shown before the checks have seen all of it."""

from dataclasses import replace
from functools import partial
from typing import cast

from surestep.events import Checked
from surestep.evidence import answer_checks, claims
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import found_nothing, write_failed
from surestep.protocols.base import Dialogue
from surestep.protocols.steps import Answer, Decision

# In bytes. A shorter draft does not show its language, and a longer one is not tried again.
_SHORTEST, _LONGEST = 24, 400


def shown(inquiry: Inquiry, step: Dialogue) -> Checking[Decision]:
    """The step, with each draft held back or marked, since a client cannot unread one."""
    hidden = yield from _may_claim(inquiry)
    is_settled = partial(_would_pass, inquiry) if _can_settle(inquiry) else None
    try:
        ask = next(step)
        while True:
            ask = replace(ask, preview=None if hidden else ask.preview, is_settled=is_settled)
            ask = step.send((yield ask))
    except StopIteration as stop:
        return cast("Decision", stop.value)


def _may_claim(inquiry: Inquiry) -> Checking[bool]:
    """Whether an answer now could tell of a change that was not made."""
    if "claims" in inquiry.enabled and claims.write_was_stopped(inquiry.view):
        return True
    if "claims" not in inquiry.thorough or inquiry.view.ordered is False:
        return False
    attempts = yield from inquiry.attempted_writes()
    if attempts:
        return any(map(write_failed, attempts))
    return bool((yield from inquiry.tools_that(write=True)))


def _can_settle(inquiry: Inquiry) -> bool:
    """Not if a call may follow the words, or if a value further on may be found to be made up."""
    view = inquiry.view
    if not view.tools:
        return True
    if inquiry.protocol.name == "native" and not view.closing:
        return False
    doubtful = not view.calls or any(call.passages or found_nothing(call) for call in view.calls)
    return not (doubtful and "sources" in inquiry.thorough)


def _would_pass(inquiry: Inquiry, draft: str) -> bool:
    """Whether the checks let it through with no question to the model."""
    size = len(draft.encode())
    if size > _LONGEST or (
        size < _SHORTEST and "wording" in inquiry.enabled and inquiry.view.tools
    ):
        return False
    wishes = answer_checks.review(inquiry, Answer(text=draft))
    return all(isinstance(wish, Checked) and wish.passed for wish in wishes)
