"""Keeping text that came from outside from being read as part of the conversation's frame."""

import json
import re

from surestep import prompts
from surestep.protocols.labels import LINE_LABEL
from surestep.protocols.steps import StepInput
from surestep.types import Prompt

_TABLE = prompts.load("markup")
_TURN_MARK = re.compile(rf"[<\[](?={_TABLE['turn_marks']})")
_STEP_MARK = re.compile(rf"[<\[](?={_TABLE['step_marks']})", re.IGNORECASE)
_SPEAKER = re.compile(r"(?im)^[ \t]*(?:user|human|assistant|system|wants|tools|instructions)[:：]")
_OBSERVATION = "\nObservation:"


def without_turn_marks(prompt: Prompt) -> Prompt:
    """A server reads a template's token wherever it stands. With a space in it, it is text."""
    messages = tuple(
        message.model_copy(update={"content": _TURN_MARK.sub(r"\g<0> ", message.content)})
        if _TURN_MARK.search(message.content)
        else message
        for message in prompt.messages
    )
    tools, count = _TURN_MARK.subn(r"\g<0> ", json.dumps(prompt.tools, ensure_ascii=False))
    changed = {"tools": tuple(json.loads(tools))} if count else {}
    return prompt.model_copy(update={"messages": messages, **changed})


def without_step_marks(result: str) -> str:
    return _STEP_MARK.sub(r"\g<0> ", result)


def observation(result: str) -> str:
    """A result as part of a transcript, with each label that starts a line put in brackets."""
    text = without_step_marks(re.sub("\r\n?|[\v\f\x85\u2028\u2029]", "\n", result))
    for label in (LINE_LABEL, _SPEAKER):
        text = label.sub(lambda found: f"({found[0].strip().rstrip(':：')}) ", text)
    return f"Observation: {text}"


def answer_stop(view: StepInput) -> tuple[str, ...]:
    """What ends a made-up result would also cut an answer that is meant to have such a line."""
    said = [view.message, view.instructions, *(call.observation for call in view.calls)]
    said += [past.question for past in view.history[-3:]]
    return () if any("observation" in text.lower() for text in said) else (_OBSERVATION,)
