"""A turn inside LlamaIndex's workflow, which runs the tools and keeps the memory.

`AgentWorkflow` calls only `take_step`, `handle_tool_call_results` and `finalize` on an agent, and
then its tools, so everything hangs from those.
"""

import inspect
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, finalize

from llama_index.core.agent.workflow import AgentOutput, AgentStream, ToolCallResult
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer
from llama_index.core.tools import AsyncBaseTool, ToolOutput, ToolSelection
from pydantic import BaseModel

from surestep import events
from surestep.agent.base import checked_question
from surestep.agent.memory import opening_state
from surestep.agent.relay import Relay
from surestep.agent.run_context import Lasting, RunContext
from surestep.agent.scope import consent_in
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.consent import held_turns
from surestep.consent.replies import nothing_held
from surestep.errors import SurestepError
from surestep.protocols.steps import Answer, Exchange
from surestep.sources.outcomes import with_calls
from surestep.tools import wrapping
from surestep.tools.restored import TURN
from surestep.tools.results import as_output

_SESSION = "surestep_session"
_PAST = "surestep_past"
_ALLOWED = "surestep_allowed"
_TURNS_KEPT = 50
_BOOKKEEPING = {
    *(TURN, "memory", "user_msg_str", "max_iterations", "num_iterations", "num_tool_calls"),
    *("early_stopping_method", "formatted_input_with_state", "current_tool_calls"),
}

OpenTurn = Callable[[TurnState, Sequence[AsyncBaseTool], RunContext], Awaitable[Turn]]


class _TypedOutput(AgentOutput):
    """`AgentWorkflow` goes on to make a typed answer of its own, which no check has seen."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "structured_response":
            super().__setattr__(name, value)


@dataclass
class _Live:
    context: RunContext
    turn: Turn | None = None


# A store is copied and saved, so it holds only a turn's data. The rest lives as long as it does.
_live: WeakKeyDictionary[Any, _Live] = WeakKeyDictionary()


def expect(ctx: Any, context: RunContext) -> None:
    """Have the turn that is about to start in this workflow belong to a conversation."""
    _live[ctx.store] = _Live(context)


async def kept_by_tools(ctx: Any) -> dict[str, Any]:
    state = await ctx.store.get_state()
    return {key: value for key, value in state.items() if key not in _BOOKKEEPING}


@dataclass(frozen=True)
class Steps:
    """An agent's three hooks, for one step of one run."""

    name: str
    verbose: bool
    open_turn: OpenTurn
    ctx: Any

    async def take_step(
        self, messages: list[ChatMessage], tools: Sequence[AsyncBaseTool]
    ) -> AgentOutput:
        store = self.ctx.store
        done = await store.get("num_iterations", default=0)
        # On a run's first step, anything in the store is left over from a run that broke off.
        state = await store.get(TURN, default=None)
        turn = await (
            self._resumed(state, tools) if state and done else self._begun(messages, tools, state)
        )
        # LlamaIndex raises at its cap, even if that step is the answer, so ours comes first.
        # After a handoff its cap stands, or agents could hand a question round for ever.
        cap = await store.get("max_iterations", default=0)
        if cap and done + 2 >= cap and done <= len(turn.state.steps):
            await store.set("max_iterations", done + 3)
        with _ending_on_failure(turn.relay, turn.state), self._streaming(turn):
            await turn.advance()
        state = turn.state
        await store.set(TURN, state)
        return AgentOutput(
            response=ChatMessage(role="assistant", content=state.reply.text if state.reply else ""),
            tool_calls=[
                ToolSelection(tool_id=r.id, tool_name=r.tool, tool_kwargs=r.args)
                for r in state.to_run
            ],
            current_agent_name=self.name,
        )

    async def take_results(
        self, results: list[ToolCallResult], tools: Sequence[AsyncBaseTool]
    ) -> None:
        turn = await self._resumed(await self.ctx.store.get(TURN), tools)
        turn.actor.close_step({result.tool_id: result.tool_output for result in results})
        await self.ctx.store.set(TURN, turn.state)

    async def finalize(
        self,
        output: AgentOutput,
        memory: BaseMemory,
        output_cls: type[BaseModel] | None,
        output_fn: Callable[[list[ChatMessage]], Any] | None,
    ) -> AgentOutput:
        store = self.ctx.store
        turn = await self._resumed(await store.get(TURN), ())
        state, context = turn.state, _live[store].context
        asked_for = context.within.output_cls if context.within else None
        context.lasting.output_cls = asked_for or (
            context.lasting.output_cls if state.said else None
        )
        output_cls = context.lasting.output_cls or output_cls
        handed_over = any(call.tool == wrapping.HANDOFF and not call.error for call in state.calls)
        with _ending_on_failure(turn.relay, state):
            if not (state.reply or turn.end_by_asking()):  # A tool's result is the answer.
                text = output.response.content if handed_over else as_output("", output.raw).content
                turn.accept(Answer(text=text or ""))
            reply = state.reply or state.finish("", "answered")
            output.response = ChatMessage(role="assistant", content=reply.text)
            typed: Any = None
            is_final = not (handed_over or state.waiting or state.is_stale)
            if output_cls and is_final:
                reply = await turn.typed(reply, output_cls)
                typed = reply.output
            await memory.aput(output.response.model_copy(deep=True))
            if output_fn and is_final:
                typed = output_fn(await memory.aget())
                typed = await typed if inspect.isawaitable(typed) else typed
        if typed is not None:
            data = typed.model_dump(by_alias=True) if output_cls else typed
            output = _TypedOutput(**vars(output) | {"structured_response": data})
        past = state.remembered(reply.text)
        context.lasting.history += [past] * (not state.is_stale)
        if past.waiting:  # Users with the same text would find each other's, so it has no results.
            bare = past.model_copy(update={"steps": (), "question": state.question})
            held_turns.keep(self.name, bare, on_disk=not isinstance(memory, ChatMemoryBuffer))
        reply = reply.model_copy(update={"output": typed, "usage": state.usage})
        context.reply = turn.relay.finish(reply)
        await self._close(context)
        output.response.additional_kwargs["status"] = reply.status
        output.response.additional_kwargs |= {"pending": reply.pending, "changes": reply.changes}
        return output

    async def _begun(
        self, messages: list[ChatMessage], tools: Sequence[AsyncBaseTool], left: TurnState | None
    ) -> Turn:
        live = _live.get(self.ctx.store)
        context = live.context if live and not live.turn else await self._context_from_store()
        if broken := left and left.broken():
            context.lasting.history.append(broken)
            await self._keep(context)
        question = await self.ctx.store.get("user_msg_str", default="")
        checked_question(question or messages[-1].content or "")
        state = opening_state(messages, question, context.lasting.history)
        if (last := next(reversed(state.history), None)) and not last.waiting:
            found = held_turns.find(self.name, last.answer)
            state.history = (*state.history[:-1], last := found or last)
        consent = consent_in(question, context.within)
        if not (consent and last and last.waiting):
            if context.within and context.within.consent:
                raise nothing_held()
            return await self._open(state, tools, context)
        waiting = state.carry_on(question)
        turn = await self._open(state, tools, context)
        with _ending_on_failure(context.relay, state):
            turn.settle(waiting, consent)
        return turn

    async def _resumed(self, state: TurnState, tools: Sequence[AsyncBaseTool]) -> Turn:
        if (live := _live.get(self.ctx.store)) and live.turn:
            return live.turn
        return await self._open(state, tools, await self._context_from_store())

    async def _open(
        self, state: TurnState, tools: Sequence[AsyncBaseTool], context: RunContext
    ) -> Turn:
        context.relay.emit(
            events.TurnStarted(
                question=state.said or state.question,
                agent=self.name,
                conversation=context.conversation,
            )
        )
        with _ending_on_failure(context.relay, state):
            turn = await self.open_turn(state, tools, context)
        store, context.state = self.ctx.store, state
        _live[store], wrapping.runners[store] = _Live(context, turn), partial(_run_and_save, turn)
        await store.set(TURN, state)
        # A run that is cancelled between two steps tells nobody.
        finalize(store, context.relay.trace.abandon, None).atexit = False
        return turn

    async def _context_from_store(self) -> RunContext:
        """Under `run` and `AgentWorkflow`, the `Context` is the conversation."""
        store = self.ctx.store
        if not (session := await store.get(_SESSION, default=None)):
            await store.set(_SESSION, session := uuid.uuid4().hex)
        history = [Exchange.model_validate(past) for past in await store.get(_PAST, default=[])]
        allowed = set(await store.get(f"{_ALLOWED} {self.name}".replace(".", " "), default=[]))
        return RunContext(session, Lasting(history, allowed), Relay(None, verbose=self.verbose))

    async def _close(self, context: RunContext) -> None:
        store = self.ctx.store
        del _live[store], wrapping.runners[store]
        await store.set(TURN, None)
        await self._keep(context)

    async def _keep(self, context: RunContext) -> None:
        store = self.ctx.store
        if not context.relay.is_read:
            kept = context.lasting.history[-_TURNS_KEPT:]
            await store.set(_PAST, [past.model_dump(mode="json") for past in kept])
            key = f"{_ALLOWED} {self.name}".replace(".", " ")
            await store.set(key, sorted(context.lasting.allowed))

    @contextmanager
    def _streaming(self, turn: Turn) -> Iterator[None]:
        def write(event: events.Event) -> None:
            if isinstance(event, events.AnswerDelta):
                said = turn.state.streamed
                self.ctx.write_event_to_stream(
                    AgentStream(delta=event.text, response=said, current_agent_name=self.name)
                )

        turn.relay.listener = None if turn.relay.is_read else write
        try:
            yield
        finally:
            turn.relay.listener = None  # It would keep the store, and so the turn, alive.


async def _run_and_save(turn: Turn, name: str, args: dict[str, Any], ctx: Any) -> ToolOutput | None:
    """A finished call is in the `Context` before anything else can fail."""
    output = await turn.actor.run(name, args, ctx)
    await ctx.store.set(TURN, turn.state)
    return output


@contextmanager
def _ending_on_failure(relay: Relay, state: TurnState) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if isinstance(error, SurestepError):
            with_calls(error, state.calls, state.language)
        relay.trace.abandon(error)
        raise
