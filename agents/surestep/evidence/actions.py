"""Whether a write is the action that was ordered, and not another."""

from surestep.evidence import omissions
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import write_failed
from surestep.protocols import relevance
from surestep.protocols.language import jobs
from surestep.text.formatting import as_text, leaves, occurs
from surestep.types import Call, Request

# How far the judgement of an action is leant if the user's words point at its tool.
_NAMED_WEIGHT = 0.25


def is_meant(inquiry: Inquiry, request: Request, beside: list[Request]) -> Checking[bool]:
    """The message orders something. This is false only if it is clearly something else."""
    view = inquiry.view
    if "asked" not in inquiry.thorough:
        return True
    writers = {name: view.all_tools[name] for name in (yield from inquiry.tools_that(write=True))}
    earlier = {call.tool for call in (*view.calls, *beside) if call.tool in writers}
    scores = yield from inquiry.scores(writers)
    best = scores.get(request.tool, 0) >= max(scores.values(), default=0) > 0
    follows_up = any(c.tool == request.tool for past in view.history[-1:] for c in past.calls)
    likely = request.tool == view.goal or (not earlier - {request.tool} and (best or follows_up))
    verdict = yield from inquiry.means(request.tool, prior=_NAMED_WEIGHT * likely)
    if verdict is None and not likely and (view.goal or earlier - {request.tool}):
        attempts = yield from inquiry.attempted_writes()
        if attempts and request.tool not in earlier:
            # A small model goes on to another write, above all as a way round one that failed.
            left = inquiry.unspent(attempts, also=(yield from inquiry.in_english()))
            left -= _about_the_failed(inquiry.request, attempts)
            if not relevance.vocabulary(view.all_tools[request.tool]) & left:
                return False
        if not attempts and scores.get(request.tool, 0) < scores.get(view.goal or "", 0):
            return (yield from _is_named_apart(inquiry, request.tool, view.goal or ""))
        return scores.get(request.tool, 0) > 0
    return verdict != "no"


def _is_named_apart(inquiry: Inquiry, name: str, goal: str) -> Checking[bool]:
    """Whether the message has a word of this tool's that is not the goal's too."""
    own, shared = (relevance.vocabulary(inquiry.view.all_tools[each]) for each in (name, goal))
    return bool((own - shared) & relevance.words((yield from inquiry.wanted())))


def _about_the_failed(message: str, attempts: list[Call]) -> frozenset[str]:
    """The words of those parts of the message that a failed write took its values from."""
    taken = [as_text(leaf).lower() for c in attempts if write_failed(c) for leaf in leaves(c.args)]
    parts = jobs(message.lower())
    return relevance.words(" ".join(next((p for p in parts if occurs(t, p)), "") for t in taken))


def may_do_too_much(inquiry: Inquiry, request: Request) -> Checking[bool]:
    """Nothing but a weak model's pick points at this tool, and it ignores the user's number."""
    view = inquiry.view
    if "asked" not in inquiry.thorough or not omissions.has_no_place_for_a_count(view, request):
        return False
    if (yield from inquiry.judge.can("means")):
        return False
    return not (yield from inquiry.scores(view.tools)).get(request.tool)
