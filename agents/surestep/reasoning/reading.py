"""Working out what a model's reply asks for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from surestep.core.text import as_text
from surestep.reasoning import call_forms
from surestep.reasoning.arguments import WrongCallError, check_call, find_tool
from surestep.reasoning.call_forms import CALL_TAG, Tools
from surestep.reasoning.labels import INPUT_LABEL, LINE_LABEL, kind_of, next_label, unwrap
from surestep.reasoning.prompts import say
from surestep.reasoning.steps import Answer, Calls, Decision, Retry
from surestep.reasoning.values import CutShortError, UnreadableError, WrittenCall

_NO_ACTION = re.compile(
    r"[\s`*\"'(\[]*(?:(?:none|null|n/?a|nothing|no[ _](?:action|tools?))\b|无|不需要)[^\n]*"
    r"|-?\s*(?=\Z|\W*(?:final )?answer\W*:)",
    re.IGNORECASE,
)
_ANSWER_AS_TOOL = re.compile(r"(?i)(?:final[ _]?)?answer|finish|respond|最终答案")
# Text with no label may yet turn into a call, so it is streamed only once it is this long.
_PLAIN_PREVIEW = 120


@dataclass
class Written:
    """Calls as the model wrote them."""

    calls: list[WrittenCall]
    thought: str = ""


def read_reply(text: str, tools: Tools) -> Decision:
    found = read_written(text, tools)
    decision = checked(found.calls, tools, found.thought) if isinstance(found, Written) else found
    if isinstance(decision, Retry):
        return Retry(advice=decision.advice, said=_without_inventions(text))
    return decision


def checked(calls: Iterable[WrittenCall], tools: Tools, thought: str = "") -> Calls | Retry:
    try:
        return Calls(requests=tuple(check_call(call, tools) for call in calls), thought=thought)
    except WrongCallError as error:
        return Retry(advice=str(error))


def read_written(text: str, tools: Tools) -> Written | Answer | Retry:
    """Like `read_reply`, but leaves the calls unchecked."""
    thinking, text = unwrap(text)
    if not text:
        return Retry(advice=say("no_step"))
    try:
        found = _read_steps(text, tools) or _read_unlabelled(text, tools)
    except CutShortError:
        return Retry(advice=say("cut_short"))
    except UnreadableError as error:
        return Retry(advice=say("unreadable", problem=error))
    if isinstance(found, Written):
        found.thought = found.thought or thinking
        return _answer_written_as_call(found, tools) or found
    return found


def _read_steps(text: str, tools: Tools) -> Written | Answer | Retry | None:
    """Follow the labels and tags in order. None means that they ask for nothing."""
    labelled = bool(LINE_LABEL.match(text))
    calls: list[WrittenCall] = []
    thought, at, thought_from = "", 0, 0
    while True:
        label = next_label(text, at, inline=labelled)
        tag = CALL_TAG.search(text, at)
        if tag and not (label and label.start() <= tag.start()):
            marker, kind = tag, "tag"
        elif label:
            marker, kind = label, kind_of(label)
        else:
            break
        if calls and (kind not in ("action", "tag") or _tells_a_result(text[at : marker.start()])):
            break  # Whatever follows rests on a result that the model has made up.
        if not thought and thought_from >= 0:
            thought = text[thought_from : marker.start()].strip().strip("`").strip()
        at, thought_from = marker.end(), -1

        if kind == "thought":
            thought_from = at
        elif kind == "answer":
            answer = _answer_text(text, at)
            return Answer(text=answer, thought=thought) if answer else None
        elif kind == "tag":
            if not labelled and not re.compile(r"\s*(?:[{\[<`]|[\w.]+\(|$)").match(text, at):
                return None
            found, at = call_forms.read_tagged(text, at)
            calls += found
        elif kind == "action":
            none = _NO_ACTION.match(text, at)
            if none and not find_tool(none[0], tools):
                at = none.end()
                continue
            found, end = call_forms.read_action(text, at, tools)
            meant = INPUT_LABEL.search(text, at, end) or find_tool(found[0].name, tools)
            if not (labelled or meant or found[0].name.isidentifier()):
                return None  # Prose with a line such as "Action: ring the plumber".
            calls, at, labelled = calls + found, end, True
        elif kind == "observation" and (labelled or _has_answer(text, at)):
            return Retry(advice=say("invented_result"))
    return Written(calls, thought) if calls else None


def _tells_a_result(between_calls: str) -> bool:
    return bool(re.search(r"(?i)result|response|output|returns?\b|结果|->|=>", between_calls))


def _has_answer(text: str, at: int) -> bool:
    return any(kind_of(label) == "answer" for label in LINE_LABEL.finditer(text, at))


def _answer_text(text: str, at: int) -> str:
    answer = text[at:]
    if text[:at].count("```") % 2:  # The fence that opened before the label is not the answer's.
        answer = answer.rpartition("```")[0] or answer
    return answer.strip()


def _read_unlabelled(text: str, tools: Tools) -> Written | Answer | Retry:
    label = LINE_LABEL.match(text)
    calls, start = call_forms.read_unlabelled(text, tools)
    if calls:
        return Written(calls, text[label.end() if label else 0 : start].strip())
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
            return _answer_text(text, label.end()).rstrip("`*\n ")
        if not label["thought"]:
            return ""
    if LINE_LABEL.search(text) or CALL_TAG.search(text) or text.startswith(("{", "[", "<", "`")):
        return ""
    return text if len(text) > (_PLAIN_PREVIEW if wait_for_label else len("Final Answer:")) else ""
