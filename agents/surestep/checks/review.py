"""The list of checks, and running them on a step's calls or its answer."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, TypeVar

from surestep import prompts
from surestep.checks import (
    asked,
    briefs,
    claims,
    denials,
    persist,
    required_calls,
    routing,
    sources,
    values,
    wording,
)
from surestep.checks.effects import changes_by_sql, effect_of, known_effect
from surestep.checks.facts import Brief, Facts, Proposal
from surestep.checks.judge import Judging
from surestep.checks.verdicts import PASS, Hold, Pass, Revise, Say, Verdict
from surestep.events import Checked, Event
from surestep.protocols import repeats
from surestep.protocols.base import Ask
from surestep.protocols.steps import Answer, Calls, Decision, Retry
from surestep.sources.origins import origins
from surestep.sources.outcomes import account

T = TypeVar("T")
Checking = Generator[Ask | Event, Any, T]
Check = Callable[[Facts, T], Verdict | Judging[Verdict]]
# Each has the name by which it is turned on, and that of the help which it is, if it is help.
Listed = Sequence[tuple[str, str, Check[T]]]

ON_READS: Listed[Proposal] = (
    ("sources", "", sources.not_copied),
    ("sources", "", sources.needed),
    ("persist", "look_up", persist.look_up),
    ("persist", "search", routing.routed),
)
ON_WRITES: Listed[Proposal] = (
    ("sources", "", sources.not_copied),
    ("asked", "", asked.once),
    ("asked", "", briefs.inherited),
    ("asked", "", asked.ordered),
    ("persist", "look_up", persist.look_up),
    ("persist", "look_up", persist.other_record),
    ("values", "", values.known),
    ("asked", "", asked.outright),
    ("values", "", values.complete),
    ("values", "", values.in_place),
    ("values", "", values.sure),
)
ON_ANSWERS: Listed[Answer] = (
    ("persist", "finish", persist.finish),
    ("sources", "", sources.looked_up),
    ("sources", "", denials.searched),
    ("sources", "", denials.borne_out),
    ("sources", "", sources.supported),
    ("sources", "", sources.up_to_date),
    ("claims", "", claims.true),
    ("wording", "", wording.no_echo),
    ("wording", "", wording.in_language),
    ("wording", "", wording.clean),
)
# A step is sent back for a fault once between two calls, and this often in a turn for all faults.
_REVISIONS = 5
_NOT_AGAIN = ("repeat", "cut_off")


@dataclass(frozen=True)
class Reviewed:
    decision: Decision
    writes: dict[int, bool] = field(default_factory=dict)
    """The calls that write, by place, and whether that is only assumed."""
    doubts: dict[int, tuple[Proposal, list[Hold]]] = field(default_factory=dict)
    briefs: dict[int, Brief] = field(default_factory=dict)
    asks: bool = False
    """The answer asks for a value, without which a write cannot run."""


def review(facts: Facts, decision: Decision) -> Checking[Reviewed]:
    if isinstance(decision, Retry):
        return Reviewed(decision)
    if demand := required_calls.review(facts, decision):
        said = decision.text if isinstance(decision, Answer) else str(decision.requests[0])
        return Reviewed((yield from _sent_back(facts, "tool_choice", demand, said)))
    if isinstance(decision, Calls):
        return Reviewed(decision) if facts.view.closing else (yield from _calls(facts, decision))
    if not facts.view.all_tools:
        return Reviewed(decision)
    for name, verdict in (yield from _verdicts(facts, ON_ANSWERS, decision)):
        if isinstance(verdict, Revise):
            return Reviewed((yield from _sent_back(facts, name, verdict, decision.text)))
        if isinstance(verdict, Say):
            yield Checked(check=name, passed=False, reason=verdict.reason)
            decision = decision.model_copy(update={"text": verdict.text, "stuck": verdict.stuck})
        elif isinstance(verdict, Pass):
            decision = decision.model_copy(update={"from_nowhere": verdict.from_nowhere})
    return Reviewed(decision)


def _calls(facts: Facts, calls: Calls) -> Checking[Reviewed]:
    """The calls are passed on as they are. If one is sent back, so is the whole step."""
    view, found = facts.view, Reviewed(calls)
    repeated = repeats.among(calls.requests, view.acted, view.all_tools)
    first = {request.text: at for at, request in reversed(list(enumerate(calls.requests)))}
    for at, request in enumerate(calls.requests):
        tool, confirming = view.all_tools[request.tool], facts.confirming[request.tool]
        is_guarded = {"asked", "values"} & facts.checks.keys() or confirming == "always"
        if is_guarded and ("asked" in facts.checks or not view.model.scripted):
            yield from effect_of(tool, facts.judge)
        effect = "yes" if changes_by_sql(request, tool) else known_effect(tool, facts.judge)
        if writes := effect != "no":
            found.writes[at] = effect is None
        if tool.delegates:
            found.briefs[at] = briefs.brief_for(facts, request, tool)
        if repeated[at] and len(view.must_call) != 1:
            # It does not run, unless a strong model means it twice and the user agrees.
            is_meant = first[request.text] < at and not view.must_call
            can_ask = is_guarded and confirming != "never" and not facts.profile.wary
            if writes and is_meant and can_ask:
                found.doubts[at] = Proposal(request, tool, True, (), ()), [Hold("repeat")]
            continue
        is_traced = (writes and is_guarded) or "persist" in facts.checks or view.examples
        traced = origins(request, tool, facts.known) if is_traced and not tool.delegates else []
        beside = [*calls.requests[:at], *calls.requests[at + 1 :]]
        call, holds, name = Proposal(request, tool, writes, traced, beside), [], "asked"
        for name, verdict in (yield from _verdicts(facts, ON_WRITES if writes else ON_READS, call)):
            if isinstance(verdict, Hold) and confirming == "never" and verdict.why in _NOT_AGAIN:
                again = Revise("again", {"tool": tool.name}, [], otherwise=Say("", "it has run"))
                verdict = _within_budget(facts, again)  # noqa: PLW2901
            if isinstance(verdict, Revise):
                return Reviewed((yield from _sent_back(facts, name, verdict, request.text)))
            if isinstance(verdict, Say):
                yield Checked(check=name, passed=False, reason=verdict.reason)
                text = f"{account(facts.language, view.calls)} {verdict.text}".strip()
                text = text or facts.language.say("unchanged")
                return Reviewed(Answer(text=text, stuck=True), asks=bool(verdict.text))
            holds += [verdict] if isinstance(verdict, Hold) else []
        if writes and confirming != "never" and (holds or confirming == "always"):
            found.doubts[at] = call, holds or [Hold("always")]
            yield Checked(check=name, passed=False, reason=f"{tool.name} waits for the user's yes")
        elif writes and is_guarded:
            yield Checked(check="asked", passed=True, reason=f"nothing casts doubt on {tool.name}")
    return found


def _verdicts(facts: Facts, checks: Listed[T], subject: T) -> Judging[list[tuple[str, Verdict]]]:
    """Each objection, up to the first that ends the step."""
    found: list[tuple[str, Verdict]] = []
    for name, help_name, check in checks:
        if name not in facts.checks or (help_name and help_name not in facts.profile.help):
            continue
        given = check(facts, subject)
        verdict = (yield from given) if isinstance(given, Generator) else given
        if (verdict := _within_budget(facts, verdict)) != PASS:
            found.append((name, verdict))
        if isinstance(verdict, Revise | Say):
            break
    return found


def _within_budget(facts: Facts, verdict: Verdict) -> Verdict:
    if not isinstance(verdict, Revise):
        return verdict
    latest = takewhile(lambda step: isinstance(step, Retry), reversed(facts.view.steps))
    is_spent = any(isinstance(step, Retry) and step.fault == verdict.fault for step in latest)
    is_spent |= facts.view.closing or len(facts.faults) >= _REVISIONS
    return verdict.otherwise if is_spent else verdict


def _sent_back(facts: Facts, check: str, verdict: Revise, said: str) -> Checking[Retry]:
    table = prompts.load("checks")[verdict.fault]
    words = {key: table[key].format(**verdict.words) for key in ("reason", "advice", "thought")}
    yield Checked(check=check, passed=False, reason=words["reason"])
    return Retry(
        advice=words["advice"],
        said=said,
        fault=verdict.fault,
        thought=words["thought"],
        choices=None if verdict.choices is None else tuple(verdict.choices),
        insists=table.get("insists", False),
        start=facts.language.start(verdict.start),
    )
