"""`asked`: a write runs only if it was ordered, outright and for the first time."""

import re
from dataclasses import replace
from functools import partial
from statistics import fmean

from surestep.checks.effects import known_effect
from surestep.checks.facts import Facts, Proposal
from surestep.checks.judge import CLEAR_FROM, Judging, Opinion, opinion_of, wording
from surestep.checks.verdicts import PASS, Hold, Revise, Verdict
from surestep.language import relevance
from surestep.language.clauses import (
    affirmed,
    clauses,
    has_words_for,
    is_negated,
    is_question,
    jobs,
)
from surestep.prompts import say
from surestep.protocols import repeats
from surestep.sources.said import is_said
from surestep.text.formatting import clip, one_line
from surestep.types import changes_in

# How far a question mark leans a judgement.
_QUESTION_WEIGHT = 0.1
# In log odds. Nearer than this, the rest of a long prompt sways a score more than the question.
_FAINT_BELOW = 3
_LONGEST_QUOTED = 6000


def once(facts: Facts, call: Proposal) -> Verdict:
    """The same write again is not the model's to decide on."""
    view, last = facts.view, facts.view.history[-1:]
    same = partial(repeats.is_the_same, call.request, tools=view.all_tools)
    if any(earlier.refused and same(earlier) for earlier in view.calls):
        return Revise("declined", {"tool": call.tool.name}, [], otherwise=Hold("repeat"))
    shown = [held for past in last if past.waiting for held in past.waiting.held]
    refused = [earlier for past in last for earlier in past.calls if earlier.refused]
    if any(map(same, (*shown, *refused))) or any(earlier.refused for earlier in view.calls):
        return Hold("order")
    if call.tool.repeatable:
        return PASS
    before = [change for past in view.history for change in changes_in(past.calls)]
    tries = [change for change in (*before, *facts.changes) if same(change)]
    lately = [*(c for past in last for c in changes_in(past.calls)), *facts.changes]
    # Tried again, it is seldom worded quite the same.
    tries = tries[-1:] + [change for change in lately if change.tool == call.tool.name][-1:]
    if any(change.outcome == "unknown" for change in tries):
        return Hold("cut_off")
    own = [*facts.changes, *(c for past in last if past.broken for c in changes_in(past.calls))]
    return Hold("repeat") if any(map(same, own)) else PASS


def outright(facts: Facts, call: Proposal) -> Verdict:
    """Code cannot tell whether a condition is met, or how far a "not" reaches."""
    if has_words_for("conditions", facts.request):
        return Hold("condition")
    said = [origin.value for origin in call.origins if origin.kind == "said"]
    parts = (*relevance.spellings(call.tool.name)[:1], *said) if is_negated(facts.request) else ()
    named = (part for part in parts if is_said(part, facts.request, facts.today))
    is_wanted = all(is_said(part, affirmed(facts.request), facts.today) for part in named)
    return PASS if is_wanted else Hold("order")


def ordered(facts: Facts, call: Proposal) -> Judging[Verdict]:
    name, fault, choices = call.tool.name, "other_action", None
    if not facts.profile.calibrated:
        opinion = yield from facts.judge.opinion("ordered", case_for(facts, call))
    elif (opinion := (yield from is_an_order(facts))) == "no":
        fault, choices = "not_asked", facts.untried() * (not facts.view.calls)
    elif opinion == "yes" and (meant := (yield from _action(facts, name))) != name:
        strays = facts.changes and len(jobs(facts.request)) == 1
        opinion, choices = "no" if meant or strays else "unsure", [meant] if meant else []
    elif (yield from _is_faint(facts)) and _are_near((yield from facts.judge.scale("orders"))):
        opinion = "unsure"
    if opinion == "yes":
        return PASS
    if known_effect(call.tool, facts.judge) == "unsure":
        return Hold("effect")
    if opinion == "unsure":
        return Hold("order")
    return Revise(fault, {"tool": name}, choices, otherwise=Hold("order"))


def case_for(facts: Facts, call: Proposal) -> str:
    view = facts.view
    talk = [f"User: {past.question}\nAssistant: {past.answer}" for past in view.history[-3:]]
    results = "\n".join(f"{c.text} -> {c.observation}" for c in facts.known.all_calls[-8:][::-1])
    return say(
        "case",
        briefing=view.briefing.strip(),
        results=clip(results, _LONGEST_QUOTED),
        talk="\n".join([*(clip(said, _LONGEST_QUOTED) for said in talk), f"User: {view.message}"]),
        tool=call.tool.line,
        call=clip(call.request.text, _LONGEST_QUOTED),
    )


def _action(facts: Facts, proposed: str) -> Judging[str | None]:
    """The write that the user's words point at, or else that the model clearly chooses."""
    done = {change.tool for change in facts.changes} - {proposed}
    names = (*facts.tools_that(write=True), proposed)
    tools = {name: facts.view.all_tools[name] for name in names if name not in done}
    has_one_job = len(jobs(facts.request)) == 1
    if done and has_one_job and not relevance.words(proposed) & facts.unspent(facts.changes):
        return None  # It has tried that job, and wanders on.
    scores = relevance.scores(affirmed(facts.request), tools)
    best = [name for name in tools if scores[name] == max(scores.values())]
    if best == [proposed] and scores[proposed]:
        return proposed
    lines = [f"{name}: {one_line(tool.description, 200)}" for name, tool in tools.items()]
    words = wording("choice")
    options = [*lines, words["no_action"]]
    at = yield from facts.judge.choice(words["action"], options, facts.request, at_least=0.7)
    return None if at is None else [*tools, None][at]


def _is_faint(facts: Facts) -> Judging[bool]:
    """Whether a plain order and a plain question get nearly the same odds in its own prompt."""
    guided = facts.guided
    if not (facts.view.model.token_probs and guided and guided.intent_prompt(facts.shown)):
        return False
    return _are_near((yield from facts.judge.scale("orders", guided.intent_probe)))


def _are_near(scale: tuple[float, float] | None) -> bool:
    return not scale or scale[1] - scale[0] < _FAINT_BELOW


def is_an_order(facts: Facts) -> Judging[Opinion]:
    """Whether a small model takes the message to want something changed."""
    message, judge = facts.view.question, facts.judge
    # "Two" is no order by itself, and neither is "never mind".
    replies = facts.follows_an_order and not is_question(message)
    if replies and (yield from judge.opinion("supplies", message)) == "yes":
        return "yes"
    opinion = opinion_of((yield from _lean(facts)))
    *first, _ = re.split(r"(?<=[.!] )|(?<=[。！])", message.strip())
    statement = "".join(first).strip() if is_question(message) else message
    if opinion != "yes" and statement not in ("", message):  # As in "Book it. What is its number?"
        is_clear = ((yield from judge.lean("orders", statement)) or 0) >= CLEAR_FROM
        opinion = "yes" if is_clear else opinion
    if opinion != "yes" or not statement or not facts.view.model.token_probs:
        return opinion
    # "I moved it yesterday" passes for an order. One that follows a remark is outweighed by it.
    for text in (statement, next(filter(None, reversed(clauses(statement))), statement)):
        if (yield from judge.opinion("remarks", text)) == "no":
            return "yes"
    return "unsure"


def _lean(facts: Facts) -> Judging[float | None]:
    """First in the model's own prompt, where it costs one token, and then apart if need be."""
    view, judge = replace(facts.shown, steps=(), closing=False, ordered=None), facts.judge
    prior = -_QUESTION_WEIGHT if is_question(view.question) else _QUESTION_WEIGHT
    first, guided = None, facts.guided
    if guided and (prompt := guided.intent_prompt(view)) and not (yield from _is_faint(facts)):
        middle = wording("orders")["middle_in_prompt"]
        first = yield from judge.lean_on("orders", prompt, guided.intent_probe, middle)
    # There it copies the last turn's verdict, which no probe allows for.
    last = view.history[-1].ordered if view.history else None
    if first is not None and last == (first > 0) and (last or prior > 0):
        first = None
    if first is not None and abs(first + prior) >= CLEAR_FROM:
        return first + prior
    leans = [first, (yield from judge.lean("orders", view.question))]
    known = [lean for lean in leans if lean is not None]
    lean = fmean(known) + prior if known else None
    # An order that follows its reason reads like a remark, so a faint no to a statement is doubt.
    is_a_statement = not (is_question(view.question) or is_negated(view.question))
    return None if lean and lean < 0 and first is not None and is_a_statement else lean
