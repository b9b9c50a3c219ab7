"""A turn inside LlamaIndex's workflow, which runs the tools and keeps the memory itself.

`AgentWorkflow` calls only `take_step`, `handle_tool_call_results` and `finalize` on an agent, so
everything hangs from those three.
"""

import time
import uuid
from collections.abc import Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from llama_index.core.agent.workflow import AgentOutput, AgentStream, ToolCallResult
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, ToolSelection
from pydantic import Field

from surestep.calling.running import record_call
from surestep.conversation import read_history, remembered
from surestep.core import events
from surestep.core.console import print_step
from surestep.core.errors import SurestepError
from surestep.core.events import Event
from surestep.reasoning.budget import result_allowance
from surestep.reasoning.steps import Exchange
from surestep.tracing.spans import trace_finished_turn
from surestep.turn_state import TurnState

if TYPE_CHECKING:
    from surestep.agent import ReActAgent

_TURN = "surestep_turn"
_SESSION = "surestep_session"
_PAST = "surestep_past"
_TURNS_KEPT = 50


class RunState(TurnState):
    log: list[Event] = Field(default_factory=list)
    """Traced at the end, since no one task lives as long as the turn to hold its span open."""

    def note(self, event: Event, agent: "ReActAgent") -> None:
        self.log.append(event)
        if agent.verbose:
            print_step(event)


async def _begin(agent: "ReActAgent", ctx: Any, messages: list[ChatMessage]) -> RunState:
    last = max((i for i, message in enumerate(messages) if message.role == "user"), default=0)
    # After a handoff, what the other agent said follows the question.
    question = "\n\n".join(message.content or "" for message in messages[last:])
    # LlamaIndex's memory has only what was said, and a follow-up needs what the tools gave.
    kept = map(Exchange.model_validate, await ctx.store.get(_PAST, default=[]))
    whole = {(past.question, past.answer): past for past in kept}
    history = (whole.get((p.question, p.answer), p) for p in read_history(messages[:last]))
    state = RunState(question=question, history=tuple(history))
    session = await ctx.store.get(_SESSION, default=None) or uuid.uuid4().hex
    await ctx.store.set(_SESSION, session)
    state.note(events.TurnStarted(question=question, agent=agent.name, conversation=session), agent)
    return state


async def take_step(
    agent: "ReActAgent", ctx: Any, messages: list[ChatMessage], tools: Sequence[AsyncBaseTool]
) -> AgentOutput:
    done = await ctx.store.get("num_iterations", default=0)
    # On a run's first step, anything in the store is left over from a run that was cancelled.
    state: RunState = (done and await ctx.store.get(_TURN, default=None)) or await _begin(
        agent, ctx, messages
    )
    turn = await agent.open_turn(state, tools)
    # LlamaIndex raises on reaching its cap, even if that step is the answer, so ours comes first.
    cap = await ctx.store.get("max_iterations", default=0)
    if cap and done + 2 >= cap:
        await ctx.store.set("max_iterations", done + 3)
    try:
        while not (state.reply or state.pending):
            async with aclosing(turn.decide()) as deciding:
                async for event in deciding:
                    state.note(event, agent)
                    if isinstance(event, events.AnswerDelta):
                        ctx.write_event_to_stream(
                            AgentStream(
                                delta=event.text,
                                response=state.streamed,
                                current_agent_name=agent.name,
                            )
                        )
    except SurestepError as error:
        error.calls = tuple(state.calls)
        trace_finished_turn(state.log, error)
        raise
    for event in [*state.starting(), *state.refusals()]:
        state.note(event, agent)
    await ctx.store.set(_TURN, state)
    return AgentOutput(
        response=ChatMessage(role="assistant", content=state.reply.text if state.reply else ""),
        tool_calls=[
            ToolSelection(tool_id=r.id, tool_name=r.tool, tool_kwargs=r.args) for r in state.to_run
        ],
        current_agent_name=agent.name,
    )


async def take_results(agent: "ReActAgent", ctx: Any, results: list[ToolCallResult]) -> None:
    state: RunState = await ctx.store.get(_TURN)
    turn = await agent.open_turn(state, ())
    outputs = {result.tool_id: result.tool_output for result in results}
    allowance, seconds = result_allowance(turn.speaker.facts), time.time() - state.log[-1].at
    calls = [record_call(r, outputs[r.id], allowance, seconds) for r in state.to_run]
    state.record(calls)
    for call in calls:
        state.note(events.ToolFinished(call=call), agent)
    await ctx.store.set(_TURN, state)


async def finalize(
    agent: "ReActAgent", ctx: Any, output: AgentOutput, memory: BaseMemory
) -> AgentOutput:
    state: RunState = await ctx.store.get(_TURN)
    await ctx.store.set(_TURN, None)
    text = output.response.content or ""
    # There is no reply yet if a tool's result is the answer, or after a handoff.
    reply = state.reply or state.finish(text, "answered")
    state.note(events.TurnFinished(reply=reply), agent)
    trace_finished_turn(state.log)
    past = await ctx.store.get(_PAST, default=[])
    past = [*past, remembered(state, text).model_dump(mode="json")]
    await ctx.store.set(_PAST, past[-_TURNS_KEPT:])
    await memory.aput(ChatMessage(role="assistant", content=text))
    output.response.additional_kwargs["status"] = reply.status
    return output
