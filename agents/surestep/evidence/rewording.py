"""Whether the user gave a value that is not found as it stands."""

from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.lookups import lookups, named_after, unfound, unmet
from surestep.evidence.parameters import is_id
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.protocols import relevance
from surestep.protocols.language import is_negated, users_language
from surestep.text.formatting import as_text, occurs
from surestep.types import Request

# Most figures that the user gave are found by matching, so one that is not is suspect.
_FIGURE_WEIGHT = 0.2
_WORDS_IN_A_NAME = 2


def is_given(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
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
        if not unmet(inquiry, request):
            return True
        return not named_after(gap.parameter, (yield from lookups(inquiry, request, gap.parameter)))
    if gap.record:
        verdict = yield from inquiry.judge.verdict(
            "picks", f"{inquiry.request}\nRecord: {gap.record}"
        )
        order = None if is_negated(inquiry.view.question) else inquiry.unfinished
        if verdict == "no" and gap.fault == "only_one" and order:
            # A reply such as "eight" only adds a value, and blurs what the order was about.
            verdict = yield from inquiry.judge.verdict(
                "picks", f"{order.question}\nRecord: {gap.record}"
            )
        if verdict is None and (yield from unfound(inquiry, request)):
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


def may_be_translated(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    """Whether it is an option in another language than the user's, and nobody can tell.

    If they were asked for it, their reply would be no easier to match.
    """
    field = inquiry.view.all_tools[request.tool].properties.get(gap.parameter, {})
    in_english = as_text(request.args[gap.parameter]).isascii()
    if "enum" not in field or (users_language(inquiry.view).code == "en") == in_english:
        return False
    return not (yield from inquiry.judge.can("gives"))


def may_be_reversed(inquiry: Inquiry, request: Request, gap: Gap) -> Checking[bool]:
    """Whether a weak model has translated two options of one list, such as from and to."""
    fields = inquiry.view.all_tools[request.tool].properties
    options = fields.get(gap.parameter, {}).get("enum")
    alike = [name for name in request.args if fields.get(name, {}).get("enum") == options]
    if not options or len(alike) < 2 or "values" not in inquiry.thorough:
        return False
    return not (yield from inquiry.judge.can("gives"))


def fillers(request: Request, gaps: list[Gap]) -> list[Gap]:
    """Texts that only repeat another argument, which is what a model that wanted to ask puts in."""
    found, doubted = [], {gap.parameter for gap in gaps}
    for name, value in request.args.items():
        if isinstance(value, str) and not (name in doubted or is_id(name, value)):
            others = {key: as_text(other) for key, other in request.args.items() if key != name}
            ids = (text for key, text in others.items() if is_id(key, text))
            if value in others.values() or any(occurs(text, value) for text in ids):
                found.append(Gap(name, "reworded"))
    return found
