"""Letting an answer through only if it is true to what happened, and not given too soon."""

import re

from surestep.events import Checked
from surestep.evidence import citations, claims, names, outcomes, persistence, receipts
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.parameters import is_searched_for
from surestep.evidence.values import values_in
from surestep.protocols import quoting, relevance
from surestep.protocols.labels import without_labels
from surestep.protocols.language import is_written_in, users_language
from surestep.protocols.steps import Answer, Decision, Retry, StepInput
from surestep.text.formatting import as_text
from surestep.types import Call

_SHORTEST_ECHOED = 8
_ECHOED_SHARE = 0.9


def review(inquiry: Inquiry, answer: Answer) -> Checking[Decision]:
    checks = {
        "values": _asks,
        "persist": persistence.review,
        "sources": _sources,
        "claims": claims.review,
        "wording": _wording,
    }
    for name, check in checks.items():
        if name in inquiry.enabled and inquiry.view.all_tools:
            outcome = yield from check(inquiry, answer)
            if isinstance(outcome, Retry) or outcome.stuck:
                return outcome
            answer = outcome
    return answer


def _asks(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """A model that was told to ask for a value has to ask."""
    told = inquiry.view.told
    if not (told and told.parameter and told.start):
        return answer
    reason = f"the answer does not ask for {told.parameter}"
    if (yield from _suggests_a_guess(inquiry, answer)):
        return (yield from inquiry.end("values", reason, "ask", parameter=told.parameter))
    if is_question(answer.text):
        return answer
    if answer.text.startswith(told.start):
        return answer.model_copy(update={"text": answer.text.rstrip(".。") + "?"})
    if "values" not in inquiry.thorough:
        return answer
    return (yield from inquiry.end("values", reason, "ask", parameter=told.parameter))


def _suggests_a_guess(inquiry: Inquiry, answer: Answer) -> Checking[bool]:
    """A weak model puts the value that it made up into its question, or makes up another."""
    view = inquiry.view
    if "values" not in inquiry.thorough or not _invented(answer, view, view.briefing):
        return False
    return not (yield from inquiry.judge.can("gives"))


def _invented(answer: Answer, view: StepInput, instructions: str) -> list[str]:
    return receipts.check(answer.text, view.message, view.calls, view.history, instructions)[1]


def _sources(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """An answer that no tool was asked for has to be general knowledge."""
    view = inquiry.view
    if view.calls and all(call.passages for call in view.calls):
        return (yield from _from_passages(inquiry, answer))
    if view.calls:
        return (yield from _after_nothing(inquiry, answer))
    found, unsupported = receipts.check(answer.text, view.message, [], view.history, view.briefing)
    remembered = any(past.calls for past in view.history)
    if [receipt.source for receipt in found if receipt.kind == "date"] == ["instructions"]:
        remembered = not any(relevance.scores(view.question, view.tools).values())
    # A write that was stopped is no try at looking it up.
    untried = len(view.steps) == inquiry.sent_back("not_asked")
    if not unsupported and (remembered or is_question(answer.text) or not untried):
        return answer
    searches = yield from _searches_for_a_name(inquiry)
    if not unsupported and view.steps and not (searches or (yield from _names_a_reader(inquiry))):
        return answer
    if view.examples and not view.examples[-1].calls and not unsupported:
        return answer
    thorough = "sources" in inquiry.thorough
    verdict = (yield from inquiry.judge.verdict("general", view.question)) if thorough else None
    about_the_tools = any(relevance.scores(view.question, view.tools).values()) or any(
        value.kind == "identifier" for value in values_in(view.question)
    )
    if verdict == "yes" or (verdict != "no" and not about_the_tools):
        if thorough:
            yield Checked(check="sources", passed=True, reason="the answer is general knowledge")
        return answer
    readers = (yield from inquiry.tools_that(write=False)) if thorough else []
    if readers and untried and not view.closing:
        insists = bool(searches and view.steps)  # It has had the choice of none.
        choices = searches if insists else readers
        retry = yield from inquiry.send_back(
            "sources", "from_nowhere", answer.text, choices=choices
        )
        return retry.model_copy(update={"insists": insists})
    if unsupported and thorough:
        yield Checked(check="sources", passed=False, reason=f"nothing gives {unsupported[0]}")
    return answer.model_copy(update={"from_nowhere": True})


def _searches_for_a_name(inquiry: Inquiry) -> Checking[list[str]]:
    """If a write was stopped, the tools that could search for whom the question names."""
    if not (inquiry.view.steps and names.with_capitals(inquiry, inquiry.unspent([]))):
        return []
    tools = (inquiry.view.tools[name] for name in (yield from inquiry.tools_that(write=False)))
    return [tool.name for tool in tools if any(map(is_searched_for, tool.properties))]


def _names_a_reader(inquiry: Inquiry) -> Checking[bool]:
    readers = yield from inquiry.tools_that(write=False)
    return bool(relevance.words(" ".join(readers)) & relevance.words(inquiry.view.question))


def _from_passages(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """A search always finds something, and a small model answers whether or not that says so."""
    view = inquiry.view
    passages = [passage for call in view.calls for passage in call.passages]
    if "sources" not in inquiry.thorough or view.closing or inquiry.sent_back("no_passage"):
        return answer
    if citations.behind(answer.text, view.question, passages) or is_question(answer.text):
        return answer
    invented = _invented(answer, view, view.briefing)
    if not invented and citations.in_other_words(answer.text, passages):
        return answer
    return (
        yield from inquiry.send_back(
            "sources", "no_passage", answer.text, choices=[], start="failed"
        )
    )


def _after_nothing(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """After a call that gave nothing, a new value is more likely made up than worked out."""
    view = inquiry.view
    empty = [call.tool for call in view.calls if outcomes.found_nothing(call)]
    if "sources" not in inquiry.thorough or not empty:
        return answer
    # Today's date would stand in for any that was not found, unless it is what was looked for.
    for_today = any(day in view.date_line for call in view.calls for day in _dates(call))
    sought = view.briefing if for_today else view.instructions
    invented = _invented(answer, view, sought)
    if not invented or view.closing or inquiry.sent_back("invented"):
        return answer
    if (yield from inquiry.attempted_writes()):  # A write that works often returns nothing.
        return answer
    return (
        yield from inquiry.send_back(
            "sources",
            "invented",
            answer.text,
            choices=[],
            start="failed",
            value=invented[0],
            tool=empty[0],
        )
    )


def _dates(call: Call) -> list[str]:
    text = as_text(call.args)
    return [text[value.start : value.end] for value in values_in(text) if value.kind == "date"]


def _is_an_echo(text: str, view: StepInput) -> bool:
    if text == users_language(view).thought:
        return True
    asked = view.question.strip()
    own, theirs = relevance.words(text), relevance.words(asked)
    reworded = view.ordered is False and 2 * len(own & theirs) > max(len(own), len(theirs))
    asks = is_question(text) and not re.search("[.!] |[。！]", text)
    if asks and (reworded or text.rstrip("?？") in asked):
        return True
    rest = text.removeprefix(users_language(view).start("answer")).strip()
    again = text.endswith(asked) if is_question(asked) else _adds_nothing(rest.rstrip(".。"), asked)
    return again and len(asked) > _SHORTEST_ECHOED


def _adds_nothing(text: str, asked: str) -> bool:
    """Whether it is the message, with at most a few characters left out."""
    remaining = iter(asked)
    is_most = len(text) >= _ECHOED_SHARE * len(asked.rstrip(".。"))
    return is_most and all(character in remaining for character in text)


def _results_instead(inquiry: Inquiry, answer: Answer) -> Checking[Answer]:
    """For a model that cannot put the last result into the user's language."""
    if not (text := inquiry.last_result()):
        return answer
    yield Checked(check="wording", passed=False, reason="the answer repeats the question")
    return Answer(text=text, stuck=True)


def _wording(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view = inquiry.view
    text = without_labels(answer.text, observes=not quoting.answer_stop(view))
    if text and text != answer.text:
        yield Checked(check="wording", passed=False, reason="protocol text was cut from the answer")
        answer = answer.model_copy(update={"text": text})
    if view.calls and _is_an_echo(text, view):
        if view.closing or inquiry.sent_back("echo"):
            return (yield from _results_instead(inquiry, answer))
        return (yield from inquiry.send_back("wording", "echo", text, choices=[], start="answer"))
    language = users_language(view)
    results = [call.observation for call in view.calls]
    if view.closing or inquiry.sent_back("language") or is_written_in(language, text, results):
        return answer
    told = inquiry.view.told
    if told and told.start:
        return answer  # It was started in the right language, and starting again would lose that.
    return (
        yield from inquiry.send_back(
            "wording", "language", answer.text, choices=[], start="answer", language=language.name
        )
    )
