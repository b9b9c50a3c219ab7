"""Stopping a small model that has what was asked for, and goes on to look at other things."""

import re

from surestep.evidence import omissions
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.outcomes import found_nothing, write_failed
from surestep.protocols import prompts
from surestep.protocols.relevance import spellings, vocabulary, words
from surestep.protocols.steps import Retry
from surestep.text.formatting import as_text
from surestep.types import Request


def review(inquiry: Inquiry, request: Request, thought: str) -> Checking[Retry | None]:
    """For a call that only reads. Its result would get into the answer, or lead to a write."""
    view = inquiry.view
    if not (view.model.small and view.calls and thought) or view.told or view.must_call:
        return None
    if view.instructions or inquiry.sent_back("enough") or omissions.unused(view):
        return None
    english = ""
    if view.ordered:
        writes = yield from inquiry.attempted_writes()
        done = any(call.tool == view.goal for call in writes) and not any(map(write_failed, writes))
        if not done or is_question(view.question):
            return None
        english = yield from inquiry.in_english()
        if re.search(
            prompts.load("language")["wants_to_know"], f"{view.question} {english}".lower()
        ):
            return None
    elif request.args or found_nothing(view.calls[-1]) or _is_on_purpose(request, thought):
        return None
    results = words(" ".join(call.observation for call in view.calls))
    left = inquiry.unspent(view.calls, also=english)
    about = vocabulary(view.all_tools[request.tool]) | words(as_text(request.args))
    if left & (about | (words(thought) - results)):
        return None
    return (
        yield from inquiry.send_back("asked", "enough", str(request), choices=[], tool=request.tool)
    )


def _is_on_purpose(request: Request, thought: str) -> bool:
    """Otherwise the thought is the answer already."""
    wishes = prompts.load("language")["wishes"].split()
    wants = any(word.lower() in wishes for word in spellings(thought))
    return wants or bool(words(request.tool) & words(thought))
