"""Letting a call run only if the user asked for it, with values that somebody gave."""

from surestep.core.events import Checked
from surestep.core.reply import Request
from surestep.core.text import as_text, occurs, one_line, to_json
from surestep.evidence import grounding
from surestep.evidence.grounding import Gap
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import found_nothing, write_failed
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.reasoning import relevance
from surestep.reasoning.language import users_language
from surestep.reasoning.schema import Schema
from surestep.reasoning.steps import Answer, Calls, Decision, Retry, View

Objection = Retry | Answer

# How far the judgement of an action is leant if the user's words point at its tool.
_NAMED_WEIGHT = 0.25
# Most figures that the user gave are found by matching, so one that is not is suspect.
_FIGURE_WEIGHT = 0.2


def review(inquiry: Inquiry, calls: Calls) -> Checking[Decision]:
    """If one call of a step is stopped, none of them runs."""
    passed: list[Request] = []
    for request in calls.requests:
        outcome = yield from _review(inquiry, request, passed)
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
    if not on & {"asked", "values"}:
        return request
    tool = view.all_tools[request.tool]
    gaps = grounding.gaps(request, tool, view) if "values" in on and not tool.delegates else []
    invented = [gap for gap in gaps if gap.is_id and gap.fault == "made_up"]
    first = not (view.steps or beside or view.ordered)
    if first and (yield from inquiry.needs_no_tool()):
        return (yield from inquiry.send_back("sources", "needless", str(request), choices=[]))
    if "values" in inquiry.thorough and (said := _left_out(inquiry, request, beside)):
        return (
            yield from inquiry.send_back(
                "values", "left_out", str(request), choices=[request.tool], words=said
            )
        )
    if not (yield from inquiry.writes(request.tool, suspect=bool(invented))):
        if "values" not in inquiry.thorough:
            return request
        needed = [gap for gap in gaps if gap.parameter in tool.required]
        if gap := next((gap for gap in needed if gap in invented), None):
            return (yield from _find(inquiry, request, gap))
        if needed and not (view.steps or beside) and (code := _unused_code(view, request)):
            return (yield from inquiry.send_back("values", "unused", str(request), words=code))
        return request
    if (inquiry.to_confirm or "").startswith(str(request)):
        if ((yield from inquiry.agrees()) or (yield from inquiry.own_order())) != "yes":
            return (yield from _decline(inquiry, request, "not_asked"))
        yield Checked(check="asked", passed=True, reason=f"the user confirmed {request.tool}")
        return request

    sure = True
    if "asked" in on:
        # A yes to one call is no yes to another.
        order = "unsure" if (yield from inquiry.agrees()) == "yes" else (yield from inquiry.order())
        in_doubt = (yield from inquiry.effect(request.tool)) == "unsure"
        if order == "no" and (gaps or not in_doubt):
            return (yield from _decline(inquiry, request, "not_asked"))
        if order != "no" and not (yield from _is_meant(inquiry, request, beside)):
            return (yield from _decline(inquiry, request, "other_action"))
        sure = order == "yes"
    if "values" in on:
        grounded = yield from _grounded(inquiry, request, gaps)
        if not isinstance(grounded, Request):
            return grounded
        request = grounded
    if not sure:
        return (yield from _confirm(inquiry, request, "asked"))
    if "asked" in on:
        yield Checked(check="asked", passed=True, reason=f"the message asks for {request.tool}")
    return request


def _left_out(inquiry: Inquiry, request: Request, beside: list[Request]) -> str | None:
    """The words round the one number that no call has taken, if this call has a place for it."""
    view, message = inquiry.view, inquiry.view.question
    fields = view.all_tools[request.tool].properties
    free = (field for name, field in fields.items() if name not in request.args)
    if inquiry.sent_back("left_out") or not any(map(_takes_a_number, free)):
        return None
    taken = [Source(to_json(call.args), "tool") for call in (*view.calls, *beside, request)]
    numbers = (value for value in values_in(message) if value.kind == "number")
    spare = [value for value in numbers if not source_of(value, message, taken)]
    if len(spare) != 1:
        return None
    return " ".join(message[spare[0].start :][:30].split()[:2]).rstrip(".?!,")


def _unused_code(view: View, request: Request) -> str | None:
    codes = (v for v in values_in(view.question) if v.kind == "identifier")
    given = [view.question[code.start : code.end] for code in codes]
    taken = to_json(request.args).lower()
    return given[0] if given and not any(code.lower() in taken for code in given) else None


def _takes_a_number(field: Schema) -> bool:
    return any(form.get("type") in ("integer", "number") for form in field.get("anyOf", [field]))


def _confirm(inquiry: Inquiry, request: Request, check: str) -> Checking[Answer]:
    reason = f"it is unsure whether the user wants {one_line(str(request))}, so they are asked"
    return (yield from inquiry.end(check, reason, "confirm", call=request))


def _is_meant(inquiry: Inquiry, request: Request, beside: list[Request]) -> Checking[bool]:
    """The message orders something. This is false only if it is clearly something else."""
    view = inquiry.view
    if "asked" not in inquiry.thorough:
        return True
    writers = {name: view.all_tools[name] for name in (yield from inquiry.tools_that(write=True))}
    earlier = {call.tool for call in (*view.calls, *beside) if call.tool in writers}
    scores = relevance.scores(inquiry.request, writers)
    best = scores.get(request.tool, 0) >= max(scores.values(), default=0) > 0
    follows_up = any(c.tool == request.tool for past in view.history[-1:] for c in past.calls)
    likely = request.tool == view.goal or (not earlier - {request.tool} and (best or follows_up))
    verdict = yield from inquiry.means(request.tool, prior=_NAMED_WEIGHT * likely)
    if verdict is None and not likely and (view.goal or earlier - {request.tool}):
        return scores.get(request.tool, 0) > 0
    return verdict != "no"


def _decline(inquiry: Inquiry, request: Request, fault: str) -> Checking[Objection]:
    if inquiry.sent_back(fault) > 1:
        return (yield from _confirm(inquiry, request, "asked"))
    choices: list[str] | None = []
    if fault == "not_asked" and all(map(found_nothing, inquiry.view.calls)):
        choices = yield from inquiry.untried()
    elif fault == "other_action" and not (yield from inquiry.attempted_writes()):
        if inquiry.sent_back(fault):
            return (yield from _confirm(inquiry, request, "asked"))
        goal = inquiry.view.goal
        choices = [goal] if goal and goal != request.tool and not inquiry.view.calls else None
    return (
        yield from inquiry.send_back(
            "asked", fault, str(request), choices=choices, tool=request.tool
        )
    )


def _grounded(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[Request | Objection]:
    """The call without the optional values that were made up, unless it needs one."""
    tool = inquiry.view.all_tools[request.tool]
    if swapped := _swapped(inquiry, request):
        return (yield from _refuse_swap(inquiry, request, swapped))
    dropped = []
    for gap in sorted(gaps, key=lambda gap: not gap.is_id):
        if (yield from _is_given(inquiry, request, gap)):
            continue
        if gap.fault == "unnamed" and not (yield from inquiry.judge.can("picks")):
            return (yield from _confirm(inquiry, request, "values"))
        if gap.fault == "other_record":
            return (yield from _look_again(inquiry, request, gap))
        args = {name: value for name, value in request.args.items() if name != gap.parameter}
        # Without its id a write could reach every record, and without a value it does nothing.
        useful = any(not grounding.is_id(name, value) for name, value in args.items())
        has_default = tool.properties.get(gap.parameter, {}).get("default") is not None
        if gap.is_id or gap.parameter in tool.required or not (useful or has_default):
            return (yield from _find(inquiry, request, gap))
        dropped.append(gap.parameter)
        request = request.model_copy(update={"args": args})
    reason = f"the values of {request.tool} are in the conversation"
    if dropped:
        reason = f"nobody gave {', '.join(dropped)}, so {request.tool} runs without"
    yield Checked(check="values", passed=not dropped, reason=reason)
    return request


def _is_given(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    if gap.fault == "made_up":
        return False
    text = as_text(request.args[gap.parameter])
    is_figure = 2 * sum(value.end - value.start for value in values_in(text)) > len(text)
    if "values" not in inquiry.thorough and (gap.is_id or not is_figure):
        return True  # A strong model may word a text or pick a record.
    if gap.fault == "other_record" or (gap.fault == "unnamed" and inquiry.sent_back("not_done")):
        return False
    if gap.fault == "name_for_id":  # Some ids are names, and the tool will refuse a wrong one.
        return not (yield from _lookups(inquiry, request, gap.parameter))
    if gap.record:
        verdict = yield from inquiry.judge.verdict(
            "picks", f"{inquiry.request}\nRecord: {gap.record}"
        )
        return verdict == "yes" or (gap.fault == "only_one" and verdict != "no")
    asked = f"{inquiry.request}\nValue: {gap.parameter}"
    verdict = yield from inquiry.judge.verdict("gives", asked, prior=-_FIGURE_WEIGHT * is_figure)
    if verdict is None:  # Choosing among a few is safer than writing freely.
        schema = inquiry.view.all_tools[request.tool].properties.get(gap.parameter, {})
        chosen = (name for name, value in request.args.items() if not grounding.is_id(name, value))
        needed = gap.parameter in inquiry.view.all_tools[request.tool].required
        # Only a translation explains an option that the user's words do not hold.
        translated = (users_language(inquiry.view).code == "en") != text.isascii()
        return "enum" in schema and translated and (needed or next(chosen, None) == gap.parameter)
    return verdict == "yes"


def _lookups(inquiry: Inquiry, request: Request, parameter: str) -> Checking[list[str]]:
    """The tools that might give an id, unless they have been suggested already."""
    view, found = inquiry.view, {}
    fruitless = bool(view.calls) and all(map(found_nothing, view.calls))
    if inquiry.sent_back("look_up") > fruitless:
        return []
    tried = {call.tool for call in view.calls} | {request.tool}
    for name in (yield from inquiry.tools_that(write=False)):
        if name not in tried and not grounding.needs_id(view.tools[name]):
            found[name] = view.tools[name]
    field = view.all_tools[request.tool].properties.get(parameter, {})
    scores = relevance.scores(f"{parameter} {field.get('description', '')}", found)
    return [name for name in found if scores[name] or not any(scores.values())]


def _find(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[Objection]:
    """Have a missing value looked up, or else asked for."""
    value = one_line(to_json(request.args[gap.parameter]), 80)
    words = {"tool": request.tool, "parameter": gap.parameter, "value": value}
    if gap.is_id and (choices := (yield from _lookups(inquiry, request, gap.parameter))):
        return (
            yield from inquiry.send_back(
                "values", "look_up", str(request), choices=choices, **words
            )
        )
    calls = inquiry.view.calls
    if gap.is_id and calls and all(map(found_nothing, calls)) and not inquiry.sent_back("absent"):
        return (
            yield from inquiry.send_back(
                "values", "absent", str(request), choices=[], start="failed", **words
            )
        )
    if inquiry.sent_back("missing"):
        reason = f"{gap.parameter} is still missing"
        return (yield from inquiry.end("values", reason, "ask", parameter=gap.parameter))
    retry = yield from inquiry.send_back(
        "values", "missing", str(request), choices=[], start="ask", **words
    )
    return retry.model_copy(update={"parameter": gap.parameter})


def _look_again(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[Objection]:
    if inquiry.sent_back("other_record"):
        return (yield from _confirm(inquiry, request, "values"))
    return (
        yield from inquiry.send_back(
            "values",
            "other_record",
            str(request),
            choices=[request.tool],
            parameter=gap.parameter,
            value=to_json(request.args[gap.parameter]),
            better=gap.record,
        )
    )


def _swapped(inquiry: Inquiry, request: Request) -> str | None:
    """The parameter in which a second try at a failed write gives up what the user said."""
    said = Source(inquiry.request.lower(), "user")
    for call in inquiry.view.calls:
        if call.tool != request.tool or not write_failed(call):
            continue
        for name, before in call.args.items():
            old, new = as_text(before).lower(), as_text(request.args.get(name, before)).lower()
            schema = inquiry.view.all_tools[request.tool].properties.get(name, {})
            if "enum" in schema and occurs(old, said.text) and not occurs(new, said.text):
                return name
            now = request.args.get(name, before)
            amounts = type(before) in (int, float) and type(now) in (int, float)
            given_up = amounts and said.has_number(before) and not said.has_number(now)
            if given_up and not grounding.is_id(name, now):
                return name
    return None


def _refuse_swap(inquiry: Inquiry, request: Request, parameter: str) -> Checking[Objection]:
    if inquiry.sent_back("swapped"):
        return (yield from _confirm(inquiry, request, "values"))
    return (
        yield from inquiry.send_back(
            "values",
            "swapped",
            str(request),
            choices=[],
            start="failed",
            tool=request.tool,
            parameter=parameter,
            value=to_json(request.args[parameter]),
        )
    )
