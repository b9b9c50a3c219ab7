"""The guided protocol's prompt: worked examples, and then a reply for the model to continue."""

from collections.abc import Iterable
from functools import cache

from surestep.core.prompt import Message
from surestep.core.text import call_text, is_chinese, one_line
from surestep.reasoning import grounding, prompts
from surestep.reasoning.protocols.base import assistant, system, user
from surestep.reasoning.steps import Acted, View

THOUGHT = "Thought:"


def phrase(key: str, /, **values: object) -> str:
    return str(prompts.load("guided")[key]).format(**values)


def _question(question: str, tools: str = "") -> Message:
    listed = phrase("tools", tools=tools) if tools else ""
    return user(listed + phrase("question", question=question))


@cache
def _examples() -> tuple[Message, ...]:
    return tuple(
        message
        for example in prompts.load("guided")["examples"]
        for message in (
            _question(example["question"], example.get("tools", "")),
            assistant(example["reply"]),
        )
    )


def _transcript(steps: Iterable[Acted]) -> str:
    lines = []
    for step in steps:
        if step.ran:
            lines.append(f"{THOUGHT} {step.thought}")
            lines.append(f"Action: {', '.join(call_text(c.tool, c.args) for c in step.ran)}")
            lines += [f"Observation: {call.observation}" for call in step.ran]
    return "".join(f"{line}\n" for line in lines)


def answer_lead(view: View, thought: str = "") -> str:
    """The start of a reply that can only go on with the answer, in the user's language."""
    failed = bool(view.calls and view.calls[-1].error)
    if view.calls:
        reason = phrase("failed" if failed else "done")
    else:
        # A question with figures or codes in it is not one to answer from memory.
        known = "" if grounding.literals(view.question) else phrase("known")
        reason = f"{one_line(thought, 300)} {known}".strip() + "\nAction: none"
    chinese = phrase("result_zh" if view.calls and not failed else "reply_zh")
    return f"{THOUGHT} {reason}\nAnswer:{f' {chinese}' if is_chinese(view.question) else ''}"


def recital_lead(view: View) -> str:
    """For an answer that was sent back. Naming its made-up value would have it copied again."""
    results = "; ".join(one_line(call.observation, 120) for call in view.calls[-4:])
    chinese = f" {phrase('result_zh')}" if is_chinese(view.question) else ""
    return f"{THOUGHT} {phrase('recite', results=results)}\nAnswer:{chinese}"


def messages(view: View, lead: str) -> tuple[Message, ...]:
    """The tools come with the first question only, so that each prompt extends the one before."""
    tools = "\n".join(f"- {tool.line}" for tool in view.tools.values())
    found = [system(phrase("system"), view.instructions), *_examples()]
    for past in view.history:
        ending = f"{THOUGHT} {phrase('done')}\n" if past.steps else ""
        reply = f"{_transcript(past.steps)}{ending}Answer: {past.answer}"
        found += [_question(past.question, tools), assistant(reply)]
        tools = ""
    question, so_far = _question(view.question, tools), _transcript(view.acted)
    if view.model.continues:
        return (*found, question, assistant(so_far + lead))
    text = question.content + (phrase("so_far", transcript=so_far.strip()) if so_far else "")
    return (
        *found,
        user(text + (phrase("begin_with", lead=lead) if so_far or lead != THOUGHT else "")),
    )
