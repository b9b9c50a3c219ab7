"""ReAct for small models: worked examples, and a reply that is started for them."""

from collections.abc import Generator, Iterable, Sequence
from functools import cache
from typing import Any

from surestep import prompts
from surestep.language.sentences import by_language
from surestep.protocols import quoting, repeats, sums
from surestep.protocols.arguments import find_tool
from surestep.protocols.base import (
    Ask,
    Dialogue,
    StepProtocol,
    assistant,
    noting_truncation,
    system,
    user,
)
from surestep.protocols.labels import LINE_LABEL, unwrap
from surestep.protocols.literals import WrittenCall
from surestep.protocols.react import React
from surestep.protocols.reading import Written, answer_so_far, checked, read_written
from surestep.protocols.steps import Acted, Answer, Calls, Retry, StepInput
from surestep.schemas.tool_schema import Schema, ToolSchema, for_grammar
from surestep.text.formatting import call_text, one_line
from surestep.types import Completion, Message, Prompt

_THOUGHT = "Thought:"
_DRAFT_TOKENS = 256
_STOP = ("\nObservation:", "\nThought:", "\nUser:", "\nWants:")
_ASIDE = "\n\n(Note"  # Some models go on to explain their answer to whoever wrote the prompt.
_NO_TOOL = "none"


class Guided(StepProtocol):
    """ReAct text after worked examples, with each reply started for the model."""

    name = "guided"
    starts_replies = True

    def render(self, view: StepInput) -> Prompt:
        return _prompt(view, _THOUGHT) if view.tools else React().render(view)

    def intent_prompt(self, view: StepInput) -> Prompt | None:
        """It starts like the step's, and asks whether the user wants a change."""
        if not (view.tools and view.model.continues):
            return None
        return Prompt(messages=(*_conversation(view), assistant(_orders()["prefill"])))

    def intent_probe(self, message: str) -> Prompt:
        """The same for a message whose answer is known, to find which way the model leans."""
        asked = _question(message, _phrase("tools", tools=_orders()["tools"]))
        return Prompt(messages=(*_examples(False), asked, assistant(_orders()["prefill"])))

    def so_far(self, view: StepInput) -> tuple[tuple[Message, ...], tuple[Message, ...]]:
        """What a server has read by now, and the part of it that never changes."""
        if not (view.tools and view.model.continues):
            return (), ()
        return _prompt(view, f"{_THOUGHT} {_phrase('pause')}").messages, _examples(view.only_reads)

    def step(self, view: StepInput) -> Dialogue:
        if not view.tools:
            return (yield from React().step(view))
        told = view.told
        if view.closing or (view.acted and not view.acted[-1].ran):
            return (yield from _answer(view, _phrase("done")))
        if told and told.unsupported:
            # Naming the made-up value would have it copied again.
            results = "; ".join(one_line(call.observation, 120) for call in view.calls[-4:])
            return (yield from _answer(view, _phrase("recite", results=results)))
        if told and told.choices == ():
            return (yield from _answer(view, told.thought, told.start))

        operation = None if told else sums.next_operation(view)
        given = told.thought if told else _phrase("operation", what=operation) if operation else ""
        prefill = f"{_THOUGHT} {given}".rstrip()
        choices = (told and told.choices) or view.must_call or tuple(view.all_tools)
        if not _may_decline(view):
            calls = yield from _required(view, prefill, choices)
            return calls or Retry(advice=prompts.say("no_step"))
        text, completion = yield from _write(
            view, prefill + "\nAction:" * bool(operation or (told and told.choices))
        )
        found = read_written(text, view.all_tools)
        if isinstance(found, Answer):  # The server went on past the stop, or has none.
            return noting_truncation(found, completion)
        thought = text.partition("\n")[0].removeprefix(_THOUGHT).strip()
        if view.calls and not thought:  # It was stopped there.
            thought = _phrase("done")
        if text.rstrip().endswith(f"Action: {_NO_TOOL}"):
            thought = thought if view.calls else f"{thought} {_phrase('no_tool')}"
        elif "\nAction" in text or isinstance(found, Written):
            written = _innermost(found.calls) if isinstance(found, Written) else []
            calls = yield from _mended(view, thought, written, choices)
            if calls and not _is_idle(calls, view):
                return calls
            thought = _phrase("done" if view.calls else "no_tool")
        return (yield from _answer(view, thought))


def _is_idle(calls: Calls, view: StepInput) -> bool:
    first = calls.requests[0]
    repeated = all(repeats.among(calls.requests, view.acted, view.all_tools))
    return repeated or repeats.feeds_itself(first, view.calls) or sums.is_done_again(first, view)


def _may_decline(view: StepInput) -> bool:
    """Whether neither its caller nor a check demands a call."""
    return not (view.must_call or (view.told and view.told.insists))


def _required(
    view: StepInput, prefill: str, choices: Sequence[str]
) -> Generator[Ask, Completion, Calls | None]:
    name = f" {choices[0]}" if len(choices) == 1 else ""
    text, _ = yield from _write(view, f"{prefill}\nAction:{name}")
    found = read_written(text, view.all_tools)
    written = _innermost(found.calls) if isinstance(found, Written) else []
    return (yield from _mended(view, prefill.removeprefix(_THOUGHT).strip(), written, choices))


def _mended(
    view: StepInput, thought: str, written: Sequence[WrittenCall], choices: Sequence[str]
) -> Generator[Ask, Completion, Calls | None]:
    """The calls, with a name or arguments that do not fit written again under a schema."""
    tools = {name: view.all_tools[name] for name in choices}
    if written and isinstance(calls := checked(written, tools, thought), Calls):
        return calls
    action = f"{_THOUGHT} {thought}\nAction:"
    tool = find_tool(written[0].name, tools) if written else None
    attempts: list[tuple[str, Schema | None]] = []
    if tool is None:
        if not (view.model.schemas and view.model.continues):
            return None
        names = [name for name in tools if name in view.tools] + [_NO_TOOL] * _may_decline(view)
        completion = yield Ask(_prompt(view, action, {"enum": names}))
        if not (tool := find_tool(completion.text, tools)):
            return None
        attempts.append((f"{action} {tool.name}", None))
    attempts.append((f"{action} {tool.name}\nAction Input: ", for_grammar(tool.parameters)))
    for prefill, schema in attempts:
        found = read_written((yield from _write(view, prefill, schema))[0], tools)
        first = found.calls[:1] if isinstance(found, Written) else []
        if first and isinstance(calls := checked(first, tools, thought), Calls):
            return calls
    return None


def _innermost(calls: Iterable[WrittenCall]) -> list[WrittenCall]:
    """In `f(1, g(2))` only `g` can run yet."""
    found = []
    for call in calls:
        values = [*call.arguments.positional, *call.arguments.named.values()]
        found += _innermost(v for v in values if isinstance(v, WrittenCall)) or [call]
    return found


def _answer(view: StepInput, thought: str, start: str = "") -> Dialogue:
    """Left to itself, the model would answer in the language of the last example or result."""
    language = view.language.thought
    thought = thought.partition(_phrase("in_language"))[0]
    for sentences in by_language().values():  # It may have copied an example's.
        thought = thought.replace(sentences["thought"], "")
    thought = one_line(f"{one_line(thought, 300)} {language}", 600)
    prefill = f"{_THOUGHT} {thought}\nAnswer: {start}".rstrip()
    text, completion = yield from _write(view, prefill)
    if not isinstance(found := read_written(text, view.tools), Answer):
        opening = view.language.start("answer")
        if view.told and opening and not start:  # The same prompt would get the same blank.
            return (yield from _answer(view, thought, opening))
        return Retry(advice=prompts.say("no_step"))
    looped = not view.closing and view.acted and not view.acted[-1].ran
    answer = Answer(text=found.text, status="looped" if looped else "answered")
    return noting_truncation(answer, completion)


def _write(
    view: StepInput, prefill: str, schema: Schema | None = None
) -> Generator[Ask, Completion, tuple[str, Completion]]:
    """Have the model go on from `prefill`, and give the whole step."""

    def whole(text: str) -> str:
        restarted = LINE_LABEL.match(unwrap(text)[1]) and not text.startswith("\n")
        return text if restarted or not view.model.continues else prefill + text

    completion = yield Ask(
        _prompt(view, prefill, schema), lambda text: answer_so_far(whole(text), wait_for_label=True)
    )
    return whole(completion.text), completion


def _prompt(view: StepInput, prefill: str, schema: Schema | None = None) -> Prompt:
    so_far = _transcript(view.acted)
    *earlier, question = _conversation(view)
    if not view.model.continues:
        text = question.content + (_phrase("so_far", transcript=so_far.strip()) if so_far else "")
        text += _phrase("begin_with", prefill=prefill) if so_far or prefill != _THOUGHT else ""
        return Prompt(messages=(*earlier, user(text)), stop=quoting.answer_stop(view))
    messages = (*earlier, question, assistant(_wants(view.ordered) + so_far + prefill))
    if "\nAnswer:" in prefill:
        stop = (*quoting.answer_stop(view), *_STOP[1:], "\nAction:", "\nAnswer:", _ASIDE)
        return Prompt(messages=messages, stop=stop)
    # What follows that thought is always the same, and is read faster than it is written.
    done = [_phrase("done")] if view.calls and prefill == _THOUGHT else []
    stop = (*_STOP, "\nAnswer", *done)
    return Prompt(messages=messages, stop=stop, max_tokens=_DRAFT_TOKENS, json_schema=schema)


def _conversation(view: StepInput) -> list[Message]:
    """The tools come with the first question only, so that each prompt extends the one before."""
    tools = _phrase("instructions", instructions=view.instructions) if view.instructions else ""
    # Just before the question, the date would be taken for a part of it.
    tools += f"{view.date_line}\n\n" if view.date_line else ""
    tools += _phrase("tools", tools=_listing(view.tools.values()))
    found = [*_examples(view.only_reads)]
    for example in view.examples:
        calls = ", ".join(map(str, example.calls))
        thought = f'{_phrase("goal")} "{example.calls[0].tool}".' if calls else _phrase("no_tool")
        reply = f"{_THOUGHT} {thought}\nAction: {calls or _NO_TOOL}"
        found += [_question(example.question, tools), assistant(reply)]
        tools = ""
    for past in view.history:
        reply = f"{_transcript(past.steps)}{_THOUGHT} {_phrase('past')}\nAnswer: {past.answer}"
        found += [_question(past.question, tools), assistant(_wants(past.ordered) + reply)]
        tools = ""
    return [*found, _question(view.message, tools)]


def _listing(tools: Iterable[ToolSchema]) -> str:
    return "\n".join(f"- {tool.line}" for tool in tools)


def _phrase(key: str, /, **values: object) -> str:
    return str(prompts.load("guided")[key]).format(**values)


def _question(question: str, tools: str = "") -> Message:
    return user(tools + _phrase("question", question=question))


def _orders() -> dict[str, Any]:
    return dict(prompts.load("judgements")["orders"])


def _wants(ordered: bool | None) -> str:
    """The first line of a reply, which says what the check made of the message."""
    words = _orders()
    return "" if ordered is None else f"{words['prefill']} {words['yes' if ordered else 'no']}\n"


@cache
def _examples(only_reads: bool) -> tuple[Message, ...]:
    """What every prompt starts with. Where no tool writes, those about writing are left out."""
    words = prompts.load("guided")
    found = [system(words["system"].format(writing="" if only_reads else words["writing"]))]
    for message, ordered in () if only_reads else _orders()["examples"]:
        found += [_question(message), assistant(_wants(ordered).strip())]
    for example in (*(() if only_reads else words["writes"]), *words["reads"]):
        tools = _phrase("tools", tools=example["tools"]) if "tools" in example else ""
        reply = _wants(None if only_reads else example["ordered"]) + example["reply"]
        found += [_question(example["question"], tools), assistant(reply)]
    return tuple(found)


def _transcript(steps: Iterable[Acted]) -> str:
    lines = []
    for step in steps:
        if step.ran:
            lines.append(f"{_THOUGHT} {step.thought}")
            lines.append(f"Action: {', '.join(call_text(c.tool, c.args) for c in step.ran)}")
            lines += [quoting.observation(call.observation) for call in step.ran]
    return "".join(f"{line}\n" for line in lines)
