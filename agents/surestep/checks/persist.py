"""`persist`: advice for a small model that loses its way, or answers before the job is done."""

import re

from surestep.checks.facts import Facts, Proposal
from surestep.checks.values import about, ask_for
from surestep.checks.verdicts import PASS, Revise, Verdict
from surestep.language import relevance
from surestep.language.clauses import affirmed, is_question
from surestep.protocols import sums
from surestep.protocols.steps import Answer
from surestep.sources import picks
from surestep.sources.origins import Origin
from surestep.sources.outcomes import found_nothing
from surestep.sources.parameters import is_id, names_a_record, needs_id
from surestep.sources.said import figures, keys_of, terms
from surestep.sources.values import values_in
from surestep.text.formatting import as_text, leaves, one_line


def look_up(facts: Facts, call: Proposal) -> Verdict:
    """An id that is made up, or that is only the user's name for the record."""
    view, tool = facts.view, call.tool
    if not (origin := next((o for o in call.origins if _lacks_its_id(facts, call, o)), None)):
        return PASS
    have = relevance.words(" ".join(earlier.observation for earlier in view.calls))
    readers = {name: view.tools[name] for name in facts.untried() if name != tool.name}
    ready = {n: t for n, t in readers.items() if not needs_id(t) or have & relevance.vocabulary(t)}
    scores = relevance.scores(f"{origin.parameter} {origin.field.get('description', '')}", ready)
    is_needed = origin.kind == "unknown" and origin.parameter in tool.required and not call.writes
    last = ask_for(facts, origin.parameter) if is_needed else PASS
    if choices := [name for name in ready if scores[name] or not any(scores.values())]:
        return Revise("look_up", about(origin), choices, otherwise=last)
    if origin.kind == "unknown" and view.calls and all(map(found_nothing, view.calls)):
        return Revise("absent", about(origin), [], "failed", last)
    return last


def _lacks_its_id(facts: Facts, call: Proposal, origin: Origin) -> bool:
    text = as_text(origin.value)
    if origin.kind == "unknown":
        is_taught = any(text in leaves(c.args) for e in facts.view.examples for c in e.calls)
        return origin.is_id and not is_taught
    if origin.kind == "picked" and origin.place and is_id(origin.parameter, text):
        return call.writes and not terms(origin.place.rows) & facts.unspent([call.request])
    is_a_name = origin.kind == "said" and not (origin.place or re.search(r"\d", text))
    return call.writes and is_a_name and names_a_record(origin.parameter) and not text.isupper()


def other_record(facts: Facts, call: Proposal) -> Verdict:
    """The user's words fit another record of the list."""
    asked = terms(facts.request) - relevance.vocabulary(call.tool)
    for origin in call.origins:
        if origin.kind == "picked" and (place := origin.place):
            others = [other.value for other in call.origins if other is not origin]
            best = picks.fitting(place.rows, asked - terms(others))
            if len(best) == 1 and best[0] in place.rivals:
                words = about(origin) | {"better": one_line(as_text(best[0].get("", best[0])), 160)}
                return Revise("other_record", words, [call.tool.name])
    return PASS


def undone(facts: Facts) -> tuple[str, str] | None:
    """A tool or a value that the request names and no call has taken, and the tool for it."""
    view, request = facts.view, affirmed(facts.request)
    if any(call.edited for call in view.calls):
        return None
    taken, last = figures([call.args for call in view.calls]), view.calls[-1]
    if facts.changes:
        unspent = facts.unspent(view.calls) & relevance.words(request)
        for name in facts.tools_that(write=True):
            if relevance.words(" ".join(relevance.spellings(name)[:1])) & unspent:
                return name, name
    else:
        taken |= terms([call.observation for call in view.calls])
    shapes = {re.sub(r"\d+", "9", as_text(value)) for value in last.args.values()}
    for value in values_in(request):
        text = request[value.start : value.end]
        if not keys_of(value) & taken and re.sub(r"\d+", "9", text) in shapes:
            return text, last.tool
    return None


def finish(facts: Facts, answer: Answer) -> Verdict:
    """An order that no call has carried out, or a part of the message that none has taken up."""
    view, told = facts.view, facts.view.told
    stopped = any(c.refused for c in view.calls) or any(c.outcome != "done" for c in facts.changes)
    if stopped or (told and told.choices == () and told.fault != "not_asked"):
        return PASS
    if view.ordered and not facts.changes:
        scores, writers = relevance.scores(facts.request, view.tools), facts.tools_that(write=True)
        # "Convert 5 euros" is an order too, though its tool only reads.
        best = max((scores[name] for name in writers), default=0)
        writers *= bool(best) or not any(scores.get(call.tool) for call in view.calls)
        asks = is_question(answer.text) and (view.steps or facts.request != view.question)
        is_in_vain = view.calls and all(map(found_nothing, view.calls))
        delegated = any(
            view.all_tools[c.tool].delegates for c in view.calls if c.tool in view.tools
        )
        if writers and not (asks or is_in_vain or delegated):
            return Revise("not_done", {}, writers)
    if not view.calls or "left" in facts.faults:
        return PASS
    if left := undone(facts):
        arithmetic = [name for name, tool in view.tools.items() if sums.is_arithmetic(tool)]
        return Revise("left", {"value": left[0], "tool": left[1]}, [left[1], *arithmetic])
    return PASS
