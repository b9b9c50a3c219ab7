"""`sources`: general knowledge gets no call, nothing else goes without one, nothing is made up."""

import re
from itertools import product

from surestep.checks.facts import Facts, Proposal
from surestep.checks.judge import CLEAR_FROM, Judging
from surestep.checks.values import about, ask_for
from surestep.checks.verdicts import PASS, Pass, Revise, Say, Verdict
from surestep.language import relevance
from surestep.language.clauses import has_words_for, is_question
from surestep.protocols.steps import Answer
from surestep.sources import citations, receipts
from surestep.sources.outcomes import found_nothing
from surestep.sources.said import terms
from surestep.sources.values import values_in
from surestep.text.formatting import leaves, one_line


def _is_about_the_tools(facts: Facts) -> bool:
    question = facts.view.question
    has_a_code = any(value.kind == "identifier" for value in values_in(question))
    return has_a_code or any(relevance.scores(question, facts.view.tools).values())


def needs_no_tool(facts: Facts) -> Judging[bool]:
    """Whether it is a greeting or general knowledge, with no value and no word of a tool's."""
    question = facts.view.question
    if not facts.checks.get("sources") or any(values_in(question)) or _is_about_the_tools(facts):
        return False
    # A needless look-up costs a few seconds, and one that is stopped costs the answer.
    return ((yield from facts.judge.lean("general", question)) or 0) >= CLEAR_FROM


def needed(facts: Facts, call: Proposal) -> Judging[Verdict]:
    view = facts.view
    if view.steps or view.examples or view.ordered or (view.history and view.ordered is None):
        return PASS
    return Revise("needless", choices=[]) if (yield from needs_no_tool(facts)) else PASS


def not_copied(facts: Facts, call: Proposal) -> Verdict:
    """A value of a taught example's own question is not what that example teaches."""
    for origin, example in product(call.origins, facts.view.examples):
        is_shown = any(origin.value in leaves(shown.args) for shown in example.calls)
        is_its_own = terms(origin.value) & terms(example.question) - terms(facts.request)
        if origin.kind in ("derived", "unknown") and is_shown and is_its_own:
            return Revise("copied", about(origin), otherwise=ask_for(facts, origin.parameter))
    return PASS


def _invented(facts: Facts, answer: Answer) -> list[str]:
    view = facts.view
    return receipts.check(answer.text, view.message, view.calls, view.history, view.briefing)[1]


def looked_up(facts: Facts, answer: Answer) -> Judging[Verdict]:
    """An answer that no tool was asked for has to be general knowledge."""
    view = facts.view
    if view.calls:
        return PASS
    is_untried = set(facts.faults) <= {"not_asked"}
    is_taught = bool(view.examples) and not view.examples[-1].calls
    is_fair = is_question(answer.text) or any(past.calls for past in view.history) or is_taught
    if not _invented(facts, answer) and (is_fair or view.steps):
        return PASS
    full = facts.checks["sources"]
    opinion = (yield from facts.judge.opinion("general", view.question)) if full else "unsure"
    if opinion == "yes" or (opinion == "unsure" and not _is_about_the_tools(facts)):
        return PASS
    flagged = Pass(from_nowhere=True)
    readers = facts.tools_that(write=False) if facts.profile.calibrated else list(view.tools)
    return (
        Revise("from_nowhere", {}, readers, "", flagged)
        if full and readers and is_untried
        else flagged
    )


def supported(facts: Facts, answer: Answer) -> Verdict:
    """After a search or an empty result, a new value is more likely made up than worked out."""
    calls = facts.view.calls
    if not (calls and facts.checks["sources"]) or facts.changes or is_question(answer.text):
        return PASS
    invented = _invented(facts, answer)
    is_empty = any(call.working and found_nothing(call) for call in calls)
    if is_empty and has_words_for("nones", answer.text) and not invented:
        return PASS
    if (useful := [c for c in calls if not found_nothing(c)]) and all(c.passages for c in useful):
        passages = [passage for call in calls for passage in call.passages]
        is_translated = not invented and citations.in_other_words(answer.text, passages)
        if not (is_translated or citations.behind(answer.text, facts.view.question, passages)):
            return Revise("no_passage", {}, [], "failed")
    elif invented and (empty := next(filter(found_nothing, calls), None)):
        return Revise("invented", {"value": invented[0], "tool": empty.tool}, [], "failed")
    return PASS


def up_to_date(facts: Facts, answer: Answer) -> Verdict:
    """An answer from an earlier version alone, to a question that names no date."""
    view = facts.view
    passages = [passage for call in view.calls for passage in call.passages]
    cited = citations.behind(answer.text, view.question, passages)
    is_dated = re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", view.question)
    if not (cited and all(passage.later for passage in cited)) or is_dated:
        return PASS
    later = [passage for passage in passages if passage.file == cited[0].later]
    if not later or citations.behind(answer.text, view.question, later):
        return PASS
    words = {"file": later[0].file, "text": one_line(later[0].text, 500)}
    both = f"{answer.text}\n{facts.language.say('later', **words)}"
    return Revise(
        "outdated", words, [], otherwise=Say(both, "it is from an earlier version", False)
    )
