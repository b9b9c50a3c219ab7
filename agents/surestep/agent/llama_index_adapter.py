"""The loop inside LlamaIndex's workflow, for `agent.run` and `AgentWorkflow`.

`AgentWorkflow` calls only `take_step`, `handle_tool_call_results` and `finalize` on an agent, and
then its tools, so the loop's parts hang from those. Whatever rests on the workflow's private
methods or keys is here, and tests/agent/test_llama_index_adapter.py holds it to them.
"""

import uuid
import weakref
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from llama_index.core.agent import workflow
from llama_index.core.agent.workflow import (
    AgentInput,
    AgentOutput,
    AgentStream,
    AgentStreamStructuredOutput,
    ToolCall,
    ToolCallResult,
)
from llama_index.core.agent.workflow.workflow_events import AgentWorkflowStartEvent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.prompts.mixin import PromptDictType
from llama_index.core.tools import AsyncBaseTool, ToolOutput, ToolSelection
from llama_index.core.workflow import Context, StopEvent, step
from pydantic import Field, PrivateAttr
from workflows.handler import WorkflowHandler
from workflows.utils import get_steps_from_class

from surestep import events
from surestep.agent import loop, tool_calls
from surestep.agent.base import checked_question
from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.memory import memory_of, opening_state
from surestep.agent.scope import Scope
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.errors import UsageError
from surestep.protocols.steps import Answer, Exchange
from surestep.tools.results import as_output
from surestep.tools.workflow_link import TURN, link_of
from surestep.tools.wrapping import HANDOFF
from surestep.tracing.inner import unobserved

_SESSION = "surestep_session"
_PAST = "surestep_past"
_TURNS_KEPT = 50


@cache
def _step_names(kind: type) -> tuple[str, ...]:
    return tuple(get_steps_from_class(kind))


class _TypedOutput(AgentOutput):
    """`AgentWorkflow` goes on to make a typed answer of its own, which no check has seen."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "structured_response":
            super().__setattr__(name, value)


class WorkflowAgent(workflow.ReActAgent):
    """Under it, a `Context` is the conversation."""

    memory: BaseMemory | None = Field(default=None, exclude=True)
    verbose: bool = False
    _opening: list[Exchange] = PrivateAttr(default_factory=list)

    @abstractmethod
    async def open_turn(
        self,
        state: TurnState,
        tools: Sequence[AsyncBaseTool],
        conversation: ConversationState,
        stream: EventStream,
        within: Scope | None = None,
    ) -> Turn:
        """The turn that goes on from `state`, under this agent's options."""

    @abstractmethod
    def use_header(self, header: str) -> None:
        """Have a LlamaIndex `react_header` take the place of our rules."""

    def run(self, *args: Any, **kwargs: Any) -> WorkflowHandler:
        """LlamaIndex's own way to ask."""
        with unobserved():
            return super().run(*args, **kwargs)

    async def take_step(
        self,
        ctx: Any,
        llm_input: list[ChatMessage],
        tools: Sequence[AsyncBaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        """Ask the model until it calls tools or answers."""
        store = ctx.store
        if self.memory not in (None, memory) and await store.get("agents", default=None):
            raise UsageError(
                f"{self.name} has a memory of its own, and an AgentWorkflow keeps one for all its "
                "agents. Pass it as `workflow.run(memory=...)`."
            )
        done, left = await store.get("num_iterations", default=0), await store.get(TURN, None)
        # On a run's first step, anything in the store is left over from a run that broke off.
        turn = await (
            self._resumed(ctx, tools) if left and done else self._begun(ctx, llm_input, tools, left)
        )
        state = turn.state
        # LlamaIndex raises at its cap, even if that step is the answer, so ours comes first.
        # After a handoff its cap stands, or agents could hand a question round for ever.
        cap = await store.get("max_iterations", default=0)
        if cap and done + 2 >= cap and done <= len(state.steps):
            await store.set("max_iterations", done + 3)
        with self._streaming(ctx, turn):
            await loop.advance(turn)
        await store.set(TURN, state)
        link_of(ctx).run = partial(_run_call, turn, [*state.to_run])
        return AgentOutput(
            response=ChatMessage(role="assistant", content=state.reply.text if state.reply else ""),
            tool_calls=[
                ToolSelection(tool_id=r.id, tool_name=r.tool, tool_kwargs=r.args)
                for r in state.to_run
            ],
            current_agent_name=self.name,
        )

    async def handle_tool_call_results(
        self, ctx: Any, results: list[ToolCallResult], memory: BaseMemory
    ) -> None:
        """Add a step's results to the turn."""
        tools: Any = self.tools or ()
        turn = await self._resumed(ctx, tools)
        tool_calls.close_step(turn, {result.tool_id: result.tool_output for result in results})
        await ctx.store.set(TURN, turn.state)

    async def finalize(self, ctx: Any, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        """End the turn, and remember it."""
        turn = await self._resumed(ctx, ())
        handed_over = any(call.tool == HANDOFF and not call.error for call in turn.state.calls)
        text = output.response.content if handed_over else as_output("", output.raw).content
        direct = Answer(text=text or "")
        reply = await loop.finish(turn, memory, direct_answer=direct, is_final=not handed_over)
        link_of(ctx).turn = link_of(ctx).run = None
        await ctx.store.set(TURN, None)
        await self._keep(ctx, turn.conversation)
        more = {"status": reply.status, "pending": reply.pending, "changes": reply.changes}
        output.response = ChatMessage(role="assistant", content=reply.text, additional_kwargs=more)
        if (data := reply.output) is None:
            return output
        data = data if self.structured_output_fn else data.model_dump(by_alias=True)
        return _TypedOutput(**vars(output) | {"structured_response": data})

    async def _begun(
        self,
        ctx: Any,
        messages: list[ChatMessage],
        tools: Sequence[AsyncBaseTool],
        left: TurnState | None,
    ) -> Turn:
        conversation = await self._conversation_in(ctx)
        if broken := left and left.broken():
            conversation.history.append(broken)
            await self._keep(ctx, conversation)
        question = await ctx.store.get("user_msg_str", default="")
        checked_question(question or messages[-1].content or "")
        state = opening_state(messages, question, conversation.history)
        opening = partial(self._open, ctx, state, tools, conversation)
        return await loop.begin(state, self.name, None, opening)

    async def _resumed(self, ctx: Any, tools: Sequence[AsyncBaseTool]) -> Turn:
        """A `Context` that was saved and restored has only the turn's state."""
        return link_of(ctx).turn or await self._open(
            ctx, await ctx.store.get(TURN), tools, await self._conversation_in(ctx)
        )

    async def _open(
        self,
        ctx: Any,
        state: TurnState,
        tools: Sequence[AsyncBaseTool],
        conversation: ConversationState,
    ) -> Turn:
        stream = EventStream(None, verbose=self.verbose)
        turn = link_of(ctx).turn = await self.open_turn(state, tools, conversation, stream)
        await ctx.store.set(TURN, state)
        # A run that is cancelled between two steps tells nobody.
        weakref.finalize(ctx.store, stream.trace.abandon, None).atexit = False
        return turn

    @property
    def _allowed_key(self) -> str:
        return f"surestep_allowed {self.name}".replace(".", " ")

    async def _conversation_in(self, ctx: Any) -> ConversationState:
        if not (session := await ctx.store.get(_SESSION, default=None)):
            await ctx.store.set(_SESSION, session := uuid.uuid4().hex)
        history = [Exchange.model_validate(past) for past in await ctx.store.get(_PAST, default=[])]
        return ConversationState(session, history, set(await ctx.store.get(self._allowed_key, [])))

    async def _keep(self, ctx: Any, conversation: ConversationState) -> None:
        kept = conversation.history[-_TURNS_KEPT:]
        await ctx.store.set(_PAST, [past.model_dump(mode="json") for past in kept])
        await ctx.store.set(self._allowed_key, sorted(conversation.allowed))

    @contextmanager
    def _streaming(self, ctx: Any, turn: Turn) -> Iterator[None]:
        def write(event: events.Event) -> None:
            if isinstance(event, events.AnswerDelta):
                said = turn.state.streamed
                ctx.write_event_to_stream(
                    AgentStream(delta=event.text, response=said, current_agent_name=self.name)
                )

        turn.stream.listener = write
        try:
            yield
        finally:
            turn.stream.listener = None  # It would keep the store, and so the turn, alive.

    def _update_prompts(self, prompts: PromptDictType) -> None:
        if unknown := set(prompts) - {"react_header"}:
            raise UsageError(f'an agent has no prompt "{unknown.pop()}". It has "react_header".')
        header: Any = prompts.get("react_header")
        if header is not None:
            self.use_header(header if isinstance(header, str) else header.get_template())
        super()._update_prompts(prompts)

    def _get_steps(self) -> dict[str, Any]:
        """The workflow asks many times a turn, and its own search reads every property."""
        return {
            name: getattr(self, name) for name in _step_names(type(self))
        } | self._step_functions

    async def _init_context(self, ctx: Any, ev: AgentWorkflowStartEvent) -> None:
        if self.memory and not ev.get("memory", default=None):
            await ctx.store.set("memory", self.memory)  # A saved `Context` cannot hold it.
        elif self._opening and not (
            ev.get("memory", default=None) or ev.get("chat_history", default=None)
        ):
            kept = await ctx.store.get("memory", default=None)
            await ctx.store.set("memory", kept or memory_of(self._opening))
        await super()._init_context(ctx, ev)

    @step
    async def parse_agent_output(
        self, ctx: Context, ev: AgentOutput
    ) -> StopEvent | AgentInput | ToolCall | None:
        """LlamaIndex's step, less its own try at a typed answer, whose failure it only warns of."""
        if ev.tool_calls:
            return await super().parse_agent_output(ctx, ev)  # type: ignore[no-any-return]
        output = await self.finalize(ctx, ev, await ctx.store.get("memory"))
        output.tool_calls += await ctx.store.get("current_tool_calls", default=[])
        await ctx.store.set("current_tool_calls", [])
        if output.structured_response is not None:
            ctx.write_event_to_stream(
                AgentStreamStructuredOutput(output=output.structured_response)
            )
        return StopEvent(result=output)

    @step(num_workers=tool_calls.AT_ONCE)
    async def call_tool(self, ctx: Context, ev: ToolCall) -> ToolCallResult | None:
        """LlamaIndex's step, with more calls at once than its four."""
        result: ToolCallResult = await super().call_tool(ctx, ev)
        return result if await link_of(ctx).is_new_result(ctx, ev.tool_id) else None


async def _run_call(
    turn: Turn, unstarted: list[Any], name: str, args: dict[str, Any], ctx: Any
) -> ToolOutput | None:
    """For a tool that the workflow has started. It is not told the id of its call."""
    if not (request := next((r for r in unstarted if (r.tool, r.args) == (name, args)), None)):
        return None
    unstarted.remove(request)
    try:
        call = await tool_calls.run(turn, request, ctx)
    except BaseException:
        unstarted.append(request)  # A tool that waits for an event is started again.
        raise
    await ctx.store.set(TURN, turn.state)  # Before anything else can fail.
    text = call.error or call.observation
    return ToolOutput(name, text, raw_input=args, raw_output=call.result, is_error=bool(call.error))
