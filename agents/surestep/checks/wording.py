"""`wording`: the answer is in the user's language, is no echo, and has no protocol text."""

from surestep.checks.facts import Facts
from surestep.checks.verdicts import PASS, Revise, Say, Verdict
from surestep.language import relevance
from surestep.language.clauses import is_question
from surestep.language.detection import is_written_in
from surestep.protocols import quoting
from surestep.protocols.labels import without_labels
from surestep.protocols.steps import Answer
from surestep.text.formatting import one_line

_SHORTEST_ECHOED = 8


def clean(facts: Facts, answer: Answer) -> Verdict:
    text = without_labels(answer.text, observes=not quoting.answer_stop(facts.view))
    if text and text != answer.text:
        return Say(text, "protocol text was cut from the answer", stuck=False)
    return PASS


def no_echo(facts: Facts, answer: Answer) -> Verdict:
    view, language = facts.view, facts.language
    asked, text = view.question.strip(), answer.text.removeprefix(language.start("answer")).strip()
    own, theirs = relevance.words(text), relevance.words(asked)
    asks_it_back = view.ordered is False and is_question(text) and frozenset() < own <= theirs
    is_a_copy = len(asked) > _SHORTEST_ECHOED and text.rstrip(".。").endswith(asked.rstrip(".。"))
    if not view.calls or not (asks_it_back or is_a_copy or text == language.thought):
        return PASS
    last = view.calls[-1]
    result = language.say("gave", call=last.text, result=one_line(last.observation, 400))
    return Revise("echo", {}, [], "answer", Say(result, "the answer repeats the question"))


def in_language(facts: Facts, answer: Answer) -> Verdict:
    told, results = facts.view.told, [call.observation for call in facts.view.calls]
    # One that was started in the right language would lose that by being started again.
    if (told and told.start) or is_written_in(facts.language, answer.text, results):
        return PASS
    return Revise("language", {"language": facts.language.name}, [], "answer")
