"""The turn that a request's messages describe."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from surestep.agent.turn_state import TurnState
from surestep.consent import held_turns
from surestep.consent.replies import Consent, plain_reply
from surestep.prompts import say
from surestep.protocols.steps import Acted, Calls, Exchange, Waiting
from surestep.proxy import smolagents
from surestep.proxy.notes import Note, Notes
from surestep.proxy.requests import ProxyMessage, ProxyRequest, ToolCall
from surestep.proxy.results import output_of
from surestep.server.chat_requests import bad_request
from surestep.text.formatting import as_text
from surestep.tools.running import record_call
from surestep.types import Request

OWNER = "proxy"


def gives_the_answer(tool: str) -> bool:
    """pydantic-ai and smolagents take the answer as a call to a tool of such a name."""
    return tool in ("final_result", "final_answer") or tool.startswith("final_result_")


@dataclass
class _Step:
    said: str
    calls: list[ToolCall]
    results: list[str | None]


@dataclass
class _Turn:
    question: list[str] = field(default_factory=list)
    steps: list[_Step] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    asked: str = ""
    """The question about a held write that the last message says yes or no to, if it does."""
    consent: Consent | None = None
    since: int = 0
    """How many steps have been taken since the last such reply."""


@dataclass(frozen=True)
class Opening:
    state: TurnState
    objection: str
    """What the client had against the last answer."""
    thread: str
    """Stands for all of the conversation so far, its tools and its instructions."""
    settling: tuple[Waiting, Consent] | None


def turn_of(asked: ProxyRequest, notes: Notes, allowance: int) -> Opening:
    """The last turn so far. `allowance` is the most tokens that one result may take."""
    *earlier, last = _turns(list(smolagents.as_usual(asked.messages))) or [_Turn()]
    # A program that has no user puts its whole task in the system message.
    question = "\n\n".join(last.question).strip()
    instructions = asked.instructions if question else ""
    if not (question := question or asked.instructions.strip()):
        raise bad_request("there is no question. Send a message from the user.", "messages")
    tools = tuple(asked.functions_by_name)
    state = _state(question, last.steps, tools, notes, allowance)
    state.instructions = instructions
    start = f"{asked.instructions} {asked.tools}"
    state.history = tuple(_exchanges(earlier, start, notes, allowance))
    if last.answer:  # Another agent of the client's has spoken since.
        state.framed = "\n\n".join([question, *last.answer])
    objections = [result for step in last.steps[-1:] for _, result in _answers(step)]
    held = held_turns.find(OWNER, last.asked) if last.asked else None
    settling, state.waiting = None, state.waiting if last.consent is None or last.since else None
    if held and held.waiting and last.consent:
        settling, state.ordered = (held.waiting, last.consent), held.ordered
    return Opening(state, "\n".join(objections), reduce(_thread, [*earlier, last], start), settling)


def _thread(start: str, turn: _Turn) -> str:
    said = (turn.question, [step.results for step in turn.steps if not _answers(step)])
    return hashlib.sha256(ascii((start, said)).encode()).hexdigest()


def _turns(messages: Sequence[ProxyMessage]) -> list[_Turn]:
    turns: list[_Turn] = []
    for at, message in enumerate(messages):
        if message.role in ("system", "developer"):
            continue
        if turns and message.role == "user" and _takes_as_a_reply(turns[-1], message.content):
            continue
        if turns and message.role == "user" and _takes_as_a_result(turns[-1], message.content):
            continue
        if not turns or (message.role == "user" and (turns[-1].steps or turns[-1].answer)):
            turns.append(_Turn())
        turn = turns[-1]
        turn.asked = ""
        if message.role == "user":
            turn.question.append(message.content)
        elif message.role == "tool":
            _add_result(turn, message, f"messages[{at}].tool_call_id")
        elif calls := message.tool_calls:
            said = "\n".join([*turn.answer, message.content]).strip()
            turn.steps.append(_Step(said, calls, [None] * len(calls)))
            turn.answer, turn.since = [], turn.since + 1
        elif message.content:
            turn.answer.append(message.content)
    for step in (step for turn in turns for step in turn.steps if None in step.results):
        lacking = step.calls[step.results.index(None)].id
        cause = f'messages: the call "{lacking:.80}" has no result. Add a tool message with its id.'
        raise bad_request(cause, "messages")
    return turns


def _takes_as_a_reply(turn: _Turn, message: str) -> bool:
    """A plain yes or no to a held write carries its turn on, and is no new question."""
    given = [_given(call) for step in turn.steps[-1:] for call, _ in _answers(step)]
    answer, consent = "\n".join(turn.answer or given), plain_reply(message)
    if not (consent and held_turns.asks_for_consent(answer)):
        return False
    turn.asked, turn.consent, turn.answer, turn.since = answer, consent, [], 0
    return True


def _takes_as_a_result(turn: _Turn, message: str) -> bool:
    """Frameworks put more of a result in a user's message. So it orders nothing, new or again."""
    if turn.answer or turn.asked or not turn.steps or _answers(step := turn.steps[-1]):
        return False
    if step.results[-1] is not None:
        step.results[-1] = say("and_then", result=step.results[-1], message=message)
    return True


def _add_result(turn: _Turn, message: ProxyMessage, where: str) -> None:
    for step in turn.steps[-1:]:
        for at, call in enumerate(step.calls):
            if call.id == message.tool_call_id and step.results[at] is None:
                step.results[at] = message.content
                return
    raise bad_request(f"{where}: it answers no call. Put it after the one that it is for.", where)


def _answers(step: _Step) -> list[tuple[ToolCall, str]]:
    pairs = zip(step.calls, step.results, strict=True)
    return [(call, result or "") for call, result in pairs if gives_the_answer(call.function.name)]


def _given(call: ToolCall) -> str:
    args = _arguments(call)
    return as_text(args.get("answer", args) if call.function.name == "final_answer" else args)


def _exchanges(
    turns: Sequence[_Turn], start: str, notes: Notes, allowance: int
) -> Iterator[Exchange]:
    for turn in turns:
        start = _thread(start, turn)
        question = "\n\n".join(turn.question).strip() or "…"
        given = [_given(call) for step in turn.steps for call, _ in _answers(step)]
        answer = "\n".join(turn.answer or given[-1:]) or "…"
        state = _state(question, turn.steps, (), notes, allowance)
        note = notes.find(start, answer)
        if note.ordered is not None:
            state.ordered = note.ordered
        held = held_turns.find(OWNER, answer) if held_turns.asks_for_consent(answer) else None
        state.waiting = held.waiting if held else None
        yield state.remembered(answer)


def _state(
    question: str, steps: Sequence[_Step], tools: tuple[str, ...], notes: Notes, allowance: int
) -> TurnState:
    state, note = TurnState(question=question), Note()
    for step in steps:
        if not _answers(step):
            note = notes.find(question, step.calls[0].id)
            state.steps += [*note.sent_back, _acted(step, note.calls, allowance)]
    state.ordered, state.judged = note.ordered, dict(note.judged)
    state.shown, state.waiting = note.shown.get(tools), note.waiting
    return state


def _acted(step: _Step, written: Calls | None, allowance: int) -> Acted:
    requests = tuple(
        Request(tool=call.function.name, args=_arguments(call), id=call.id) for call in step.calls
    )
    if written is None or list(map(str, written.requests)) != list(map(str, requests)):
        written = Calls(requests=requests, thought=step.said)
    calls = (
        record_call(request, output_of(request.tool, result or ""), allowance, 0, "")
        for request, result in zip(written.requests, step.results, strict=True)
    )
    return Acted(calls=tuple(calls), thought=written.thought, original=written.original)


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Another model may have written the call, and badly."""
    given: Any = call.function.arguments or {}
    try:
        read = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        read = given
    return read if isinstance(read, dict) else {"input": read}
