"""What a small model is reminded of before it answers, since it goes by the last lines it read."""

import re
from typing import Any

from surestep.evidence import outcomes, ranks
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.lookups import unmet
from surestep.evidence.parameters import is_id
from surestep.evidence.records import lists_in, records_in
from surestep.evidence.values import values_in
from surestep.protocols import prompts, relevance
from surestep.protocols.language import is_negated
from surestep.protocols.steps import StepInput, described
from surestep.text.formatting import as_text, one_line
from surestep.types import Call

_LONGEST_RECALLED = 160
_SHORTEST_TABLE = 4
_SECOND_CLAUSE = re.compile(r"[.;,] | and |[，。；].")


def reminder(inquiry: Inquiry) -> Checking[str]:
    """A write that later calls have buried, a dead end, or the entry that the question is about."""
    calls = inquiry.view.calls
    if about_a_write := described(inquiry.view.steps):
        return about_a_write
    if "persist" not in inquiry.thorough or not calls:
        return ""
    if writes := (yield from inquiry.attempted_writes()):
        return "" if writes[-1] is calls[-1] else _recalled(writes[-1])
    if inquiry.view.ordered:
        return ""
    if len(calls) > 1 and (term := outcomes.never_found(calls, inquiry.request)):
        return _thought("not_there", term=term)
    if entry := _ranked(inquiry) or _entry(inquiry.view):
        return _thought("entry", entry=entry)
    recovered = any(map(outcomes.found_nothing, calls)) and not outcomes.found_nothing(calls[-1])
    return _recalled(calls[-1]) if recovered else ""


def description(inquiry: Inquiry, name: str) -> Checking[str]:
    """That of a write which the question is about, if it tells of the consequences."""
    tool = inquiry.view.all_tools[name]
    text = one_line(tool.description, 300)
    if not _SECOND_CLAUSE.search(text):
        return ""
    asked = relevance.words(f"{inquiry.view.question} {(yield from inquiry.in_english())}")
    others = (relevance.vocabulary(inquiry.view.tools[n]) for n in inquiry.view.tools if n != name)
    own = relevance.words(f"{name} {text}")
    if len(asked & own) < 2 and not (asked & own).difference(*others):
        return ""
    return _thought("described", tool=name, description=text)


def _ranked(inquiry: Inquiry) -> str:
    """The cheapest, or the like, of those that have most of the question's words."""
    view = inquiry.view
    listed = next(iter(lists_in(view.calls[-1].observation)), None)
    if not listed or len(listed.rows) < 2 or any(values_in(view.question)):
        return ""
    shared = [own & relevance.words(view.question) for own in listed.words]
    among = [at for at, found in enumerate(shared) if found == max(shared, key=len)]
    found = ranks.readings(view.question, listed, among, by_place=False)
    states = [ranks.state_of(listed.rows[at]) for at in among]
    known = relevance.words(view.question) - unmet(inquiry)
    if len(found) != 1 or ranks.is_qualified(view.question, known):
        return ""
    text = as_text(listed.rows[found.pop()])
    return text if states.count(states[0]) == len(states) and len(text) <= _LONGEST_RECALLED else ""


def _entry(view: StepInput) -> str:
    """The only one of the last result that fits. Otherwise the first would be taken."""
    *earlier, last = view.calls
    entries = [] if last.passages or is_negated(view.question) else _entries(last.observation)
    held = [_terms(as_text([*entry.values()] if len(entry) > 1 else [*entry])) for entry in entries]
    asked = _terms(view.question) - frozenset.intersection(*held or [frozenset()])
    fitting = [entry for entry, own in zip(entries, held, strict=True) if own & asked]
    if not fitting and earlier and len(before := records_in(earlier[-1].observation)) == 1:
        # A bare "id" is each table's own.
        links = [
            link
            for link in before[0].items()
            if is_id(link[0], "") and len(relevance.spellings(link[0])) > 1
        ]
        fitting = [entry for entry in entries if any(link in entry.items() for link in links)]
    text = as_text(fitting[0]) if len(fitting) == 1 < len(entries) else ""
    return text if len(text) <= _LONGEST_RECALLED else ""


def _entries(result: str) -> list[dict[str, Any]]:
    """The records of its list, or the pairs of a table such as a price list."""
    if listed := lists_in(result):
        return listed[0].rows
    for record in records_in(result):
        kinds = {type(value) for value in record.values()}
        if len(record) >= _SHORTEST_TABLE and (kinds <= {int, float} or kinds == {str}):
            return [{key: value} for key, value in record.items()]
    return []


def _terms(text: str) -> frozenset[str]:
    return relevance.words(text) | {text[v.start : v.end].lower() for v in values_in(text)}


def _recalled(call: Call) -> str:
    if len(call.observation) > _LONGEST_RECALLED:
        return ""
    result = one_line(call.observation, _LONGEST_RECALLED).rstrip(".") + "."
    return _thought("recalled", tool=call.tool, result=result)


def _thought(key: str, **values: str) -> str:
    return str(prompts.load("checks")[key]["thought"]).format(**values)
