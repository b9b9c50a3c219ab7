"""Sending back an answer that comes before the job is done."""

import re

from surestep.evidence import omissions, outcomes, second_tries, spelling
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.lookups import named_after
from surestep.evidence.parameters import is_id, is_searched_for, needs_amount, needs_id, options_of
from surestep.evidence.records import is_one_record, records_in
from surestep.evidence.values import values_in
from surestep.protocols import relevance, sums
from surestep.protocols.steps import Answer, Retry
from surestep.protocols.tool_schema import ToolSchema
from surestep.text.formatting import as_text, leaves, occurs, one_line
from surestep.types import Call

_NUMBER = re.compile(r"-?[\d.,]+")


def review(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view, told = inquiry.view, inquiry.view.told
    if view.closing or (told and told.choices == () and told.fault not in ("not_asked", "enough")):
        return answer
    if attempts := (yield from inquiry.attempted_writes()):
        if retry := (yield from second_tries.with_its_id(inquiry, answer)):
            return retry
        if not (left := (yield from _left_undone(inquiry, attempts))):
            return (yield from _second_record(inquiry, answer, attempts[-1])) or answer
        return (
            yield from inquiry.send_back("persist", "left", answer.text, choices=[left], tool=left)
        )
    if view.calls and (outcomes.failed(view.calls[-1]) or _all_fruitless(view.calls)):
        last = view.calls[-1]
        reads = (yield from inquiry.effect(last.tool)) == "no"
        if reads and (retry := (yield from spelling.respell(inquiry, last, fruitless=True))):
            return retry
        if reads and (retry := (yield from spelling.shorten(inquiry, last))):
            return retry
        if inquiry.sent_back("found_nothing") or not (others := (yield from _others(inquiry))):
            return answer
        return (
            yield from inquiry.send_back(
                "persist",
                "found_nothing",
                answer.text,
                choices=others,
                tool=last.tool,
                others=", ".join(others),
            )
        )
    if retry := (yield from _unfinished_chain(inquiry, answer)):
        return retry
    # A reply to our own question is not met with another.
    asks = is_question(answer.text) and inquiry.request == view.question
    if asks and view.goal and (yield from _may_need_nothing(inquiry, view.goal)):
        return (
            yield from inquiry.send_back(
                "persist", "asks_early", answer.text, choices=[view.goal], tool=view.goal
            )
        )
    if inquiry.just_sent_back("not_done") or asks or inquiry.delegated:
        return answer
    if view.ordered:
        if not (writers := (yield from awaited(inquiry))):
            return answer
        return (yield from inquiry.send_back("persist", "not_done", answer.text, choices=writers))
    if not view.calls or inquiry.sent_back("unanswered"):
        return answer
    if gap := (yield from _gap(inquiry)) or (yield from _bare_id(inquiry, answer)):
        tool, word = gap
        return (
            yield from inquiry.send_back(
                "persist", "unanswered", answer.text, choices=[tool], tool=tool, word=word
            )
        )
    return answer


def _may_need_nothing(inquiry: Inquiry, goal: str) -> Checking[bool]:
    """A small model asks for what it was told. A call's values would show what is really missing.

    They would not show a guessed true or false, a guess among the last answer's records, or a limit
    that is left out. And instructions may tell the model to ask.
    """
    view, tool = inquiry.view, inquiry.view.all_tools[goal]
    results = (call.observation for past in view.history[-1:] for call in past.calls)
    if view.steps or view.instructions:
        return False
    if inquiry.follows_a_look_up and not all(map(is_one_record, results)):
        return False
    optional = (field for name, field in tool.properties.items() if name not in tool.required)
    unchecked = "boolean" in leaves(tool.parameters) or any(
        f.get("default") is None for f in optional
    )
    if unchecked or "values" not in inquiry.thorough:
        return False
    return (yield from inquiry.writes(goal))


def _unfinished_chain(inquiry: Inquiry, answer: Answer) -> Checking[Retry | None]:
    view = inquiry.view
    if not view.calls or view.ordered:
        return None
    *earlier, last = view.calls
    result = one_line(last.observation, 60)
    failed = [c for c in earlier if outcomes.failed(c) and c.tool != last.tool]
    arithmetic = [name for name, tool in view.tools.items() if sums.is_arithmetic(tool)]
    spare = omissions.unused(view)
    likes = [value for value in spare if omissions.is_like_an_argument(value, last)]
    leads: list[tuple[str, list[str], str]] = []
    if failed and sum(call.tool == failed[-1].tool for call in view.calls) == 1:
        leads.append(("try_again", [failed[-1].tool], result))
    leads += [("same_for", [last.tool], value) for value in likes[:1]]
    if spare and arithmetic and _NUMBER.fullmatch(result) and _NUMBER.fullmatch(spare[0]):
        leads.append(("combine", arithmetic, spare[0]))
    for fault, choices, value in leads:
        if choices[0] in view.all_tools and not inquiry.sent_back(fault):
            words = {"tool": choices[0], "value": value, "result": result}
            return (
                yield from inquiry.send_back(
                    "persist", fault, answer.text, choices=choices, **words
                )
            )
    return None


def _second_record(inquiry: Inquiry, answer: Answer, done: Call) -> Checking[Retry | None]:
    """The answer tells of a record that no call took, and the words about it are an order too."""
    view = inquiry.view
    if inquiry.sent_back("same_for") or outcomes.write_failed(done):
        return None
    for value in omissions.unused(view):
        if is_id("", value) and omissions.is_like_an_argument(value, done):
            rest = omissions.after_the_used(view, value)
            if value in answer.text and (yield from inquiry.clearly("orders", rest)):
                return (
                    yield from inquiry.send_back(
                        "persist",
                        "same_for",
                        answer.text,
                        choices=[done.tool],
                        tool=done.tool,
                        value=value,
                    )
                )
    return None


def awaited(inquiry: Inquiry) -> Checking[list[str]]:
    """The writes that an order may be waiting for. Some orders need only a tool that reads."""
    view, writers = inquiry.view, (yield from inquiry.tools_that(write=True))
    if view.goal is None or view.goal in writers:
        return [view.goal] if view.goal else writers
    unspent = inquiry.unspent(view.calls)
    return [name for name in writers if _names(view.tools[name]) & unspent]


def _all_fruitless(calls: list[Call]) -> bool:
    return all(map(outcomes.found_nothing, calls))


def _gap(inquiry: Inquiry) -> Checking[tuple[str, str] | None]:
    """A word of the question that nothing so far is about, and the one unused tool that is."""
    view = inquiry.view
    unspent = inquiry.unspent(view.calls)
    for call in view.calls:
        unspent -= relevance.words(call.observation)
    readers = [view.tools[name] for name in (yield from inquiry.tools_that(write=False))]
    if not omissions.unused(view):  # One word is too little to have a result taken for an amount.
        named = relevance.words(view.question)
        readers = [t for t in readers if not needs_amount(t) or relevance.words(t.name) <= named]
    for word in relevance.spellings(view.question):
        stem = relevance.words(word) & unspent
        about = [tool.name for tool in readers if stem & _topics(tool)]
        if len(about) == 1:
            return about[0], word
    return None


def _bare_id(inquiry: Inquiry, answer: Answer) -> Checking[tuple[str, str] | None]:
    """The answer hands on the id by which a record points at another, and a tool would open it."""
    view = inquiry.view
    records = records_in(view.calls[-1].observation) if view.model.small else []
    if len(records) != 1 or any(is_id(w, "") for w in relevance.spellings(view.question)):
        return None
    untried = set((yield from inquiry.tools_that(write=False))) - {c.tool for c in view.calls}
    for key, value in list(records[0].items())[1:]:
        text = as_text(value)
        if is_id(key, "") and occurs(text, answer.text) and text not in view.question:
            openers = named_after(key, sorted(untried))
            if len(openers) == 1:
                return openers[0], f"name for {key} {text}"
    return None


def _topics(tool: ToolSchema) -> frozenset[str]:
    return _names(tool) | relevance.words(tool.description)


def _names(tool: ToolSchema) -> frozenset[str]:
    """The words of its name and of the options that it offers."""
    return relevance.words(f"{tool.name} {[*map(options_of, tool.properties.values())]}")


def _left_undone(inquiry: Inquiry, attempts: list[Call]) -> Checking[str | None]:
    """A second write that the message both names and asks for."""
    if inquiry.sent_back("left") or any(map(outcomes.write_failed, attempts)):
        return None
    unspent = inquiry.unspent(attempts)
    for name in (yield from inquiry.tools_that(write=True)):
        if relevance.words(name) & unspent and (yield from inquiry.means(name)) == "yes":
            return name
    return None


def _others(inquiry: Inquiry) -> Checking[list[str]]:
    """The tools that read, have not been tried, and speak of what was looked for."""
    view = inquiry.view
    untried = {name: view.tools[name] for name in (yield from inquiry.untried())}
    if _all_fruitless(view.calls) and not any(values_in(inquiry.request)):  # There is no id yet.
        untried = {name: tool for name, tool in untried.items() if not needs_id(tool)}
    if (last := view.all_tools.get(view.calls[-1].tool)) is None:  # Tools can change in a turn.
        return list(untried)
    given = view.calls[-1].args
    by_id = any(is_id(name, given[name]) and not is_searched_for(name) for name in given)
    if view.calls[-1].observation == "[]" and (needs_id(last) or (by_id and len(given) == 1)):
        # A record may have no entries. That is the answer, unless the id went to the wrong tool.
        fit = relevance.scores(view.question, {**untried, last.name: last})
        return [name for name in untried if fit[name] and fit[name] >= fit[last.name]]
    tried = (view.all_tools.get(call.tool, last) for call in view.calls)
    about = " ".join(f"{tool.name} {tool.description}" for tool in tried)
    scores = relevance.scores(f"{view.question} {about}", untried)
    # With no description, a tool has too few words to be ruled out by.
    fitting = [
        n for n, tool in untried.items() if scores[n] or not (tool.required and tool.description)
    ]
    can_shorten = any(len(str(value).split()) > 1 for value in given.values())
    # A filter that was refused, or that matched nothing, can be put otherwise.
    has_filters = bool(given.keys() - set(last.required))
    return fitting + [last.name] * (has_filters or (can_shorten and not view.calls[-1].error))
