"""The provider's own tool calls."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from surestep import prompts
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
from surestep.protocols.literals import (
    Arguments,
    CutShortError,
    UnreadableError,
    WrittenCall,
    read_value,
)
from surestep.protocols.quoting import without_step_marks
from surestep.protocols.reading import answer_so_far, checked, read_reply
from surestep.protocols.steps import Calls, Decision, Retry, Step, StepInput
from surestep.schemas.tool_schema import wire_name
from surestep.text.formatting import as_text
from surestep.types import Completion, Message, Prompt, Request


class Native(StepProtocol):
    """Tools go in the request's own field, and calls come back in the reply's."""

    name = "native"
    native_calls = True

    def render(self, view: StepInput) -> Prompt:
        rules = (
            prompts.load("native")["system"] if view.tools else prompts.load("react")["no_tools"]
        )
        messages = [system(view.instructions, rules, view.notes)]
        for past in view.history:
            steps = past.steps if view.tools else ()
            messages += [user(past.question), *_messages(steps), assistant(past.answer)]
        messages += [user(view.message), *_messages(view.steps)]
        if view.closing:
            messages.append(user(prompts.say("closing")))
        return Prompt(messages=tuple(messages), tools=tuple(t.native for t in view.tools.values()))

    def step(self, view: StepInput) -> Dialogue:
        completion = yield Ask(self.render(view), partial(answer_so_far, wait_for_label=False))
        if retry := correction_for(completion):
            return retry
        if completion.calls:
            return _read_calls(completion, view)
        # A server that fails to parse its model's call passes it on as text.
        return noting_truncation(
            read_reply(completion.text, view.all_tools, told_labels=False), completion
        )


def _read_calls(completion: Completion, view: StepInput) -> Decision:
    said = "\n".join(f"{name}({as_text(args)})" for _, name, args in completion.calls)
    if completion.truncated:  # Some SDKs complete the arguments of a call that was cut off.
        return ran_on(said)
    names = {wire_name(name): name for name in view.all_tools}
    try:
        written = [
            WrittenCall(names.get(name, name), _arguments(args), id_)
            for id_, name, args in completion.calls
        ]
    except CutShortError:
        return Retry(advice=prompts.say("cut_short"), said=said)
    except UnreadableError as error:
        return Retry(advice=prompts.say("unreadable", problem=error), said=said)
    decision = checked(written, view.all_tools, completion.text.strip())
    if isinstance(decision, Calls):
        return decision.model_copy(update={"original": completion.original})
    return Retry(advice=decision.advice, said=said)


def _arguments(given: Any) -> Arguments:
    if isinstance(given, str):
        given = read_value(given) if given.strip() else {}
    return Arguments(named=given) if isinstance(given, dict) else Arguments([given])


def _messages(steps: Iterable[Step]) -> Iterator[Message]:
    for step in steps:
        if isinstance(step, Retry):
            yield assistant(step.said or "…")
            yield user(step.advice)
            continue
        requests = tuple(Request(tool=wire_name(c.tool), args=c.args, id=c.id) for c in step.calls)
        yield Message(
            role="assistant", content=step.thought, calls=requests, original=step.original
        )
        for request, call in zip(requests, step.calls, strict=True):
            yield Message(
                role="tool", content=without_step_marks(call.observation), calls=(request,)
            )
