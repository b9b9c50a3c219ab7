"""Letting an answer tell of a change only if a call made it."""

import re

from surestep.events import Checked
from surestep.evidence import outcomes, persistence
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.judging import Verdict
from surestep.evidence.parameters import is_id
from surestep.protocols import prompts, relevance
from surestep.protocols.steps import Answer, Retry, StepInput
from surestep.text.formatting import as_text, call_text, occurs, one_line
from surestep.types import Call

# The faults after which an answer may tell of the write that was stopped.
_ABOUT_WRITES = ("not_asked", "other_action", "not_done", "unchanged", "swapped", "missing")
# An order can be misread as a question, and no record's past is told in these words.
_OWN_DEED = re.compile(
    r"\bI(?:['’]ve| have)? (?!check|search|look|need|list|tri)\w+ed\b|已(?:经)?[为帮给][您你]"
)
# With more after it, as in "has been assigned to Ines", it may be a result in other words.
_STATE = re.compile(
    r"\b(?:(?:has|have)(?: now)? been|(?:is|are) now)(?: \w+ly)? (\w+ed)(?: \w+ly)?[.!]?$"
)
_UNASSERTED = re.compile(r"(?i)\b(?:no|not|nothing|none|cannot|if|once|when|whether|after|until)\b")
_OFFER = re.compile(r"I can (?!not|only|confirm|see|tell)[^.,:;\d]*\.$")


def write_was_stopped(view: StepInput) -> bool:
    return any(isinstance(step, Retry) and step.fault in _ABOUT_WRITES for step in view.steps)


def review(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view, told = inquiry.view, inquiry.view.told
    attempts = yield from inquiry.attempted_writes()
    failed = _unmended(attempts, inquiry.request)
    if attempts and not failed and view.model.small and _OFFER.match(answer.text):
        yield Checked(check="claims", passed=False, reason="the answer hides that a write has run")
        return Answer(text=" ".join((yield from inquiry.deeds())))
    if (attempts and not failed) or inquiry.delegated:
        return answer
    if told and told.start and answer.text.startswith(told.start) and told.fault != "language":
        return answer  # It begins by asking, or by saying that it could not.
    stopped = write_was_stopped(view)
    if view.ordered is False and not failed and _tells_what_would_happen(answer.text):
        return answer
    made_up = not failed and (yield from _tells_of_a_state_from_nowhere(inquiry, answer.text))
    if not (failed or stopped or made_up):
        if "claims" not in inquiry.thorough or not (yield from inquiry.tools_that(write=True)):
            return answer
        if view.ordered is False and view.calls and not _OWN_DEED.search(answer.text):
            return answer  # It tells what was found, and a record's past reads like a claim.
    if failed and "claims" not in inquiry.thorough:
        return answer  # A strong model has seen the error.
    hides = failed and view.model.small and not _gives_the_cause(answer.text, failed, inquiry)
    if made_up or (hides and not (view.closing or inquiry.sent_back("failed"))):
        verdict: Verdict | None = "yes"
    else:
        verdict = yield from inquiry.judge.verdict("claims", answer.text)
    to_write = view.ordered and (yield from persistence.awaited(inquiry))
    suspect = failed or to_write or (yield from _boasts_of_a_write(inquiry, answer.text))
    expected = bool(suspect) and not is_question(answer.text)
    if verdict == "no" or (verdict != "yes" and not expected):
        yield Checked(check="claims", passed=True, reason="the answer claims no change")
        return answer
    if failed:
        words = {"tool": failed.tool, "error": one_line(failed.error or failed.observation)}
        if view.closing or inquiry.sent_back("failed"):
            reason = f"the answer hides that {failed.tool} failed"
            call = call_text(failed.tool, failed.args)
            return (yield from inquiry.end("claims", reason, "failed", call=call, **words))
        return (
            yield from inquiry.send_back(
                "claims", "failed", answer.text, choices=[], start="failed", **words
            )
        )
    if any(map(inquiry.wrote, view.history)) and not view.ordered and not stopped:
        return answer  # It may be telling what an earlier turn did.
    if view.closing or inquiry.sent_back("unchanged"):
        ending = yield from inquiry.end("claims", "no call made the change claimed", "unchanged")
        found = inquiry.last_result() if view.ordered is False else ""  # It may be the answer.
        return ending.model_copy(update={"text": f"{ending.text} {found}".strip()})
    start = "failed" if view.ordered else ""
    return (
        yield from inquiry.send_back("claims", "unchanged", answer.text, choices=[], start=start)
    )


def _tells_what_would_happen(answer: str) -> bool:
    words = prompts.load("language")
    clauses = re.split(r"(?<=[.!;]) | and |(?<=[。！；])(?=.)", answer.strip())
    is_ahead = all(re.search(words["ahead"], clause) for clause in clauses)
    return is_ahead and not re.search(words["behind"], answer)


def _boasts_of_a_write(inquiry: Inquiry, answer: str) -> Checking[bool]:
    if not (inquiry.view.model.small and (deed := _OWN_DEED.search(answer))):
        return False
    return (yield from _names_a_write(inquiry, relevance.words(deed[0])))


def _tells_of_a_state_from_nowhere(inquiry: Inquiry, answer: str) -> Checking[bool]:
    """Whether it says "has been cancelled", which a tool could do and no result speaks of."""
    view = inquiry.view
    asserted = (s for s in re.split(r"(?<=[.!?])\s+", answer.strip()) if not _UNASSERTED.search(s))
    states = relevance.words(" ".join(state for s in asserted for state in _STATE.findall(s)))
    if not (states and view.model.small and "claims" in inquiry.thorough):
        return False
    earlier = (f"{call.tool} {call.observation}" for past in view.history for call in past.calls)
    known = relevance.words(" ".join([*earlier, *(call.observation for call in view.calls)]))
    return (yield from _names_a_write(inquiry, states - known))


def _names_a_write(inquiry: Inquiry, stems: frozenset[str]) -> Checking[bool]:
    writers = yield from inquiry.tools_that(write=True)
    return bool(stems & relevance.words(" ".join(writers)))


def _gives_the_cause(answer: str, failed: Call, inquiry: Inquiry) -> bool:
    cause = relevance.words(failed.observation) - relevance.words(inquiry.request)
    return bool(cause & relevance.words(answer))


def _unmended(attempts: list[Call], request: str) -> Call | None:
    """The last write that failed, unless a later try worked.

    A call for another record that the user named is no second try.
    """
    for at, call in reversed(list(enumerate(attempts))):
        named = [name for name, value in call.args.items() if is_id(name, value)]
        later = (
            other
            for other in attempts[at + 1 :]
            if other.tool == call.tool
            and not any(_both_said(call.args[n], other.args.get(n), request) for n in named)
        )
        if outcomes.write_failed(call) and all(map(outcomes.write_failed, later)):
            return call
    return None


def _both_said(first: object, second: object, request: str) -> bool:
    texts = {as_text(first).lower(), as_text(second).lower()}
    return len(texts) == 2 and all(occurs(text, request.lower()) for text in texts)
