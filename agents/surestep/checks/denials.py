"""`sources`, for an answer that says there is none: it needs a clean look-up that bears it out."""

from typing import Any

from surestep.checks.facts import Facts
from surestep.checks.sources import supported
from surestep.checks.verdicts import PASS, Revise, Say, Verdict
from surestep.language.clauses import has_words_for, is_question
from surestep.protocols.steps import Answer
from surestep.sources import citations, receipts
from surestep.sources.outcomes import found_nothing
from surestep.sources.said import terms
from surestep.text.formatting import as_text, one_line
from surestep.text.rows import rows_in
from surestep.types import Call
from surestep_tools.common.results import NO_ROW


def _denies(answer: Answer) -> bool:
    return has_words_for("nones", answer.text) or has_words_for("unknowns", answer.text)


def _kind(facts: Facts, call: Call) -> str:
    return tool.searches if (tool := facts.view.all_tools.get(call.tool)) else ""


def _is_clean(call: Call) -> bool:
    return not call.error or call.error.startswith(NO_ROW)


def _rows(call: Call) -> Any:
    return rows_in(call.observation)[0] or call.observation


def _quotes(facts: Facts, answer: Answer, call: Call) -> bool:
    """Whether it has something of that result which the question does not."""
    if call.passages:
        return bool(citations.behind(answer.text, facts.view.question, call.passages))
    found = receipts.check(answer.text, "", [call])[0]
    shared = terms(answer.text) & terms(_rows(call)) - terms(facts.view.question)
    return bool(shared) or any(receipt.value not in facts.view.question for receipt in found)


def searched(facts: Facts, answer: Answer) -> Verdict:
    """The documents are tried before "I don't know", and by a small model the tables are too."""
    view, full = facts.view, facts.checks["sources"]
    kinds = {"documents", *["tables"] * full} - {_kind(facts, call) for call in view.calls}
    untried = [name for name, tool in view.all_tools.items() if tool.searches in kinds]
    untried.sort(key=lambda name: (name not in view.tools, view.all_tools[name].advanced))
    if not untried or facts.changes or view.model.scripted or "unsearched" in facts.faults:
        return PASS
    useful = [call for call in view.calls if not found_nothing(call)]
    if is_question(answer.text) and not view.calls:
        return PASS
    is_a_denial = _denies(answer) if view.calls else has_words_for("unknowns", answer.text)
    is_empty_handed = is_a_denial and not any(_quotes(facts, answer, c) for c in useful)
    if full and any(_kind(facts, call) for call in view.calls):
        is_empty_handed |= not useful or isinstance(supported(facts, answer), Revise)
    if is_empty_handed and not any(call.working for call in useful):
        return Revise("unsearched", {"tool": untried[0]}, untried[:1])
    return PASS


def borne_out(facts: Facts, answer: Answer) -> Verdict:
    """It may neither deny what a query gave, nor say that there is none if no query ran."""
    view, full = facts.view, facts.checks["sources"]
    queries = [call for call in view.calls if _kind(facts, call) == "tables"]
    useful = [call for call in view.calls if not found_nothing(call)]
    if not queries or facts.changes or view.model.scripted:
        return PASS
    if any(_quotes(facts, answer, call) for call in useful):
        return PASS
    if _is_clean(queries[-1]) and found_nothing(queries[-1]):
        return PASS
    if results := [call for call in queries if call in useful]:
        last, result = results[-1], _rows(results[-1])
        if not (terms(result) - terms(view.question) - terms(0)) or not (full or _denies(answer)):
            return PASS
        words = {"tool": last.tool, "result": one_line(as_text(result), 400)}
        told = Say(facts.language.say("gave", call=last.tool, **words), "it denies a result")
        return Revise("denied", words, [], otherwise=told if full and _denies(answer) else PASS)
    if any(map(_is_clean, queries)) or not has_words_for("nones", answer.text):
        return PASS
    unknown, reason = facts.language.say("not_worked_out"), "no query ran, so nothing is known"
    if full:
        return Say(unknown, reason)
    return Revise("unproven", otherwise=Say(f"{answer.text}\n{unknown}", reason))
