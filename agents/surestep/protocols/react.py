"""Plain ReAct text: one model call a step, on any model."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from surestep import prompts
from surestep.protocols import quoting
from surestep.protocols.base import (
    Ask,
    Dialogue,
    StepProtocol,
    assistant,
    correction_for,
    noting_truncation,
    ran_on,
    system,
    user,
)
from surestep.protocols.reading import answer_so_far, read_reply
from surestep.protocols.steps import Calls, Retry, Step, StepInput
from surestep.text.formatting import to_json
from surestep.types import Message, Prompt

_FIELD = re.compile(r"\{\{|\}\}|\{(\w+)\}")


class React(StepProtocol):
    """`Thought`, `Action` and `Answer` lines, which any model can write."""

    name = "react"

    def __init__(self, header: str = "") -> None:
        """`header` is a LlamaIndex `react_header`, to take the place of our rules."""
        self._header = header

    def render(self, view: StepInput) -> Prompt:
        words = prompts.load("react")
        tools = "\n".join(f"- {tool.line}" for tool in view.tools.values())
        rules = words["system"].format(tools=tools) if tools else words["no_tools"]
        if self._header:
            known = {"tool_desc": tools, "tool_names": ", ".join(view.tools), "context": ""}
            rules = _FIELD.sub(lambda m: known.get(m[1], m[0]) if m[1] else m[0][0], self._header)
        messages = [system(view.instructions, rules, view.notes)]
        for past in view.history:
            answer = f"Answer: {past.answer}" if tools else past.answer
            messages += [user(past.question), *_messages(past.steps), assistant(answer)]
        messages += [user(view.message), *_messages(view.steps)]
        if view.closing:
            messages[-1] = user(f"{messages[-1].content}\n\n{prompts.say('closing')}")
        return Prompt(messages=tuple(messages), stop=quoting.answer_stop(view) if tools else ())

    def step(self, view: StepInput) -> Dialogue:
        preview = partial(answer_so_far, wait_for_label=bool(view.tools))
        completion = yield Ask(self.render(view), preview)
        decision = correction_for(completion) or read_reply(completion.text, view.all_tools)
        # An input with no closing bracket, or none yet, reads as whole when it is not.
        open_ended = completion.truncated and not completion.text.rstrip().endswith(("}", ")"))
        if isinstance(decision, Calls) and open_ended:
            return ran_on(completion.text)
        return noting_truncation(decision, completion)


def _messages(steps: Iterable[Step]) -> Iterator[Message]:
    for step in steps:
        if isinstance(step, Retry):
            yield assistant(step.said or "…")
            yield user(f"{step.advice}\n{prompts.load('react')['reminder']}")
            continue
        lines = [f"Thought: {step.thought}"] if step.thought else []
        lines += [f"Action: {c.tool}\nAction Input: {to_json(c.args)}" for c in step.calls]
        yield assistant("\n".join(lines))
        yield user("\n".join(quoting.observation(call.observation) for call in step.calls))
