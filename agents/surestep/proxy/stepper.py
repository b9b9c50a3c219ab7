"""One checked step of a client's turn: the calls for it to run, or the answer."""

import hashlib
from collections.abc import AsyncGenerator, Mapping
from functools import partial

from surestep import events
from surestep.agent.react_agent import ReActAgent
from surestep.agent.relay import Relay
from surestep.agent.run_context import Lasting, RunContext
from surestep.agent.scope import Scope
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.events import Event
from surestep.evidence.inquiry import is_question
from surestep.protocols import budget
from surestep.protocols.steps import Calls
from surestep.proxy.notes import Note, Notes
from surestep.proxy.requests import ProxyRequest
from surestep.proxy.transcript import gives_the_answer, turn_of
from surestep.server.completions import Handover
from surestep.text.formatting import as_text
from surestep.tools.wrapping import CheckedTool
from surestep.tracing.spans import TurnTrace
from surestep.types import Reply, Request


class Stepper:
    def __init__(self, agent: ReActAgent, read_only: dict[str, bool]) -> None:
        """`agent` gives the model and the options. `read_only` declares tools by their names."""
        self._agent, self._read_only, self._notes = agent, read_only, Notes()

    async def step(
        self, asked: ProxyRequest, headers: Mapping[str, str]
    ) -> AsyncGenerator[Event, None]:
        """The step's events. A request that makes no sense is refused before there are any."""
        tools = asked.checked_tools(self._read_only)
        allowance = budget.result_allowance(await self._agent.model.facts())
        state, objection = turn_of(asked, self._notes, allowance)
        scope = Scope(longest_reply=asked.longest_reply, trace=TurnTrace.continuing(headers))
        context = RunContext(_session(state), Lasting(), Relay(scope, verbose=False), scope)
        return context.relay.read(partial(self._take, asked, tools, state, objection, context))

    async def _take(
        self,
        asked: ProxyRequest,
        tools: dict[str, CheckedTool],
        state: TurnState,
        objection: str,
        context: RunContext,
    ) -> Reply:
        context.relay.emit(
            events.TurnStarted(
                question=state.question, agent=self._agent.name, conversation=context.conversation
            )
        )
        known = len(state.steps)
        final = next((tools.pop(name) for name in list(tools) if gives_the_answer(name)), None)
        required = asked.must_call
        if final and (asked.tool_choice == "none" or (required and _name(final) not in required)):
            final = None
        only_answer = asked.tool_choice == "none" or (final is not None and len(required) == 1)
        offered = () if only_answer and not state.acted else tuple(tools.values())
        turn = await self._agent.open_turn(state, offered, context.within, context)
        turn.only_answer, turn.must_call = only_answer, () if final else required
        await turn.decide()

        note = partial(Note, ordered=state.ordered, goal=state.goal)
        if state.reply:
            reply = await _answer(turn, state.reply, asked, final, objection)
            self._notes.keep(state.question, _as_remembered(reply), note())
            return context.relay.finish(reply)
        calls = _to_hand_over(state, at_once=asked.parallel_tool_calls is not False)
        # Some providers number their calls from 0 in every reply.
        handed = [Request(tool=r.tool, args=r.args).with_id() for r in calls.requests]
        whole = note(
            judged=state.judged,
            shown={tuple(asked.functions_by_name): None if only_answer else state.shown},
            sent_back=tuple(state.steps[known:]),
            calls=calls,
        )
        self._notes.keep(state.question, handed[0].id, whole)
        return context.relay.finish(Handover.of(handed, state))


def _name(tool: CheckedTool) -> str:
    return tool.schema.name


def _session(state: TurnState) -> str:
    """The requests of one conversation begin alike, and so share a session in Phoenix."""
    first = state.history[0].question if state.history else state.question
    return hashlib.sha256(ascii((state.instructions, first)).encode()).hexdigest()[:32]


def _to_hand_over(state: TurnState, *, at_once: bool) -> Calls:
    assert state.pending is not None  # noqa: S101
    requests = tuple(state.to_run if at_once else state.to_run[:1])
    if requests == state.pending.requests:
        return state.pending
    return Calls(requests=requests, thought=state.pending.thought)


async def _answer(
    turn: Turn, reply: Reply, asked: ProxyRequest, final: CheckedTool | None, objection: str
) -> Reply:
    """The reply in the form that the client asked for."""
    state = turn.state
    if final and final.metadata.fn_schema and (asked.must_call or not is_question(reply.text)):
        output = await turn.output(final.metadata.fn_schema, f"{reply.text}\n{objection}".strip())
        request = Request(tool=_name(final), args=output.model_dump(mode="json"))
        return Handover.of([request.with_id()], state)
    if asked.output_cls is None:
        return reply
    output = await turn.output(asked.output_cls, reply.text)
    reply = state.with_field_receipts(reply, output.model_dump(mode="json"))
    return reply.model_copy(update={"output": output, "usage": state.usage})


def _as_remembered(reply: Reply) -> str:
    """The answer as the client's next request will hold it."""
    if isinstance(reply, Handover):
        return as_text(reply.requests[0].args)
    return reply.text if reply.output is None else as_text(reply.output)
