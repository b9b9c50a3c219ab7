"""One checked step of a client's turn: the calls for it to run, or the answer."""

import hashlib
from collections.abc import AsyncGenerator, Mapping
from functools import partial

from pydantic import BaseModel

from surestep.agent import budget, loop, own_tools, settling
from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.output_schema import output_class
from surestep.agent.react_agent import ReActAgent
from surestep.agent.scope import Scope
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.agent.typed_output import output_of, with_output
from surestep.checks.effects import changes_by_sql, known_effect
from surestep.consent import held_turns
from surestep.events import Event
from surestep.language.clauses import is_question
from surestep.protocols.steps import Acted, Calls
from surestep.proxy.notes import Note, Notes
from surestep.proxy.requests import ProxyRequest
from surestep.proxy.transcript import OWNER, Opening, gives_the_answer, turn_of
from surestep.server.completions import Handover
from surestep.sources.outcomes import change_of
from surestep.text.formatting import as_text
from surestep.tools.options import ToolOptions
from surestep.tools.wrapping import CheckedTool
from surestep.tracing.spans import TurnTrace
from surestep.types import Call, Reply, Request


class Stepper:
    def __init__(self, agent: ReActAgent, declared: dict[str, ToolOptions]) -> None:
        """`agent` gives the model and the options. `declared` is by the names of tools."""
        self._agent, self._declared, self._notes = agent, declared, Notes()

    async def step(
        self, asked: ProxyRequest, headers: Mapping[str, str]
    ) -> AsyncGenerator[Event, None]:
        """The step's events. A request that makes no sense is refused before there are any."""
        tools = asked.checked_tools(self._declared)
        allowance = budget.result_allowance(await self._agent.model.facts())
        opening = turn_of(asked, self._notes, allowance)
        cap = None if tools else asked.longest_reply  # A call that was cut would be of no use.
        scope = Scope(longest_reply=cap, trace=TurnTrace.continuing(headers))
        stream = EventStream(scope, verbose=False)
        return stream.read(partial(self._take, asked, tools, opening, scope, stream))

    async def _take(
        self,
        asked: ProxyRequest,
        tools: dict[str, CheckedTool],
        opening: Opening,
        scope: Scope,
        stream: EventStream,
    ) -> Reply:
        state = opening.state
        known = len(state.steps)
        finals = {name: tools.pop(name) for name in list(tools) if gives_the_answer(name)}
        allowed = () if asked.tool_choice == "none" else asked.must_call or finals
        finals = {name: tool for name, tool in finals.items() if name in allowed}
        only_answer = asked.tool_choice == "none" or (bool(finals) and len(asked.must_call) == 1)
        # A model that is sent tools in its provider's own form cannot be kept from calling them.
        is_native = self._agent.protocol_for(await self._agent.model.facts()).native_calls
        offered = () if only_answer and is_native and not state.acted else tuple(tools.values())
        conversation = ConversationState(_session(state))
        turn = await self._agent.open_turn(state, offered, conversation, stream, scope)
        state.only_answer, state.must_call = only_answer, () if finals else asked.must_call
        await _note_writes(turn)
        if opening.settling:
            settling.settle(turn, *opening.settling)
        while not state.reply:
            await loop.decide(turn)
            own_tools.run(state, turn.tools, turn.model.facts)
            if state.to_run:
                break
            state.close_step()  # Whatever it has is held, was declined or has been served here.

        note = partial(Note, ordered=state.ordered)
        if reply := state.reply:
            if reply.pending:
                held = held_turns.with_ref(state.remembered(reply.text))
                held_turns.keep(OWNER, held.model_copy(update={"steps": ()}), on_disk=True)
                reply = _as_text(reply.model_copy(update={"text": held.answer}), finals, state)
            else:
                reply = await _answer(turn, reply, asked, finals, opening.objection)
            self._notes.keep(opening.thread, _as_remembered(reply), note())
            return stream.finish(reply)
        calls = _to_hand_over(
            state, at_once=asked.parallel_tool_calls is not False or bool(state.consents)
        )
        # Some providers number their calls from 0 in every reply.
        handed = [Request(tool=r.tool, args=r.args).with_id() for r in calls.requests]
        whole = note(
            judged=state.judged,
            shown={tuple(asked.functions_by_name): None if only_answer else state.shown},
            sent_back=tuple(state.steps[known:]),
            calls=calls,
            waiting=state.what_waits(),
        )
        self._notes.keep(state.question, handed[0].id, whole)
        return stream.finish(Handover.of(handed, state))


def _session(state: TurnState) -> str:
    """The requests of one conversation begin alike, and so share a session in Phoenix."""
    first = state.history[0].question if state.history else state.question
    return hashlib.sha256(ascii((state.instructions, first)).encode()).hexdigest()[:32]


def _to_hand_over(state: TurnState, *, at_once: bool) -> Calls:
    assert state.pending is not None  # noqa: S101
    return state.pending.part(state.to_run if at_once else state.to_run[:1])


async def _note_writes(turn: Turn) -> None:
    """The messages do not say which of the client's calls were writes, or how those went."""
    state, judge = turn.state, await turn.judge(turn.model)

    def noted(call: Call) -> Call:
        tool = turn.tools.get(call.tool)
        effect = known_effect(tool.schema, judge) if tool else "no"
        if call.refused or (effect == "no" and not (tool and changes_by_sql(call, tool.schema))):
            return call
        change = change_of(call, assumed=effect is None)
        return call.model_copy(update={"changes": (change,)})

    def with_writes(step: Acted) -> Acted:
        return step.model_copy(update={"calls": tuple(map(noted, step.calls))})

    state.steps = [with_writes(step) if isinstance(step, Acted) else step for step in state.steps]
    state.history = tuple(
        past.model_copy(update={"steps": tuple(map(with_writes, past.steps))})
        for past in state.history
    )


async def _answer(
    turn: Turn, reply: Reply, asked: ProxyRequest, finals: dict[str, CheckedTool], objection: str
) -> Reply:
    """The reply in the form that the client asked for."""
    state = turn.state
    if isinstance(handed := _as_text(reply, finals, state), Handover):
        return handed
    if finals and not state.needs_a_value and (asked.must_call or not is_question(reply.text)):
        said = f"{reply.text}\n{objection}".strip()
        name = next(iter(finals)) if len(finals) == 1 else await _fitting(turn, finals, said)
        output = await output_of(turn, finals[name].metadata.fn_schema or BaseModel, said)
        request = Request(tool=name, args=output.model_dump(mode="json"))
        return Handover.of([request.with_id()], state)
    return await with_output(turn, reply, asked.output_cls) if asked.output_cls else reply


def _as_text(reply: Reply, finals: dict[str, CheckedTool], state: TurnState) -> Reply:
    """smolagents takes any words, a question's too, only as a call."""
    tool = finals.get("final_answer")
    fields = tool.schema.properties if tool else {}
    if list(fields) != ["answer"] or fields["answer"].get("type", "string") != "string":
        return reply
    return Handover.of([Request(tool="final_answer", args={"answer": reply.text}).with_id()], state)


async def _fitting(turn: Turn, finals: dict[str, CheckedTool], answer: str) -> str:
    """Which of the client's forms the answer is to be put in."""
    forms = "\n".join(tool.schema.line for tool in finals.values())
    fields = {"form": {"enum": list(finals), "description": forms}}
    choice = output_class({"type": "object", "properties": fields, "required": ["form"]})
    return str((await output_of(turn, choice, answer)).model_dump()["form"])


def _as_remembered(reply: Reply) -> str:
    """The answer as the client's next request will hold it."""
    if isinstance(reply, Handover):
        args = reply.requests[0].args
        return as_text(
            args.get("answer", args) if reply.requests[0].tool == "final_answer" else args
        )
    return reply.text if reply.output is None else as_text(reply.output)
