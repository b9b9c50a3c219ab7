"""A whole turn, top to bottom.

    begin ─> advance ─> model ─> checks ─> Answer ─────────────> finish ─> Reply
                ^                   ├────> Retry ─┐
                │                   └────> Calls ─┼─> held ─> the question is the answer
                └──────────── run_calls <─────────┘

`chat` runs `begin` and then `take_turn`. LlamaIndex's workflow and the proxy run the tools
themselves, and so call its parts one by one.
"""

import inspect
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer

from surestep import events
from surestep.agent import endings, settling, tool_calls
from surestep.agent.model_calls import converse
from surestep.agent.scope import Scope, consent_in
from surestep.agent.turn import ModelInUse, Turn
from surestep.agent.turn_state import TurnState
from surestep.agent.typed_output import with_output
from surestep.checks.review import Reviewed
from surestep.checks.step import checked_step
from surestep.consent import held_turns, preview
from surestep.consent.replies import nothing_held
from surestep.errors import ModelError, SurestepError
from surestep.prompts import say
from surestep.protocols import repeats
from surestep.protocols.choosing import choose_protocol
from surestep.protocols.steps import Answer, Calls, Decision, Retry
from surestep.tools.shortlist import shortlist
from surestep.types import Reply, Request, Status

_STUCK = ("looped", "unreadable")


async def begin(
    state: TurnState, name: str, within: Scope | None, open_turn: Callable[[], Awaitable[Turn]]
) -> Turn:
    """A new turn, or the one that was held, if the message is a yes or a no to it."""
    if (last := next(reversed(state.history), None)) and not last.waiting:
        last = held_turns.find(name, last.answer) or last
        state.history = (*state.history[:-1], last)
    consent = consent_in(state.question, within)
    if not (consent and last and last.waiting):
        if within and within.consent:
            raise nothing_held()
        return await open_turn()
    waiting = state.carry_on(state.question)
    turn = await open_turn()
    with turn.stream.failing(state):
        settling.settle(turn, waiting, consent)
    return turn


async def take_turn(turn: Turn, memory: BaseMemory, ctx: Any) -> Reply:
    """`ctx` is the LlamaIndex `Context` that tools may ask for."""
    await advance(turn)
    while turn.state.pending:
        if direct := await tool_calls.run_all(turn, ctx):
            return await finish(turn, memory, direct_answer=direct)
        await advance(turn)
    return await finish(turn, memory)


async def advance(turn: Turn) -> None:
    """Take steps until there are calls that may run, or a reply."""
    state = turn.state
    with turn.stream.failing(state):
        while not state.reply:
            await decide(turn)
            if state.pending:
                await tool_calls.prepare(turn)  # It asks for approval, so some may be refused.
            if state.pending:
                return


async def decide(turn: Turn) -> None:
    """Take steps until there are calls that have passed the checks, or a reply."""
    state = turn.state
    while not (state.reply or state.pending):
        if endings.end_by_asking(turn):  # The last step has held a write, or was declined.
            return
        forced = _reason_to_end(turn)
        # The step is taken from the budget first, since specialists draw on it side by side.
        turn.scope.spend(1)
        try:
            await choose_tools(turn)
            _accept(turn, *await _take_step(turn, forced))
        except TimeoutError:
            if state.must_call:
                raise endings.too_late("a call") from None
            turn.answer(endings.salvaged(state, state.streamed), "out_of_time")
        if state.reply:
            turn.scope.spend(-1)


def _reason_to_end(turn: Turn) -> Status | None:
    """Why the model has to answer now, if it has to."""
    state = turn.state
    if state.only_answer:
        return "answered"
    steps_left = math.inf if state.must_call else turn.scope.steps_left
    if (reason := endings.reason_to_end(state.steps, steps_left)) and state.must_call:
        raise ModelError(
            f"{turn.model.facts.name} wrote no call that could be used.\n"
            "Simplify the tool's parameters, or use a stronger model."
        )
    return reason


async def choose_tools(turn: Turn) -> None:
    if turn.state.shown is None:
        choosing = shortlist(turn.view(), turn.options.max_tools, turn.model.protocol)
        turn.state.shown = await converse(turn, choosing)


async def _take_step(turn: Turn, forced: Status | None) -> tuple[Reviewed, Status | None]:
    """One checked decision, and why it had to be an answer, if it had to."""
    fallback = turn.options.fallback
    # A model that is going round in circles is not asked again if another can be.
    hands_over_first = bool(fallback) and forced in _STUCK
    if hands_over_first and (taken := await _fallback_step(turn, forced)):
        return taken
    try:
        own = await _checked_step(turn, turn.model, closing=forced is not None)
    except SurestepError as error:
        if not ((forced and turn.state.calls) or turn.state.sent_back):
            raise
        turn.emit(events.Notice(text=str(error)))
        own = Reviewed(endings.salvaged(turn.state))
    answer = own.decision if isinstance(own.decision, Answer) else None
    if fallback and not hands_over_first and answer and (answer.stuck or answer.status in _STUCK):
        return await _fallback_step(turn, forced) or (own, forced)
    return own, forced


async def _checked_step(turn: Turn, model: ModelInUse, *, closing: bool) -> Reviewed:
    """The protocol has the model write a step, and the checks review it."""
    facts = await turn.facts_for_checks(model, closing=closing)
    reviewed, turn.state.ordered = await converse(turn, checked_step(facts), model)
    return reviewed


async def _fallback_step(
    turn: Turn, forced: Status | None
) -> tuple[Reviewed, Status | None] | None:
    """None if that model fails too."""
    client, closing = turn.options.fallback, turn.scope.steps_left < 0
    assert client is not None  # noqa: S101
    turn.emit(events.Notice(text=say("handing_over", model=client.name)))
    try:
        facts = await client.facts()
        model = ModelInUse(client, facts, choose_protocol("auto", facts))
        reviewed = await _checked_step(turn, model, closing=closing)
    except SurestepError as error:
        turn.emit(events.Notice(text=str(error)))
        return None
    turn.state.fallback = client.name
    return reviewed, forced if closing else None


def _accept(turn: Turn, reviewed: Reviewed, forced: Status | None) -> None:
    """Put the decision into the state: as the reply, as a correction, or as the pending step."""
    state, decision = turn.state, reviewed.decision
    if forced and not isinstance(decision, Answer):
        decision = endings.salvaged(state)
    elif isinstance(decision, Answer) and turn.options.strict and not (forced or state.sent_back):
        decision = _with_sources(state, decision)
    state.needs_a_value = reviewed.asks and decision is reviewed.decision
    if isinstance(decision, Answer):
        turn.answer(decision, None if state.only_answer else forced)
        return
    turn.emit(*state.show(""))
    if isinstance(decision, Retry):
        state.steps.append(decision)
        if decision.fault or decision.unsupported:
            turn.scope.spend(-1)  # A correction that we ask for is not one of the model's steps.
        if not decision.fault:
            turn.emit(events.Corrected(advice=decision.advice))
        return
    _plan(turn, decision, reviewed)
    if not state.requested:
        state.close_step()
        turn.emit(events.Corrected(advice=say("repeat")))
    elif decision.thought:
        turn.emit(events.Thought(text=decision.thought))


def _with_sources(state: TurnState, answer: Answer) -> Decision:
    """Under `strict`, an answer with a value that has no source goes back."""
    if not (unsupported := state.receipts(answer.text, from_nowhere=answer.from_nowhere)[1]):
        return answer
    state.sent_back = answer.text
    advice = say("unsupported", values=", ".join(unsupported[:10]))
    return Retry(advice=advice, said=answer.text, unsupported=True)


def _plan(turn: Turn, calls: Calls, reviewed: Reviewed) -> None:
    """Make them the pending step, with what the checks have found of each."""
    state, requests = turn.state, _with_ids(calls.requests)
    state.pending = calls.model_copy(update={"requests": tuple(requests)})
    state.writes = {requests[at].id: assumed for at, assumed in reviewed.writes.items()}
    state.briefs = {requests[at].id: brief for at, brief in reviewed.briefs.items()}
    for at, (call, holds) in reviewed.doubts.items():
        own = replace(call, request=requests[at])
        state.held[own.request.id] = preview.held(own, holds, state.question, state.language)
    # A caller that names a tool wants it called, whatever it gave before.
    before = [] if state.names_a_tool else state.acted
    repeated = compress(requests, repeats.among(requests, before, turn.schemas))
    state.skipped = [request.id for request in repeated if request.id not in state.held]


def _with_ids(requests: Sequence[Request]) -> list[Request]:
    """A call is held, run and recorded by its id, so no two of a step may share one."""
    is_each_own = len({request.id for request in requests}) == len(requests)
    return [(r if is_each_own else Request(tool=r.tool, args=r.args)).with_id() for r in requests]


async def finish(
    turn: Turn, memory: BaseMemory, *, direct_answer: Answer | None = None, is_final: bool = True
) -> Reply:
    """Give the reply its typed form, and remember the turn. A handoff's reply is not final."""
    state, conversation, options = turn.state, turn.conversation, turn.options
    asked_for = turn.scope.parent.output_cls if turn.scope.parent else None
    conversation.output_cls = asked_for or (conversation.output_cls if state.said else None)
    with turn.stream.failing(state):
        if direct_answer and not (state.reply or endings.end_by_asking(turn)):
            turn.answer(direct_answer)
        reply = state.reply or state.finish("", "answered")
        is_final = is_final and not (state.waiting or state.is_stale)
        if is_final and (output_cls := conversation.output_cls or options.output_cls):
            reply = await with_output(turn, reply, output_cls)
        await memory.aput(ChatMessage(role="assistant", content=reply.text))
        if is_final and options.output_fn:
            output = options.output_fn(await memory.aget())
            output = await output if inspect.isawaitable(output) else output
            reply = reply.model_copy(update={"output": output})
    past = state.remembered(reply.text)
    conversation.history += [past] * (not state.is_stale)
    if past.waiting:  # Users with the same text would find each other's, so it has no results.
        bare = past.model_copy(update={"steps": (), "question": state.question})
        held_turns.keep(turn.scope.name, bare, on_disk=not isinstance(memory, ChatMemoryBuffer))
    return turn.stream.finish(reply.model_copy(update={"usage": state.usage}))
