"""Working out what a model's reply asks for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from surestep.prompts import say
from surestep.protocols import call_forms
from surestep.protocols.arguments import WrongCallError, check_call, find_tool
from surestep.protocols.call_forms import Tools
from surestep.protocols.labels import (
    FENCE,
    INPUT_LABEL,
    LINE_LABEL,
    first_label,
    kind_of,
    next_label,
    search,
    unwrap,
)
from surestep.protocols.literals import CutShortError, UnreadableError, WrittenCall
from surestep.protocols.markup import CALL_TAG, has_leftovers, read_form
from surestep.protocols.steps import Answer, Calls, Decision, Retry
from surestep.text.formatting import as_text

_NO_ACTION = re.compile(
    r"[\s`*\"'(\[]*(?:(?:none|null|n/?a|nothing|no[ _](?:action|tools?))\b|无|不需要)[^\n]*"
    r"|-?\s*(?=\Z|\W*(?:final )?answer\W*:)",
    re.IGNORECASE,
)
_ANSWER_AS_TOOL = re.compile(r"(?i)(?:final[ _]?)?answer|finish|respond|最终答案")
# All that may stand between calls that do not depend on each other.
_BETWEEN_CALLS = re.compile(r"(?i)(?:[\s`~,;.*_=-]|and|also|json|和)*")
_QUIZ = re.compile(r"(?im)^\W*(?:q|question|问|问题|题目) ?\d*\W{0,2}[:：]")
# Text with no label may yet turn into a call, so it is streamed only once it is this long.
_PLAIN_PREVIEW = 120


@dataclass
class Written:
    """Calls as the model wrote them."""

    calls: list[WrittenCall]
    thought: str = ""


def read_reply(text: str, tools: Tools, *, told_labels: bool = True) -> Decision:
    """`told_labels` is false if the model was never asked to label its answer."""
    found = read_written(text, tools, told_labels=told_labels)
    decision = checked(found.calls, tools, found.thought) if isinstance(found, Written) else found
    if isinstance(decision, Retry):
        return Retry(advice=decision.advice, said=_without_inventions(text))
    return decision


def checked(calls: Iterable[WrittenCall], tools: Tools, thought: str = "") -> Calls | Retry:
    try:
        return Calls(requests=tuple(check_call(call, tools) for call in calls), thought=thought)
    except WrongCallError as error:
        return Retry(advice=str(error))


def read_written(text: str, tools: Tools, *, told_labels: bool = True) -> Written | Answer | Retry:
    """Like `read_reply`, but leaves the calls unchecked."""
    thinking, text = unwrap(text)
    if not text:
        return Retry(advice=say("no_step"))
    try:
        found = _read_steps(text, tools, told_labels and bool(tools)) or _read_unlabelled(
            text, tools
        )
    except CutShortError:
        return Retry(advice=say("cut_short"))
    except UnreadableError as error:
        return Retry(advice=say("unreadable", problem=error))
    if isinstance(found, Written):
        found.thought = found.thought or thinking
        return _answer_written_as_call(found, tools) or found
    if isinstance(found, Answer) and tools and has_leftovers(found.text):
        return Retry(advice=say("unreadable", problem="its markup is broken"))
    return found


def _read_steps(text: str, tools: Tools, told_labels: bool) -> Written | Answer | Retry | None:
    """Follow the labels and tags in order. None means that they ask for nothing."""
    labelled = bool(first_label(text))
    calls: list[WrittenCall] = []
    thought, at, thought_from = "", 0, 0
    while marked := _next_marker(text, at, labelled=labelled):
        marker, kind = marked
        if calls and not (
            kind in ("action", "tag") and _BETWEEN_CALLS.fullmatch(text, at, marker.start())
        ):
            break  # Whatever follows may rest on a result that the model has made up.
        if not thought and thought_from >= 0:
            thought = text[thought_from : marker.start()].strip().strip("`").strip()
        at, thought_from = marker.end(), -1

        if kind == "thought":
            thought_from, labelled = at, labelled or told_labels
        elif kind == "answer":
            quiz = _has_answer(text, at) or _QUIZ.search(text, 0, marker.start())
            answer = _answer_text(text, marker) if labelled or (told_labels and not quiz) else ""
            return Answer(text=answer, thought=thought) if answer else None
        elif kind == "observation" and (labelled or _has_answer(text, at)):
            return Retry(advice=say("invented_result"))
        elif (
            kind == "action"
            and (none := _NO_ACTION.match(text, at))
            and not find_tool(none[0], tools)
        ):
            at = none.end()
        elif kind == "action" and (answer := _answer_as_action(text, at, tools)):
            return Answer(text=answer, thought=thought)
        elif kind in ("action", "tag"):
            if not (labelled or _means_a_call(text, at, kind, tools)):
                return None  # Prose with a line such as "Action: ring the plumber".
            if kind == "tag":
                found, at = call_forms.read_tagged(text, at)
            else:
                found, at = call_forms.read_action(text, at, tools)
            _check_nothing_is_left(found[-1], text, at, tools)
            calls, labelled = calls + found, True
    return Written(calls, thought) if calls else None


def _next_marker(text: str, at: int, *, labelled: bool) -> tuple[re.Match[str], str] | None:
    label = next_label(text, at, inline=True)
    while label and label.re is not LINE_LABEL:
        # In mid-line, "Answer:" may be part of a thought, and in prose only a whole call counts.
        mid_thought = label["answer"] and search(LINE_LABEL, text, label.end())
        if not mid_thought and (
            labelled or (label["action"] and search(INPUT_LABEL, text, label.end()))
        ):
            break
        label = next_label(text, label.end(), inline=True)
    tag = search(CALL_TAG, text, at)
    if tag and not (label and label.start() <= tag.start()):
        return tag, "tag"
    return (label, kind_of(label)) if label else None


def _means_a_call(text: str, at: int, kind: str, tools: Tools) -> bool:
    if re.compile(r"\s*(?:[{<`]|\[\W|\[?[\w.]+\()").match(text, at):
        return True
    if kind == "tag":
        return not text[at:].strip() or read_form(text, at) is not None
    line, _, rest = text[at:].partition("\n")
    name = re.split(r"[(（{]", line)[0]
    return bool(find_tool(name, tools) or INPUT_LABEL.search(line) or INPUT_LABEL.match(rest))


def _check_nothing_is_left(call: WrittenCall, text: str, at: int, tools: Tools) -> None:
    """A tool must not run on its defaults while arguments for it stand unread."""
    tool = find_tool(call.name, tools)
    if call.arguments.positional or call.arguments.named or not (tool and tool.properties):
        return
    ends = (
        m.start() for m in LINE_LABEL.finditer(text, at) if kind_of(m) not in ("thought", "input")
    )
    tag = search(CALL_TAG, text, at)
    rest = text[at : min(next(ends, len(text)), tag.start() if tag else len(text))]
    if re.search(r"(?i)\{\s*[^\s}]|\w=|^\W*action", rest):
        raise UnreadableError("its arguments are not on an Action Input line straight after it")


def _has_answer(text: str, at: int) -> bool:
    return any(label["answer"] for label in LINE_LABEL.finditer(text, at))


def _answer_text(text: str, label: re.Match[str]) -> str:
    answer = text[label.end() :]
    fences = list(FENCE.finditer(answer))
    if len(FENCE.findall(text, 0, label.start())) % 2 and len(fences) % 2:
        answer = answer[: fences[-1].start()]  # It closes a fence that opened before the label.
    if label[0].count("**") % 2:
        answer = answer.replace("**", "", 1)  # The label's bold runs on into the answer.
    return answer.strip()


def _answer_as_action(text: str, at: int, tools: Tools) -> str:
    """The text after "Action: Final Answer", which is not to be read as arguments."""
    name = _ANSWER_AS_TOOL.match(text, at)
    label = name and not find_tool(name[0], tools) and INPUT_LABEL.match(text, name.end())
    if not label or text[label.end() :].lstrip().startswith(("{", '"')):
        return ""
    return _answer_text(text, label)


def _read_unlabelled(text: str, tools: Tools) -> Written | Answer | Retry:
    label = first_label(text)
    calls, start = call_forms.read_unlabelled(text, tools)
    if calls:
        return Written(calls, text[label.end() if label else 0 : start].strip())
    if call_forms.names_a_tool(text, tools):
        return Retry(advice=say("unreadable", problem="it is mixed with other text or keys"))
    if label or CALL_TAG.match(text) or not text.strip("`~ \n"):
        return Retry(advice=say("no_step"))
    return Answer(text=text)


def _answer_written_as_call(written: Written, tools: Tools) -> Answer | Retry | None:
    call = written.calls[0]
    if not _ANSWER_AS_TOOL.fullmatch(call.name) or find_tool(call.name, tools):
        return None
    values = [*call.arguments.positional, *call.arguments.named.values()]
    if len(values) == 1 and isinstance(values[0], dict):
        values = list(values[0].values())
    if len(values) != 1 or not as_text(values[0]).strip():
        return Retry(advice=say("no_step"))
    return Answer(text=as_text(values[0]), thought=written.thought)


def _without_inventions(text: str) -> str:
    """A reply up to its first Observation, so that the model does not read one back as fact."""
    text = unwrap(text)[1]
    ends = (label.start() for label in LINE_LABEL.finditer(text) if label["observation"])
    return text[: next(ends, len(text))].strip()


def answer_so_far(text: str, *, wait_for_label: bool) -> str:
    """The part of an unfinished reply that can already be shown as the answer."""
    text = unwrap(text)[1]
    for label in LINE_LABEL.finditer(text):
        if label["answer"]:
            return _answer_text(text, label).rstrip("`*\n ")
        if not label["thought"]:
            return ""
    if LINE_LABEL.search(text) or CALL_TAG.search(text) or text.startswith(("{", "[", "<", "`")):
        return ""
    return text if len(text) > (_PLAIN_PREVIEW if wait_for_label else len("Final Answer:")) else ""
