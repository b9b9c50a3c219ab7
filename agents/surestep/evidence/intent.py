"""Whether a message orders a change, or only asks or remarks."""

import re
from dataclasses import replace
from functools import partial
from statistics import fmean

from surestep.evidence.inquiry import CLEAR_FROM, Checking, Inquiry, is_question
from surestep.evidence.judging import Judging, Verdict, verdict_of
from surestep.protocols import prompts
from surestep.protocols.language import clauses, users_language

# How far a question mark leans the judgement of what the user wants.
_QUESTION_WEIGHT = 0.1


def order(inquiry: Inquiry) -> Checking[Verdict]:
    """Whether the user wants something changed."""
    question = inquiry.view.question
    if (yield from inquiry.agrees()) == "yes":
        return "yes"
    doubtful = is_question(question) or inquiry.to_confirm is not None
    if inquiry.unfinished and not doubtful:
        # "Two" is no order by itself, and neither is "never mind".
        supplies = yield from inquiry.judge.verdict("supplies", question)
        if supplies in ("yes", "unsure"):
            return "yes"
    verdict = yield from own_order(inquiry)
    lead = _order_within(question)
    if verdict != "yes" and lead:
        verdict = "yes" if (yield from inquiry.clearly("orders", lead)) else verdict
    verdict = verdict or ("unsure" if doubtful else "yes")
    statement = lead if is_question(question) else question
    if verdict != "yes" or not statement or not (yield from _only_remarks(inquiry, statement)):
        return verdict
    # "We are four" is no remark if it answers a question about an order.
    before = _with_what_it_follows(inquiry).removesuffix(question).strip()
    return "unsure" if not before or (yield from _only_remarks(inquiry, before)) else "yes"


def own_order(inquiry: Inquiry) -> Judging[Verdict | None]:
    """The same for the message as it stands, whatever it replies to."""
    view, judge = replace(inquiry.view, steps=(), closing=False, ordered=None), inquiry.judge
    prior = -_QUESTION_WEIGHT if is_question(view.question) else _QUESTION_WEIGHT
    text, first = _with_what_it_follows(inquiry), None
    if text == view.question and (prompt := inquiry.protocol.intent_prompt(view)):
        probe = partial(inquiry.protocol.intent_probe, view.model)
        if (yield from judge.is_faint("orders", probe)):
            return (yield from _order_apart(inquiry, text, prior))
        middle = prompts.load("judgements")["orders"]["middle_in_prompt"]
        first = yield from judge.lean_on("orders", prompt, probe, middle)
    # In its own prompt a small model copies the last turn's verdict, which no probe allows for.
    last = view.history[-1].ordered if view.history else None
    copied = first is not None and last == (first > 0) and (last or prior > 0)
    if first is not None and not copied and abs(first + prior) >= CLEAR_FROM:
        return verdict_of(first + prior)
    second = yield from judge.lean("orders", text)
    return _mean_verdict([None if copied and second is not None else first, second], prior)


def _with_what_it_follows(inquiry: Inquiry) -> str:
    """After a turn that was not judged, a reply is read with the message before it."""
    view = inquiry.view
    unjudged = view.history and view.history[-1].ordered is None and inquiry.to_confirm is None
    return inquiry.request if unjudged else view.question


def _order_apart(inquiry: Inquiry, text: str, prior: float) -> Judging[Verdict | None]:
    """By judgements with no tools in sight. A plain question needs only the first."""
    first = yield from inquiry.judge.lean("aims", text)
    if first is not None and first + prior <= -CLEAR_FROM:
        return "no"
    leans = [first, (yield from inquiry.judge.lean("orders", text))]
    is_clear = _mean_verdict(leans, prior - CLEAR_FROM) == "yes"
    if not is_clear and users_language(inquiry.view).code != "en":
        english = (yield from inquiry.translated(text)).strip()
        # It understands even its own poor translation better, so that counts as both.
        leans += [(yield from inquiry.judge.lean("aims", english))] * 2
    return _mean_verdict(leans, prior)


def _only_remarks(inquiry: Inquiry, statement: str) -> Checking[bool]:
    """Whether it is as in "I moved it yesterday", which a small model takes for an order."""
    view, judge = inquiry.view, inquiry.judge
    # Without probabilities to weigh it by, such a model calls most orders remarks too.
    if not (view.model.small and view.model.token_probs):
        return False
    if (yield from judge.verdict("remarks", statement)) != "yes":
        return False
    english = (yield from inquiry.in_english()) and (yield from inquiry.translated(statement))
    # An order often comes after a remark, and is then outweighed by it.
    for text in (statement, english):
        last = next(filter(None, reversed(clauses(text))), "")
        if last and (yield from judge.verdict("remarks", last)) != "yes":
            return False
    return True


def _order_within(text: str) -> str:
    """What may be an order in a message that ends as a question.

    That is what comes before it, as in "Book it. What is its number?", or a polite frame's content.
    """
    if polite := re.fullmatch(prompts.load("language")["polite_frame"], text.strip()):
        return "".join(polite.groups())
    *first, last = re.split(r"(?<=[.!] )|(?<=[。！])", text.strip())
    return "".join(first).strip() if is_question(last) and not any(map(is_question, first)) else ""


def _mean_verdict(leans: list[float | None], prior: float) -> Verdict | None:
    known = [lean for lean in leans if lean is not None]
    return verdict_of(fmean(known) + prior) if known else None
