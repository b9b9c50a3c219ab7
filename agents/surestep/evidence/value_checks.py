"""Letting a write have only values that somebody gave, and getting those that are missing."""

from surestep.events import Checked
from surestep.evidence import grounding, second_tries, spelling
from surestep.evidence.grounding import Gap
from surestep.evidence.inquiry import Checking, Inquiry, Objection
from surestep.evidence.lookups import lookups, named_after, searches, unfound
from surestep.evidence.outcomes import found_nothing
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.protocols import relevance
from surestep.protocols.language import users_language
from surestep.protocols.tool_schema import with_nulls
from surestep.text.formatting import as_text, occurs, one_line, to_json
from surestep.types import Request

# Most figures that the user gave are found by matching, so one that is not is suspect.
_FIGURE_WEIGHT = 0.2
_WORDS_IN_A_NAME = 2


def grounded(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[Request | Objection]:
    """The call without the optional values that were made up, unless it needs one."""
    tool = inquiry.view.all_tools[request.tool]
    if swapped := second_tries.swapped(inquiry, request):
        return (yield from second_tries.refuse(inquiry, request, swapped))
    dropped, unsure = [], False
    if inquiry.sent_back("asks_early"):
        gaps = [*gaps, *_fillers(request, gaps)]
    for gap in sorted(gaps, key=lambda gap: not gap.is_id):
        if (yield from _is_given(inquiry, request, gap)):
            unsure |= yield from _may_be_reversed(inquiry, request, gap)
            continue
        if gap.fault == "unnamed" and not (yield from inquiry.judge.can("picks")):
            if (yield from searches(inquiry, request)):
                return (yield from find(inquiry, request, gap))
            unsure = True
            continue
        if gap.fault == "other_record":
            return (yield from _look_again(inquiry, request, gap))
        args = {name: value for name, value in request.args.items() if name != gap.parameter}
        # Without its id a write could reach every record, and without a value it does nothing.
        useful = any(not grounding.is_id(name, value) for name, value in args.items())
        has_default = tool.properties.get(gap.parameter, {}).get("default") is not None
        if gap.is_id or gap.parameter in tool.required or not (useful or has_default):
            if not (yield from _may_be_translated(inquiry, request, gap)):
                return (yield from find(inquiry, request, gap))
            unsure = True
            continue
        dropped.append(gap.parameter)
        request = request.model_copy(update={"args": with_nulls(args, tool.parameters)})
    if unsure:
        return (yield from inquiry.confirm(request, "values"))
    reason = f"the values of {request.tool} are in the conversation"
    if dropped:
        reason = f"nobody gave {', '.join(dropped)}, so {request.tool} runs without"
    yield Checked(check="values", passed=not dropped, reason=reason)
    return request


def _may_be_translated(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    """Whether it is an option in another language than the user's, and nobody can tell.

    If they were asked for it, their reply would be no easier to match.
    """
    field = inquiry.view.all_tools[request.tool].properties.get(gap.parameter, {})
    in_english = as_text(request.args[gap.parameter]).isascii()
    if "enum" not in field or (users_language(inquiry.view).code == "en") == in_english:
        return False
    return not (yield from inquiry.judge.can("gives"))


def _may_be_reversed(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    """Whether a weak model has translated two options of one list, such as from and to."""
    fields = inquiry.view.all_tools[request.tool].properties
    options = fields.get(gap.parameter, {}).get("enum")
    alike = [name for name in request.args if fields.get(name, {}).get("enum") == options]
    if not options or len(alike) < 2 or "values" not in inquiry.thorough:
        return False
    return not (yield from inquiry.judge.can("gives"))


def _fillers(request: Request, gaps: list[Gap]) -> list[Gap]:
    """Texts that only repeat another argument, which is what a model that wanted to ask puts in."""
    found, doubted = [], {gap.parameter for gap in gaps}
    for name, value in request.args.items():
        if isinstance(value, str) and not (name in doubted or grounding.is_id(name, value)):
            others = {key: as_text(other) for key, other in request.args.items() if key != name}
            ids = (text for key, text in others.items() if grounding.is_id(key, text))
            if value in others.values() or any(occurs(text, value) for text in ids):
                found.append(Gap(name, "reworded"))
    return found


def _is_given(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    if gap.fault == "made_up":
        return False
    text = as_text(request.args[gap.parameter])
    is_figure = _is_figure(text)
    if not (gap.is_id or is_figure) and "values" in inquiry.thorough:
        own = relevance.words(text) - relevance.words(f"{request.tool} {gap.parameter}")
        if own and own <= relevance.words((yield from inquiry.in_english())):
            return True
    field = inquiry.view.all_tools[request.tool].properties.get(gap.parameter, {})
    if inquiry.sent_back("asks_early") and not (gap.is_id or "enum" in field):
        return False
    if "values" not in inquiry.thorough and (gap.is_id or not is_figure):
        return True  # A strong model may word a text or pick a record.
    was_pushed = inquiry.sent_back("not_done") or inquiry.sent_back("asks_early")
    if gap.fault == "other_record" or (gap.fault == "unnamed" and was_pushed):
        return False
    if gap.fault == "name_for_id":  # Some ids are names, and the tool will refuse a wrong one.
        return not (yield from lookups(inquiry, request, gap.parameter))
    if gap.fault == "as_it_is":  # It may name whose the record is, or be the place to move it from.
        results = " ".join(call.observation for call in inquiry.view.calls)
        if not inquiry.unspent([*inquiry.view.calls, request]) - relevance.words(results):
            return True
        return not named_after(gap.parameter, (yield from lookups(inquiry, request, gap.parameter)))
    if gap.record:
        verdict = yield from inquiry.judge.verdict(
            "picks", f"{inquiry.request}\nRecord: {gap.record}"
        )
        if verdict is None and unfound(inquiry, request):
            return False
        return verdict == "yes" or (gap.fault == "only_one" and verdict != "no")
    asked = f"{inquiry.request}\nValue: {gap.parameter}"
    verdict = yield from inquiry.judge.verdict("gives", asked, prior=-_FIGURE_WEIGHT * is_figure)
    if verdict != "yes" or not inquiry.view.model.self_hosted:
        return verdict == "yes"
    return (yield from _reads_the_same(inquiry, request, asked, text))


def _is_figure(text: str) -> bool:
    return 2 * sum(value.end - value.start for value in values_in(text)) > len(text)


def _reads_the_same(inquiry: Inquiry, request: Request, asked: str, text: str) -> Checking[bool]:
    """To a small model "some" sounds like a quantity, so it must find the value again by itself.

    That cannot be asked of a longer text, a translation, or one of the tool's own words.
    """
    if _is_figure(text):
        reading = [Source((yield from inquiry.judge.written("gives", asked)), "user")]
        return all(source_of(value, text, reading) for value in values_in(text))
    is_name = len(text.split()) <= _WORDS_IN_A_NAME and users_language(inquiry.view).code == "en"
    if not is_name or text.lower() in inquiry.view.all_tools[request.tool].line.lower():
        return True
    read = yield from inquiry.judge.written("gives", asked)
    return relevance.words(text) <= relevance.words(read)


def find(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[Objection]:
    """Have a missing value looked up, or else asked for."""
    value = one_line(to_json(request.args[gap.parameter]), 80)
    words = {"tool": request.tool, "parameter": gap.parameter, "value": value}
    if gap.is_id and (choices := (yield from lookups(inquiry, request, gap.parameter))):
        return (
            yield from inquiry.send_back(
                "values", "look_up", str(request), choices=choices, **words
            )
        )
    if gap.is_id and (choices := (yield from searches(inquiry, request))):
        name = unfound(inquiry, request)
        return (
            yield from inquiry.send_back(
                "values", "search", str(request), choices=choices, name=name, **words
            )
        )
    calls = inquiry.view.calls
    if gap.is_id and calls and all(map(found_nothing, calls)) and not inquiry.sent_back("absent"):
        if retry := (yield from spelling.shorten(inquiry, calls[-1])):
            return retry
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
