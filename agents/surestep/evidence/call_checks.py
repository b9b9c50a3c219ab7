"""Letting a call run only if the user asked for it, with values that somebody gave."""

from surestep.events import Checked
from surestep.evidence import (
    actions,
    dead_ends,
    filters,
    grounding,
    guesses,
    intent,
    names,
    omissions,
    reminders,
    spelling,
    teaching,
    tool_choice,
    value_checks,
    wandering,
)
from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry, Objection, is_question
from surestep.evidence.outcomes import found_nothing
from surestep.protocols import relevance
from surestep.protocols.steps import Calls, Decision, Retry
from surestep.text.formatting import as_text, occurs, to_json
from surestep.types import Request


def review(inquiry: Inquiry, calls: Calls) -> Checking[Decision]:
    """If one call of a step is stopped, none of them runs."""
    passed: list[Request] = []
    for request in calls.requests:
        outcome: Request | Objection = request
        alone = len(calls.requests) == 1 and "asked" in inquiry.thorough
        alone = alone and not teaching.was_taught(inquiry.view, request.tool)
        if "values" in inquiry.thorough and not (yield from inquiry.call_writes(request)):
            mended = yield from filters.with_the_right_codes(inquiry, request)
            outcome = yield from filters.without_padding(inquiry, mended, calls.thought)
        if alone and isinstance(outcome, Request) and not (yield from inquiry.call_writes(request)):
            enough = yield from wandering.review(inquiry, outcome, calls.thought)
            outcome = enough or (yield from tool_choice.review(inquiry, outcome, calls.thought))
        if isinstance(outcome, Request):
            outcome = yield from _review(inquiry, outcome, passed)
        if isinstance(outcome, Request):
            passed.append(outcome)
        elif passed and inquiry.view.model.small:
            break  # It would not think of the good calls again.
        else:
            return outcome
    if tuple(passed) == calls.requests:
        return calls
    return Calls(requests=tuple(passed), thought=calls.thought)


def _review(
    inquiry: Inquiry, request: Request, beside: list[Request]
) -> Checking[Request | Objection]:
    view, on = inquiry.view, inquiry.enabled
    if objection := (yield from teaching.copied(inquiry, request)):
        return objection
    if not on & {"asked", "values"}:
        return request
    gaps = yield from _gaps(inquiry, request)
    first = not (view.steps or beside or view.ordered or teaching.was_taught(view, request.tool))
    picks = inquiry.follows_a_look_up and view.ordered is None
    if first and not picks and (yield from inquiry.needs_no_tool()):
        return (yield from inquiry.send_back("sources", "needless", str(request), choices=[]))
    said = yield from omissions.left_out(inquiry, request, beside)
    writes = yield from inquiry.call_writes(request, suspect=any(g.is_made_up_id for g in gaps))
    was_told = inquiry.just_sent_back("left_out") if writes else inquiry.sent_back("left_out")
    if said and not was_told:
        return (
            yield from inquiry.send_back(
                "values", "left_out", str(request), choices=[request.tool], words=said
            )
        )
    if retry := (yield from spelling.before_the_call(inquiry, request)):
        return retry
    if not writes:
        if retry := (yield from filters.forgotten(inquiry, request, beside)):
            return retry
        if not beside and (retry := (yield from dead_ends.review(inquiry, request))):
            return retry
        return (yield from guesses.review(inquiry, request, gaps, beside))
    if inquiry.asked_about(request):
        if ((yield from inquiry.agrees()) or (yield from intent.own_order(inquiry))) != "yes":
            return (yield from _decline(inquiry, request, "not_asked"))
        yield Checked(check="asked", passed=True, reason=f"the user confirmed {request.tool}")
        return request

    sure = True
    if "asked" in on:
        # A yes to one call is no yes to another.
        agreed = (yield from inquiry.agrees()) == "yes"
        order = "unsure" if agreed else (yield from intent.order(inquiry))
        if order == "no" and _corrects(inquiry, request):
            order = "unsure"
        in_doubt = (yield from inquiry.effect(request.tool)) == "unsure"
        if order == "no" and (gaps or not in_doubt):
            return (yield from _decline(inquiry, request, "not_asked"))
        if order != "no" and not (yield from actions.is_meant(inquiry, request, beside)):
            return (yield from _decline(inquiry, request, "other_action"))
        sure = order == "yes" and not (yield from actions.may_do_too_much(inquiry, request))
    if "values" in on:
        grounded = yield from value_checks.grounded(inquiry, request, gaps)
        if not isinstance(grounded, Request):
            return grounded
        request = grounded
    # A weak model that was told what it left out, and still does, has not weighed it.
    if not sure or (said and not (yield from inquiry.judge.can("gives"))):
        return (yield from inquiry.confirm(request, "asked"))
    if "asked" in on:
        yield Checked(check="asked", passed=True, reason=f"the message asks for {request.tool}")
    return request


def _corrects(inquiry: Inquiry, request: Request) -> bool:
    """Whether the user was shown this call with other values, and gave just the new ones."""
    shown, reply = inquiry.to_confirm or "", inquiry.view.question
    new = [v for name, v in request.args.items() if f"{name}={to_json(v)}" not in shown]
    if not (new and shown.startswith(f"{request.tool}(")) or is_question(reply):
        return False
    rest = relevance.words(reply) - relevance.words(as_text(new))
    return len(rest) < 2 and all(occurs(as_text(value), reply) for value in new)


def _gaps(inquiry: Inquiry, request: Request) -> Checking[list[Gap]]:
    tool = inquiry.view.all_tools[request.tool]
    if "values" not in inquiry.enabled or tool.delegates:
        return []
    found = grounding.gaps(request, tool, inquiry.view)
    if inquiry.asked_about(request):
        return found
    if mistaken := (yield from names.mistaken(inquiry, request, found)):
        return [mistaken, *(gap for gap in found if gap.parameter != mistaken.parameter)]
    return found


def _decline(inquiry: Inquiry, request: Request, fault: str) -> Checking[Objection]:
    # A model that tries one write after another is not insisting on any of them.
    stopped = (step.said for step in inquiry.view.steps if isinstance(step, Retry))
    again = any(said.startswith(f"{request.tool}(") for said in stopped)
    if inquiry.sent_back(fault) > 1 and (again or fault != "not_asked"):
        return (yield from inquiry.confirm(request, "asked"))
    choices: list[str] | None = []
    if fault == "not_asked" and all(map(found_nothing, inquiry.view.calls)):
        choices = yield from inquiry.untried()
    elif fault == "other_action" and not (yield from inquiry.attempted_writes()):
        if inquiry.sent_back(fault):
            return (yield from inquiry.confirm(request, "asked"))
        goal = inquiry.view.goal
        tried = {request.tool, *(call.tool for call in inquiry.view.calls)}
        choices = [goal] if goal and goal not in tried else None
    retry = yield from inquiry.send_back(
        "asked", fault, str(request), choices=choices, tool=request.tool
    )
    if fault != "not_asked":
        return retry
    described = yield from reminders.description(inquiry, request.tool)
    return retry.model_copy(update={"described": described})
