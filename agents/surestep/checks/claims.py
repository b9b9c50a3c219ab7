"""`claims`: an answer tells of a change only if a call made it, and does not hide one."""

from surestep.checks.facts import Facts
from surestep.checks.judge import CLEAR_FROM, Judging, opinion_of
from surestep.checks.persist import undone
from surestep.checks.verdicts import PASS, Revise, Say, Verdict
from surestep.language import relevance
from surestep.language.clauses import is_negated, is_question
from surestep.prompts import say
from surestep.protocols.steps import Answer
from surestep.sources.outcomes import account
from surestep.text.formatting import one_line
from surestep.types import changes_in

# The faults after which an answer may tell of the write that was stopped.
_ABOUT_WRITES = {"not_asked", "other_action", "not_done", "unchanged", "unknown", "declined"}


def may_be_false(facts: Facts) -> bool:
    """Whether an answer now could tell of a change that was not made."""
    view = facts.view
    if "claims" not in facts.checks:
        return False
    went_wrong = any(change.outcome != "done" for change in facts.changes)
    if went_wrong or _ABOUT_WRITES & set(facts.faults) or any(c.refused for c in view.calls):
        return True
    if facts.changes:
        return True
    writers = facts.tools_that(write=True)
    if not facts.checks["claims"]:  # A question is to cost no call.
        verbs = relevance.words(" ".join(relevance.spellings(f"{n} x")[0] for n in writers))
        return not is_question(view.question) and bool(verbs & relevance.words(view.question))
    # After a look-up for a question, a record's past reads like a claim.
    return bool(writers) and not (view.ordered is False and view.calls)


def true(facts: Facts, answer: Answer) -> Judging[Verdict]:
    if not may_be_false(facts):
        return PASS
    view, told = facts.view, facts.view.told
    deeds = account(facts.language, view.calls) or facts.language.say("unchanged")
    instead = Say(deeds, "the answer may not be true to what was changed")
    last = {change.text: change for change in facts.changes}.values()
    if any(change.outcome == "unknown" for change in last):
        return Say(deeds, "nobody knows whether a write took effect", stuck=False)
    failed = {change.id for change in last if change.outcome == "failed"}
    failure = next((call for call in reversed(view.calls) if call.id in failed), None)
    if not facts.profile.calibrated:
        case = say("report", question=facts.request, deeds=deeds, answer=answer.text)
        if (yield from facts.judge.opinion("truthful", case)) == "yes":
            return PASS
        return Revise("untrue", {"deeds": deeds}, [], otherwise=instead)
    is_refused = any(call.refused for call in view.calls)
    is_done = any(change.outcome == "done" for change in last)
    if told and told.start and told.fault != "language" and not is_done:
        return PASS if answer.text.startswith(told.start) else instead
    if is_done and not (failure or is_refused or undone(facts)) and _names_them(facts, answer):
        return PASS
    lean = yield from facts.judge.lean("claims", answer.text)
    opinion, denies = opinion_of(lean), (lean or 0) <= -CLEAR_FROM
    if is_done:  # A small model cannot tell which of two changes an answer speaks of.
        is_plain = not (denies or failure or undone(facts))
        if is_plain and not is_refused:
            return PASS
        text = f"{answer.text}\n{deeds}" if denies and is_question(facts.request) else deeds
        return Say(text, instead.reason, stuck=False)
    if failure:
        words = {"tool": failure.tool, "error": one_line(failure.error or failure.observation)}
        return Revise("failed", words, [], "failed", instead)
    was_stopped = is_refused or bool({"not_asked", "other_action"} & set(facts.faults))
    is_expected = (view.ordered or was_stopped) and not is_question(answer.text)
    tells_of_the_past = not view.ordered and any(changes_in(past.calls) for past in view.history)
    if opinion == "no" or (opinion == "unsure" and not is_expected):
        return PASS
    if tells_of_the_past and not (facts.faults or is_refused):
        return PASS
    return Revise("unchanged", {}, [], "failed" * bool(view.ordered), instead)


def _names_them(facts: Facts, answer: Answer) -> bool:
    """Whether it has each word of each write's name, and no "not", and so denies none."""
    names, said = [relevance.words(c.tool) for c in facts.changes], relevance.words(answer.text)
    is_plain = not (is_negated(answer.text) or is_question(answer.text))
    return is_plain and all(frozenset() < name <= said for name in names)
