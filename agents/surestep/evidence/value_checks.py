"""Letting a write have only values that somebody gave, and getting those that are missing."""

from surestep.events import Checked
from surestep.evidence import moments, picks, ranks, rewording, second_tries, spelling
from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry, Objection
from surestep.evidence.lookups import lookups, named_after, other_kind, searches, unfound
from surestep.evidence.outcomes import found_nothing
from surestep.evidence.parameters import is_id
from surestep.protocols.tool_schema import with_nulls
from surestep.text.formatting import one_line, to_json
from surestep.types import Request


def grounded(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[Request | Objection]:
    """The call without the optional values that were made up, unless it needs one."""
    tool = inquiry.view.all_tools[request.tool]
    if swapped := second_tries.swapped(inquiry, request):
        return (yield from second_tries.refuse(inquiry, request, swapped))
    if "values" in inquiry.thorough:
        if retry := (yield from other_kind(inquiry, request)):
            return retry
        unnamed = next((gap for gap in gaps if gap.fault == "unnamed"), None)
        if unnamed and (yield from searches(inquiry, request)):
            return (yield from find(inquiry, request, unnamed))
        gaps = yield from picks.by_rank(inquiry, request, gaps)
    dropped, unsure = [], False
    if inquiry.sent_back("asks_early"):
        gaps = [*gaps, *rewording.fillers(request, gaps)]
    for gap in sorted(gaps, key=lambda gap: not gap.is_id):
        if gap.fault == "in_doubt":
            unsure |= "values" in inquiry.thorough
            continue
        if (yield from rewording.is_given(inquiry, request, gap)):
            unsure |= yield from rewording.may_be_reversed(inquiry, request, gap)
            continue
        if gap.fault == "unnamed" and not (yield from inquiry.judge.can("picks")):
            unsure = True
            continue
        if gap.fault == "other_record":
            return (yield from _look_again(inquiry, request, gap))
        args = {name: value for name, value in request.args.items() if name != gap.parameter}
        # Without its id a write could reach every record, and without a value it does nothing.
        useful = any(not is_id(name, value) for name, value in args.items())
        has_default = tool.properties.get(gap.parameter, {}).get("default") is not None
        if gap.is_id or gap.parameter in tool.required or not (useful or has_default):
            if not (yield from rewording.may_be_translated(inquiry, request, gap)):
                return (yield from find(inquiry, request, gap))
            unsure = True
            continue
        dropped.append(gap.parameter)
        request = request.model_copy(update={"args": with_nulls(args, tool.parameters)})
    if unsure or (dropped and inquiry.sent_back("asks_early")):
        return (yield from inquiry.confirm(request, "values"))
    reason = f"the values of {request.tool} are in the conversation"
    if dropped:
        reason = f"nobody gave {', '.join(dropped)}, so {request.tool} runs without"
    yield Checked(check="values", passed=not dropped, reason=reason)
    return request


def find(
    inquiry: Inquiry, request: Request, gap: Gap, suppliers: list[str] | None = None
) -> Checking[Objection]:
    """Have a missing value looked up, by `suppliers` if those are known, or else asked for."""
    value = one_line(to_json(request.args[gap.parameter]), 80)
    words = {"tool": request.tool, "parameter": gap.parameter, "value": value}
    calls = inquiry.view.calls
    missed = gap.is_id and calls and found_nothing(calls[-1])
    if missed and (retry := (yield from spelling.shorten(inquiry, calls[-1]))):
        return retry
    if gap.is_id and not suppliers:
        suppliers = yield from lookups(inquiry, request, gap.parameter)
    elif not suppliers and ranks.is_plain(inquiry.request):  # "The biggest room" is in a list.
        suppliers = named_after(
            gap.parameter, (yield from lookups(inquiry, request, gap.parameter))
        )
    if suppliers:
        return (
            yield from inquiry.send_back(
                "values", "look_up", str(request), choices=suppliers, **words
            )
        )
    if gap.is_id and (choices := (yield from searches(inquiry, request))):
        name = yield from unfound(inquiry, request)
        return (
            yield from inquiry.send_back(
                "values", "search", str(request), choices=choices, name=name, **words
            )
        )
    if gap.is_id and calls and all(map(found_nothing, calls)) and not inquiry.sent_back("absent"):
        return (
            yield from inquiry.send_back(
                "values", "absent", str(request), choices=[], start="failed", **words
            )
        )
    said = moments.meant(inquiry.view, request, gap.parameter)
    if said and not inquiry.sent_back("misread"):
        return (
            yield from inquiry.send_back(
                "values",
                "misread",
                str(request),
                choices=[request.tool],
                said_instead=said,
                **words,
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
        return (yield from inquiry.confirm(request, "values"))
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
