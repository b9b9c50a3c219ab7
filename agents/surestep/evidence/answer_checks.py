"""Letting an answer through only if it is true to what happened, and not given too soon."""

from surestep.core.events import Checked
from surestep.core.reply import Call
from surestep.core.text import as_text, call_text, occurs, one_line
from surestep.evidence import grounding, outcomes, receipts
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.values import values_in
from surestep.reasoning import prompts, relevance
from surestep.reasoning.labels import without_labels
from surestep.reasoning.language import is_written_in, users_language
from surestep.reasoning.schema import ToolSchema
from surestep.reasoning.steps import Answer, Decision, Retry

# The faults after which an answer may tell of the write that was stopped.
_ABOUT_WRITES = ("not_asked", "other_action", "not_done", "unchanged", "swapped", "missing")


def reminder(inquiry: Inquiry) -> str:
    """After a fruitless search, a small model takes whatever it finds next for what it sought."""
    calls = inquiry.view.calls
    if "persist" not in inquiry.enabled or len(calls) < 2 or inquiry.view.ordered:
        return ""
    found = relevance.words(" ".join(c.observation for c in calls if not outcomes.failed(c)))
    for term in calls[0].args.values() if outcomes.found_nothing(calls[0]) else ():
        sought = relevance.words(as_text(term))
        if sought and sought <= relevance.words(inquiry.request) and not sought & found:
            return str(prompts.load("checks")["not_there"]["thought"]).format(term=term)
    return ""


def review(inquiry: Inquiry, answer: Answer) -> Checking[Decision]:
    checks = {"persist": _persist, "sources": _sources, "claims": _claims, "wording": _wording}
    for name, check in [("values", _asks), *checks.items()]:
        if name in inquiry.enabled and inquiry.view.all_tools:
            outcome = yield from check(inquiry, answer)
            if isinstance(outcome, Retry) or outcome.stuck:
                return outcome
            answer = outcome
    return answer


def _told(inquiry: Inquiry) -> Retry | None:
    last = inquiry.view.steps[-1] if inquiry.view.steps else None
    return last if isinstance(last, Retry) else None


def _asks(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """A model that was told to ask for a value has to ask."""
    told = _told(inquiry)
    if not (told and told.parameter) or is_question(answer.text) or not told.start:
        return answer
    reason = f"the answer does not ask for {told.parameter}"
    if answer.text.startswith(told.start):
        return answer.model_copy(update={"text": answer.text.rstrip(".。") + "?"})
    if "values" not in inquiry.thorough:
        return answer
    return (yield from inquiry.end("values", reason, "ask", parameter=told.parameter))


def _persist(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view, told = inquiry.view, _told(inquiry)
    if view.closing or (told and told.choices == () and told.fault != "not_asked"):
        return answer
    if attempts := (yield from inquiry.attempted_writes()):
        if not (left := (yield from _left_undone(inquiry, attempts))):
            return answer
        return (
            yield from inquiry.send_back("persist", "left", answer.text, choices=[left], tool=left)
        )
    if view.calls and (outcomes.failed(view.calls[-1]) or _all_fruitless(view.calls)):
        if inquiry.sent_back("found_nothing") or not (others := (yield from _others(inquiry))):
            return answer
        return (
            yield from inquiry.send_back(
                "persist",
                "found_nothing",
                answer.text,
                choices=others,
                tool=view.calls[-1].tool,
                others=", ".join(others),
            )
        )
    # A reply to our own question is not met with another.
    asks = is_question(answer.text) and inquiry.request == view.question
    if inquiry.sent_back("not_done") or asks or _delegated(inquiry):
        return answer
    if view.ordered:
        if not (writers := (yield from _awaited(inquiry))):
            return answer
        return (yield from inquiry.send_back("persist", "not_done", answer.text, choices=writers))
    if view.calls and not inquiry.sent_back("unanswered") and (gap := (yield from _gap(inquiry))):
        tool, word = gap
        return (
            yield from inquiry.send_back(
                "persist", "unanswered", answer.text, choices=[tool], tool=tool, word=word
            )
        )
    return answer


def _awaited(inquiry: Inquiry) -> Checking[list[str]]:
    """The writes that an order may be waiting for. Some orders need only a tool that reads."""
    view, writers = inquiry.view, (yield from inquiry.tools_that(write=True))
    if view.goal is None or view.goal in writers:
        return [view.goal] if view.goal else writers
    return [name for name in writers if _names(view.tools[name]) & inquiry.unspent(view.calls)]


def _all_fruitless(calls: list[Call]) -> bool:
    return all(map(outcomes.found_nothing, calls))


def _gap(inquiry: Inquiry) -> Checking[tuple[str, str] | None]:
    """A word of the question that nothing so far is about, and the one unused tool that is."""
    view = inquiry.view
    unspent = inquiry.unspent(view.calls)
    for call in view.calls:
        unspent -= relevance.words(call.observation)
    readers = [view.tools[name] for name in (yield from inquiry.tools_that(write=False))]
    for word in relevance.spellings(view.question):
        stem = relevance.words(word) & unspent
        about = [tool.name for tool in readers if stem & _topics(tool)]
        if len(about) == 1:
            return about[0], word
    return None


def _topics(tool: ToolSchema) -> frozenset[str]:
    return _names(tool) | relevance.words(tool.description)


def _names(tool: ToolSchema) -> frozenset[str]:
    """The words of its name and of the options that it offers."""
    forms = (form for field in tool.properties.values() for form in field.get("anyOf", [field]))
    return relevance.words(f"{tool.name} {[form.get('enum', ()) for form in forms]}")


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
        untried = {name: tool for name, tool in untried.items() if not grounding.needs_id(tool)}
    last = view.all_tools[view.calls[-1].tool]
    scores = relevance.scores(f"{view.question} {last.name} {last.description}", untried)
    fitting = [name for name, tool in untried.items() if scores[name] or not tool.required]
    can_shorten = any(len(str(value).split()) > 1 for value in view.calls[-1].args.values())
    return fitting + [last.name] * (can_shorten and not view.calls[-1].error)


def _delegated(inquiry: Inquiry) -> bool:
    """Whether a call was made whose effect nobody here can tell."""
    tools = inquiry.view.all_tools
    return any(call.tool not in tools or tools[call.tool].delegates for call in inquiry.view.calls)


def _sources(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """An answer that no tool was asked for has to be general knowledge."""
    view = inquiry.view
    if view.calls:
        return (yield from _after_nothing(inquiry, answer))
    unsupported = receipts.check(answer.text, view.question, [], view.history, view.instructions)[1]
    remembered = any(past.calls for past in view.history)
    if not unsupported and (remembered or is_question(answer.text) or view.steps):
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
    if readers and not (view.closing or view.steps):
        return (
            yield from inquiry.send_back("sources", "from_nowhere", answer.text, choices=readers)
        )
    if unsupported and thorough:
        yield Checked(check="sources", passed=False, reason=f"nothing gives {unsupported[0]}")
    return answer.model_copy(update={"from_nowhere": True})


def _after_nothing(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    """After a call that gave nothing, a new value is more likely made up than worked out."""
    view = inquiry.view
    if "sources" not in inquiry.thorough or not any(map(outcomes.found_nothing, view.calls)):
        return answer
    said = (view.question, view.calls, view.history, view.instructions)
    invented = receipts.check(answer.text, *said)[1]
    if not invented or view.closing or inquiry.sent_back("invented"):
        return answer
    if (yield from inquiry.attempted_writes()):  # A write that works often returns nothing.
        return answer
    return (
        yield from inquiry.send_back(
            "sources", "invented", answer.text, choices=[], start="failed", value=invented[0]
        )
    )


def _claims(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view, told = inquiry.view, _told(inquiry)
    attempts = yield from inquiry.attempted_writes()
    failed = _unmended(attempts, inquiry.request)
    if (attempts and not failed) or _delegated(inquiry):
        return answer
    if told and told.start and answer.text.startswith(told.start) and told.fault != "language":
        return answer  # It begins by asking, or by saying that it could not.
    stopped = any(isinstance(step, Retry) and step.fault in _ABOUT_WRITES for step in view.steps)
    if not (failed or stopped):
        if "claims" not in inquiry.thorough or not (yield from inquiry.tools_that(write=True)):
            return answer
        if view.ordered is False and view.calls:
            return answer  # It tells what was found, and a record's past reads like a claim.
    if failed and "claims" not in inquiry.thorough:
        return answer  # A strong model has seen the error.
    verdict = yield from inquiry.judge.verdict("claims", answer.text)
    to_write = view.ordered and (yield from _awaited(inquiry))
    expected = bool(failed or to_write) and not is_question(answer.text)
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
        return (yield from inquiry.end("claims", "no call made the change claimed", "unchanged"))
    start = "failed" if view.ordered else ""
    return (
        yield from inquiry.send_back("claims", "unchanged", answer.text, choices=[], start=start)
    )


def _unmended(attempts: list[Call], request: str) -> Call | None:
    """The last write that failed, unless a later try worked.

    A call for another record that the user named is no second try.
    """
    for at, call in reversed(list(enumerate(attempts))):
        named = [name for name, value in call.args.items() if grounding.is_id(name, value)]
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


def _wording(inquiry: Inquiry, answer: Answer) -> Checking[Answer | Retry]:
    view = inquiry.view
    if (text := without_labels(answer.text)) and text != answer.text:
        yield Checked(check="wording", passed=False, reason="protocol text was cut from the answer")
        answer = answer.model_copy(update={"text": text})
    echo = bool(view.calls) and is_question(text) and text.rstrip("?？") in view.question
    if echo and not (view.closing or inquiry.sent_back("echo")):
        return (yield from inquiry.send_back("wording", "echo", text, choices=[], start="answer"))
    language = users_language(view)
    results = [call.observation for call in view.calls]
    if view.closing or inquiry.sent_back("language") or is_written_in(language, text, results):
        return answer
    told = _told(inquiry)
    if told and told.start:
        return answer  # It was started in the right language, and starting again would lose that.
    return (
        yield from inquiry.send_back(
            "wording", "language", answer.text, choices=[], start="answer", language=language.name
        )
    )
