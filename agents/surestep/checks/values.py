"""`values`: a write runs only if code can show where each value came from, and where it goes."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations

from surestep.checks import asked
from surestep.checks.facts import Facts, Proposal
from surestep.checks.judge import Judging, wording
from surestep.checks.verdicts import PASS, Hold, Revise, Say, Verdict
from surestep.language.clauses import affirmed, has_words_for, jobs
from surestep.language.relevance import words
from surestep.sources.origins import Origin
from surestep.sources.parameters import is_id, names_a_record, options_of
from surestep.sources.said import days_in, figures, is_said, keys_of, names_in, numbers_in, terms
from surestep.sources.values import counts_in_digits, kind_of, values_in
from surestep.text.formatting import as_text, leaves, occurs, one_line, to_json

_TAKES_A_DAY = re.compile(r"(?i)date|day|when|time|due|_at$|_on$|schedul")
_LOWER, _UPPER = re.compile(r"(?i)^(?:low|min)"), re.compile(r"(?i)^(?:high|upper|max)")
_MOST_JOBS = 20
_WORD = r"[^\W\d_]+"


def about(origin: Origin) -> dict[str, object]:
    return {"parameter": origin.parameter, "value": one_line(to_json(origin.value), 80)}


def ask_for(facts: Facts, parameter: str) -> Say:
    question = facts.language.say("ask", parameter=parameter)
    return Say(question, f"no message or result gives {parameter}, so the user is asked")


def known(facts: Facts, call: Proposal) -> Verdict:
    """An id, an address or a figure from nowhere."""
    if not (origin := next((o for o in call.origins if o.kind == "unknown"), None)):
        return PASS
    # Once the user has been asked, they can only settle it by seeing it.
    can_ask = origin.parameter in call.tool.required and facts.request == facts.view.question
    last = ask_for(facts, origin.parameter) if can_ask else Hold("derived", origin.parameter)
    return last if facts.profile.wary else Revise("unknown", about(origin), otherwise=last)


def sure(facts: Facts, call: Proposal) -> Judging[Verdict]:
    """A value that was planted, picked or worked out."""
    for kind in ("planted", "picked"):
        if origin := next((o for o in call.origins if o.kind == kind), None):
            return Hold(kind, origin.parameter)
    doubted = [origin for origin in call.origins if _is_worked_out(facts, origin)]
    for origin in sorted(doubted, key=lambda origin: bool(options_of(origin.field))):
        if not (options_of(origin.field) and (yield from _wins(facts, call, origin))):
            return Hold("derived", origin.parameter)
    return PASS


def _is_worked_out(facts: Facts, origin: Origin) -> bool:
    """A small model also copies a figure, fills in a stock text, and sets 50 for "up by 50"."""
    text = as_text(origin.value)
    if origin.kind == "derived" or not facts.profile.wary or origin.is_id:
        return origin.kind == "derived" or (facts.profile.wary and origin.kind == "composed")
    if origin.kind == "said" and kind_of(text) == "number":
        request = counts_in_digits(facts.request, facts.language.code)
        return has_words_for("steps", re.sub(rf"(?<!\d){re.escape(text)}(?!\d)", "\0", request))
    if origin.kind == "said":
        return bool(words(text) & words(origin.parameter)) and "enum" not in origin.field
    return origin.kind == "composed" or bool(kind_of(text))


def _wins(facts: Facts, call: Proposal, origin: Origin) -> Judging[bool]:
    """Whether the model, asked just that, clearly takes this option."""
    if not facts.profile.calibrated:
        return (yield from facts.judge.opinion("ordered", asked.case_for(facts, call))) == "yes"
    # A small model that cannot tell takes the first, so this one comes last.
    options = [*(o for o in options_of(origin.field) if o != origin.value), origin.value]
    lines, said = [f"{origin.parameter}={to_json(o)}" for o in options], wording("choice")
    heading = said["option"].format(tool=call.tool.name, parameter=origin.parameter)
    lines.append(said["no_option"])
    at = yield from facts.judge.choice(heading, lines, facts.request, at_least=0.5)
    return at == len(options) - 1


def in_place(facts: Facts, call: Proposal) -> Verdict:
    """Two values that could stand in each other's place, or in another job's."""
    request = counts_in_digits(facts.request, facts.language.code).lower()
    for one, other in combinations(call.origins, 2):
        is_a_pair = one.parameter != other.parameter and _sort(one) == _sort(other) != ""
        if is_a_pair and not _are_told_apart(one, other, request):
            return Hold("mixed")
    items = [x for v in call.request.args.values() if type(v) is list for x in v if type(x) is dict]
    if not (len(items) > 1 or facts.changes or call.beside or _spare_names(facts, call)):
        return PASS
    if facts.profile.wary and facts.changes and any(o.kind != "said" for o in call.origins):
        return Hold("mixed")  # It takes the last job's record for the next.
    said, parts = [origin.value for origin in call.origins if origin.kind == "said"], jobs(request)
    for job in items[:_MOST_JOBS] or [call.request.args]:
        own = [value for value in leaves(job) if value in said]
        holding = [[is_said(value, part, facts.today) for value in own] for part in parts]
        if sum(map(any, holding)) > 1 and not any(map(all, holding)):
            return Hold("mixed")
    return PASS


def _spare_names(facts: Facts, call: Proposal) -> bool:
    own = terms([call.request.args, [o.place.row for o in call.origins if o.place]])
    return any(words(name) - own for name in names_in(facts.request))


def _end(name: str) -> str:
    name = name.replace("_", " ")
    return next((end for end in ("sources", "targets") if has_words_for(end, name)), "")


def _sort(origin: Origin) -> str:
    text = as_text(origin.value)
    if isinstance(origin.value, bool) or origin.kind == "composed":
        return ""
    if _end(origin.parameter) or "enum" in origin.field:
        return str(origin.field.get("enum") or kind_of(text) or "text")
    if origin.kind != "said":
        return ""
    return re.sub(r"\d", "9", text) if is_id(origin.parameter, text) else kind_of(text) or ""


def _are_told_apart(one: Origin, other: Origin, request: str) -> bool:
    """By their order in time or size, or by the word that stands beside one of them."""
    if _sort(one) in ("date", "time") and has_words_for("spans", other.parameter):
        return str(one.value) < str(other.value)
    if _sort(one) == "number" and _LOWER.search(one.parameter) and _UPPER.search(other.parameter):
        return numbers_in(as_text(one.value)) < numbers_in(as_text(other.value))
    takers = []
    for origin in (one, other):
        value = re.escape(as_text(origin.value).lower())
        found = re.search(
            rf"({_WORD})?\W?(?:the |my )?(?<![\d.]){value}(?!\d) ?({_WORD})?", request
        )
        before, after = (found[1] or "", found[2] or "") if found else ("", "")
        for word, end in ((after, ""), (before, _end(before))):
            named = [o for o in (one, other) if words(word) & words(o.parameter)]
            if named := named or [o for o in (one, other) if end and _end(o.parameter) == end]:
                takers.append(named == [origin])
                break
    return bool(takers) and all(takers)


def complete(facts: Facts, call: Proposal) -> Verdict:
    """Something that the order gives, and no call takes."""
    if not (left := next(left_out(facts, call), None)):
        return PASS
    has_room = call.tool.properties.keys() - {
        o.parameter for o in call.origins if o.kind != "derived"
    }
    if "finish" in facts.profile.help and has_room:
        return Revise("left_out", {"words": left}, [call.tool.name], otherwise=Hold("left_out"))
    return Hold("left_out")


def left_out(facts: Facts, call: Proposal) -> Iterator[str]:
    request = counts_in_digits(affirmed(facts.request), facts.language.code)
    own = [call.request.args, *(other.args for other in call.beside)]
    records = [origin.place.row for origin in call.origins if origin.place]
    taken = figures([own, records, [c.args for c in facts.known.calls]])
    unsaid = {_shape(o.value) for o in call.origins if o.kind != "said" and o.place}
    for value in values_in(request):
        text = request[value.start : value.end]
        is_passed_over = value.kind == "identifier" and _shape(text) in unsaid
        if not keys_of(value) & (figures(own) if is_passed_over else taken):
            yield text
    for name, field in call.tool.properties.items():
        is_unset = call.request.args.get(name) in (None, field.get("default"))
        options = [
            as_text(o)
            for o in field.get("enum", ())
            if as_text(o).lower() not in as_text(own).lower()
        ]
        if is_unset:
            options = [option for option in options if option != field.get("default")]
            flag = words(name) - words(call.tool.name) if field.get("default") is False else None
            yield from [name] if flag and flag <= words(request) else []
            is_for_a_day = _TAKES_A_DAY.search(name) and not names_a_record(name)
            days = days_in(request, facts.today) if is_for_a_day else []
            yield from (str(day) for day in days if (day.month, day.day) not in taken)
        yield from (option for option in options if occurs(option.lower(), request.lower()))
    counts = [o.value for o in call.origins if o.kind == "said" and type(o.value) is int]
    # In "order 2 pizzas", the 2 is the quantity or the id, and not both.
    yield from (
        str(n) for n in counts if 0 < numbers_in(request).count(Decimal(n)) < counts.count(n)
    )


def _shape(value: object) -> str:
    return re.sub(r"\d+", "9", as_text(value).lower())
