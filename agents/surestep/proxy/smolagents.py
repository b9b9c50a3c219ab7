"""smolagents gives calls back as text, and results as the user's. This undoes that."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import TypeAdapter

from surestep.proxy.requests import ProxyMessage, ToolCall
from surestep.text.formatting import as_text

_CALLS, _TASK = "Calling tools:\n", "New task:\n"
_RESULT = re.compile(r"Observation:\n|(?:Call id: .*\n)?(?=Error:\n)")
_LONGEST = 100_000
_LIST = TypeAdapter(list[ToolCall])


def _calls_in(message: ProxyMessage) -> list[ToolCall]:
    _, mark, written = message.content.rpartition(_CALLS)
    if message.role == "assistant" and mark and len(written) <= _LONGEST:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return _LIST.validate_python(ast.literal_eval(written))
    return []


def _step(calls: Sequence[ToolCall], result: str) -> Iterator[ProxyMessage]:
    """The results of a step come as one text."""
    yield ProxyMessage(role="assistant", tool_calls=list(calls))
    lines = result.split("\n")
    results = lines if len(lines) == len(calls) > 1 else [result] * len(calls)
    for call, own in zip(calls, results, strict=True):
        text = own.replace("Error:\n", "Error: ", 1)
        yield ProxyMessage(role="tool", tool_call_id=call.id, content=text)


def _after(calls: Sequence[ToolCall], text: str) -> Iterator[ProxyMessage]:
    """Only after the final answer can a new task follow. Before it, such words are a result's."""
    final = next((call.function for call in calls if call.function.name == "final_answer"), None)
    if final is None:
        yield from _step(calls, _RESULT.sub("", text, 1) if _RESULT.match(text) else text)
        return
    given = final.arguments
    answer = as_text(given.get("answer", given) if isinstance(given, dict) else given)
    yield ProxyMessage(role="assistant", content=answer)
    if task := text.removeprefix(f"Observation:\n{answer}").partition(_TASK)[2]:
        yield ProxyMessage(role="user", content=task)


def as_usual(messages: Sequence[ProxyMessage]) -> Iterator[ProxyMessage]:
    first = next((message for message in messages if message.role == "user"), None)
    is_its = first is not None and first.content.startswith(_TASK) and any(map(_calls_in, messages))
    is_its = is_its or (first is messages[-1] and messages[-1].content.startswith(_TASK))
    calls: list[ToolCall] = []
    for message in messages:
        if calls and message.role == "user":
            yield from _after(calls, message.content)
        elif is_its and message.role == "user" and _TASK in message.content:
            yield message.model_copy(update={"content": message.content.partition(_TASK)[2]})
        # Its plans, and its remarks on a step that it could not read, order nothing.
        elif not (_calls_in(message) or (is_its and _is_a_remark(message))):
            yield message
        calls = _calls_in(message)


def _is_a_remark(message: ProxyMessage) -> bool:
    return message.role in ("user", "assistant") and not message.tool_calls
