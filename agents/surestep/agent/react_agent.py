"""The agent: a LlamaIndex `ReActAgent` that can also chat."""

import hashlib
import inspect
import math
import os
import re
from collections.abc import AsyncGenerator, Awaitable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from llama_index.core.agent import workflow
from llama_index.core.agent.workflow import (
    AgentInput,
    AgentOutput,
    AgentStreamStructuredOutput,
    ToolCall,
    ToolCallResult,
)
from llama_index.core.agent.workflow.workflow_events import AgentWorkflowStartEvent
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.prompts.mixin import PromptDictType
from llama_index.core.tools import AsyncBaseTool, FunctionTool
from llama_index.core.workflow import Context, StopEvent, step
from pydantic import Field, PrivateAttr, ValidationError
from workflows.handler import WorkflowHandler
from workflows.utils import get_steps_from_class

from surestep.agent import examples as taught
from surestep.agent import workflow_steps
from surestep.agent.acting import Actor
from surestep.agent.base import Agent, Configuration, checked_question
from surestep.agent.conversation import Conversation
from surestep.agent.dialogue import Speaker
from surestep.agent.memory import memory_of
from surestep.agent.relay import Relay
from surestep.agent.run_context import Lasting, RunContext
from surestep.agent.scope import Scope
from surestep.agent.toolbox import CheckedRetriever, check_tools, up_to_date
from surestep.agent.turn import Turn
from surestep.agent.turn_state import TurnState
from surestep.checks.options import Choice, ProfileChoice, validate_checks
from surestep.drawing.graph import Ends, Graph
from surestep.errors import UsageError, wrong_option
from surestep.events import Event
from surestep.models.base import Model
from surestep.models.specs import model_for, resolve_llm
from surestep.protocols.base import StepProtocol
from surestep.protocols.choosing import check_protocol, choose_protocol
from surestep.protocols.prompts import say
from surestep.protocols.react import React
from surestep.protocols.steps import Acted, Example, Exchange
from surestep.protocols.tool_schema import ToolSchema
from surestep.system.files import expanded
from surestep.system.home import home_path
from surestep.text.formatting import plain, suggest
from surestep.tools.approval import Approver
from surestep.tools.options import Confirming
from surestep.tools.restored import is_new_result
from surestep.tools.wrapping import CheckedTool
from surestep.tracing.inner import unobserved
from surestep.types import ModelFacts

UNNAMED: str = workflow.ReActAgent.model_fields["name"].default
_NO_DESCRIPTION = workflow.ReActAgent.model_fields["description"].default
_CALLS_AT_ONCE = 64
_INHERITED_OPTIONS = (
    *("name", "description", "tool_retriever", "can_handoff_to", "streaming"),
    *("initial_state", "state_prompt", "output_cls", "structured_output_fn"),
)
# What LlamaIndex calls our options, now and in the API that it has removed.
_OTHER_NAMES = {
    "system_prompt": "instructions",
    "context": "instructions",
    "max_iterations": "max_steps",
}


@cache
def _step_names(kind: type) -> tuple[str, ...]:
    return tuple(get_steps_from_class(kind))


class ReActAgent(workflow.ReActAgent, Agent):
    """LlamaIndex's agent, with checked steps, and `chat` round its `run`. See `build_agent`."""

    protocol: str | StepProtocol = "auto"
    max_steps: int = Field(default=10, ge=1)
    max_tools: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    tool_timeout: float | None = Field(default=60, gt=0, strict=True)
    deadline: float | None = Field(default=None, gt=0, strict=True)
    strict: bool = False
    checks: bool | dict[str, bool] | None = None
    profile: ProfileChoice = "auto"
    confirm_writes: Confirming = "doubtful"
    fallback: LLM | None = Field(default=None, exclude=True)
    memory: BaseMemory | None = Field(default=None, exclude=True)
    approve: Approver | None = Field(default=None, exclude=True)
    examples: Path | Literal[False] | None = None
    verbose: bool = False

    _models: dict[str, tuple[LLM, Model]] = PrivateAttr(default_factory=dict)
    _conversation: Conversation = PrivateAttr()
    _opening: list[Exchange] = PrivateAttr(default_factory=list)

    def __init__(
        self,
        tools: Iterable[Any] | None = None,
        llm: str | LLM | None = None,
        *,
        instructions: str | None = None,
        protocol: str | StepProtocol = "auto",
        max_steps: int = 10,
        max_tools: int | None = None,
        tool_timeout: float | None = 60,
        deadline: float | None = None,
        strict: bool = False,
        checks: Choice = None,
        profile: ProfileChoice = "auto",
        confirm_writes: Confirming = "doubtful",
        fallback: str | LLM | None = None,
        approve: Approver | None = None,
        memory: BaseMemory | None = None,
        context_window: int | None = None,
        max_tokens: int | None = None,
        examples: str | os.PathLike[str] | Literal[False] | None = None,
        chat_history: Iterable[Any] | None = None,
        verbose: bool = False,
        **options: Any,
    ) -> None:
        renamed = {new: options.pop(old) for old, new in _OTHER_NAMES.items() if old in options}
        if unknown := sorted(set(options) - set(_INHERITED_OPTIONS)):
            known = [
                *list(inspect.signature(ReActAgent.__init__).parameters)[1:-1],
                *_INHERITED_OPTIONS,
            ]
            raise UsageError(f'an agent has no option "{unknown[0]}". {suggest(unknown[0], known)}')
        check_protocol(protocol)
        validate_checks(checks)
        # The tools are checked first, since the model can take minutes to fetch.
        checked = check_tools(() if tools is None else tools, tool_timeout)
        try:
            super().__init__(
                tools=list(checked.values()),
                llm=resolve_llm(llm, context_window),
                system_prompt=instructions or renamed.get("instructions"),
                protocol=protocol,
                max_steps=renamed.get("max_steps", max_steps),
                max_tools=max_tools,
                max_tokens=max_tokens,
                tool_timeout=tool_timeout,
                deadline=deadline,
                strict=strict,
                checks=checks,
                profile=profile,
                confirm_writes=confirm_writes,
                fallback=resolve_llm(fallback) if fallback else None,
                approve=approve,
                memory=memory,
                examples=examples,
                **{name: value for name, value in options.items() if value is not None},
            )
        except ValidationError as error:
            raise wrong_option(error) from error
        self.verbose = verbose  # LlamaIndex's own flag of this name prints workflow internals.
        self._conversation = Conversation(self, chat_history or (), memory)
        self._opening = list(self._conversation.history)
        if self.tool_retriever:
            self.tool_retriever = CheckedRetriever(self.tool_retriever, tool_timeout)

    @classmethod
    def from_tools(
        cls, tools: Iterable[Any] | None = None, llm: str | LLM | None = None, **options: Any
    ) -> Self:
        """`build_agent`, under the name that LlamaIndex once had for it."""
        return cls(tools, llm, **options)

    def conversation(
        self, history: Iterable[Any] = (), *, memory: BaseMemory | None = None
    ) -> Conversation:
        """A conversation apart from the agent's own, from earlier messages or with its `memory`."""
        return Conversation(self, history, memory)

    def with_tools(self, more: Sequence[FunctionTool]) -> "ReActAgent":
        """Another agent like it, with those tools too. One whose name is taken is renamed."""
        own = check_tools(self.tools or (), self.tool_timeout)
        names = [
            *list(inspect.signature(ReActAgent.__init__).parameters)[3:-1],
            *_INHERITED_OPTIONS,
        ]
        options = {name: getattr(self, name) for name in names if name in type(self).model_fields}
        options |= {"instructions": self.system_prompt, "memory": None}
        options["examples"] = self.examples is not False and self.examples_file
        for tool in (tool for tool in more if tool.metadata.name in own):
            tool.metadata.name = f"{tool.metadata.name}_uploaded"
        return ReActAgent([*own.values(), *more], self.llm, **options)

    def astream(
        self, message: str | ChatMessage, *, within: Scope | None = None
    ) -> AsyncGenerator[Event, None]:
        return self._conversation.astream(message, within=within)

    def reset(self) -> None:
        self._conversation.reset()

    @property
    def identity(self) -> str:
        """One that has no name is known by its tools."""
        if self.name != UNNAMED:
            return self.name
        tools = " ".join(sorted(tool.name for tool in self.tool_schemas))
        return f"agent {hashlib.sha256(tools.encode()).hexdigest()[:10]}"

    @property
    def examples_file(self) -> Path:
        """Where its taught examples are kept."""
        if self.examples:
            return expanded(str(self.examples))
        name = re.sub(
            r"\W", lambda sign: f"-{ord(sign[0]):x}" * (sign[0] != " ") or "-", self.identity
        )
        return home_path() / "examples" / f"{name[:120]}.toml"

    def teach(self, question: str, calls: Sequence[str]) -> Path:
        """Keep a worked example, to be shown for questions like it, and give its file.

        Args:
            calls: Such as `['depth(lake="Como")']`. An empty list means that no tool is needed.
        """
        if self.examples is False:
            raise UsageError("this agent has examples=False, so it cannot be taught.")
        tools = {tool.name: tool for tool in self.tool_schemas}
        taught.add(self.examples_file, checked_question(question), calls, tools)
        return self.examples_file

    def teach_term(self, word: str, condition: str) -> Path:
        """Keep a word for a condition on its tables, such as "renewal_date < today"."""
        if self.examples is False:
            raise UsageError("this agent has examples=False, so it cannot be taught.")
        checks = {tool.options.check_term for tool in self._checked_tools()}
        taught.add_term(self.examples_file, word, condition, list(filter(None, checks)))
        return self.examples_file

    def taught_terms(self) -> dict[str, str]:
        """The condition that each word stands for."""
        return {} if self.examples is False else taught.terms(self.examples_file)

    def taught_examples(self) -> list[Example]:
        """Those that it has been taught, and that fit its tools."""
        if self.examples is False or not self.examples_file.exists():
            return []
        return taught.usable(self.examples_file, {tool.name: tool for tool in self.tool_schemas})

    @property
    def model(self) -> Model:
        """Its LLM, with what is known of that server."""
        return self._model_for("llm", self.llm)

    @property
    def kind(self) -> str:
        return "agent"

    @property
    def own_model(self) -> Model:
        return self.model

    def models(self) -> Iterator[Model]:
        yield self.model
        if self.fallback:
            yield self._model_for("fallback", self.fallback)
        for tool in self._checked_tools():
            yield from tool.specialist.models() if tool.specialist else ()

    async def configuration(self) -> Configuration:
        facts = await self.model.facts()
        options: dict[str, Any] = {"instructions": self.system_prompt}
        options |= {name: getattr(self, name) for name in ("strict", "max_steps", "max_tools")}
        options |= {} if self.checks is None else {"checks": self.checks}
        options |= {} if self.profile == "auto" else {"profile": plain(self.profile)}
        if self.confirm_writes != "doubtful":
            options["confirm_writes"] = self.confirm_writes
        return Configuration(facts, self.protocol_for(facts).name, options, self._checked_tools())

    def _model_for(self, role: str, llm: LLM) -> Model:
        if role not in self._models or self._models[role][0] is not llm:
            self._models[role] = (llm, model_for(llm, streaming=self.streaming))
            self._models[role][1].max_tokens = self.max_tokens
        return self._models[role][1]

    @property
    def tool_schemas(self) -> list[ToolSchema]:
        """Its tools as the model sees them."""
        return [tool.schema for tool in self._checked_tools()]

    def _checked_tools(self) -> list[CheckedTool]:
        """`tools` is a public list, so anything may have been added to it."""
        checked = list(check_tools(self.tools or (), self.tool_timeout).values())
        checked = up_to_date(checked, self.tool_timeout)
        self.tools = [*checked]
        return checked

    async def get_tools(self, input_str: str | None = None) -> Sequence[AsyncBaseTool]:
        self._checked_tools()
        return await super().get_tools(input_str)

    @property
    def purpose(self) -> str:
        if self.description != _NO_DESCRIPTION:
            return self.description
        names = ", ".join(tool.name for tool in self.tool_schemas[:20])
        return say("specialist_with", tools=names) if names else say("specialist")

    def draw(self, graph: Graph) -> Ends:
        if id(self) not in graph.drawn:
            box = graph.box("agent", "" if self.name == UNNAMED else self.name, self.model.name)
            graph.drawn[id(self)] = (box, box)
            for tool in self._checked_tools():
                helper = tool.specialist
                end = helper.draw(graph)[0] if helper else graph.box("tool", tool.schema.name)
                graph.arrow(box, end, dotted=True)
        return graph.drawn[id(self)]

    def protocol_for(self, facts: ModelFacts) -> StepProtocol:
        """The protocol that it uses with such a model."""
        return choose_protocol(self.protocol, facts)

    def _update_prompts(self, prompts: PromptDictType) -> None:
        if unknown := set(prompts) - {"react_header"}:
            raise UsageError(f'an agent has no prompt "{unknown.pop()}". It has "react_header".')
        if not (self.protocol in ("auto", "react") or isinstance(self.protocol, React)):
            raise UsageError('"react_header" is a prompt of the protocol "react". Use that one.')
        super()._update_prompts(prompts)
        header: Any = prompts.get("react_header")
        if header is not None:
            self.protocol = React(header if isinstance(header, str) else header.get_template())

    async def open_turn(
        self,
        state: TurnState,
        tools: Sequence[AsyncBaseTool],
        within: Scope | None = None,
        context: RunContext | None = None,
    ) -> Turn:
        """The turn that goes on from `state`, under this agent's options."""
        context = context or RunContext("", Lasting(), Relay(within, verbose=self.verbose))
        until = state.started + (self.deadline or math.inf)
        steps = self.max_steps - state.steps_taken
        scope = Scope.below(within, self, self.name, steps=steps, until=until, approve=self.approve)
        if within and within.instructions:
            state.instructions = f"{state.instructions}\n\n{within.instructions}".strip()
        state.today = scope.today or state.today
        facts = await self.model.facts()
        if state.pictures and not facts.pictures:
            raise UsageError(
                f"the question has a picture, and {facts.name} takes none.\n"
                "Use a model with vision, or leave the picture out."
            )
        protocol, path = self.protocol_for(facts), scope.path
        earlier = path.journal.earlier_work(path, same_prompts=protocol.name != "guided")
        state.steps += [Acted(calls=(call,)) for call in earlier]
        checked = check_tools(() if scope.without_tools else tools, self.tool_timeout)
        speaker = Speaker(self.model, facts, protocol)
        state.terms = self.taught_terms() if checked else {}
        return Turn(
            actor=Actor(state, checked, speaker, scope, context.relay, context.lasting),
            speaker=speaker,
            fallback=self._model_for("fallback", self.fallback) if self.fallback else None,
            checks=self.checks,
            profile=self.profile,
            confirm_writes=self.confirm_writes,
            strict=self.strict,
            max_tools=self.max_tools,
            examples=taught.closest(self.taught_examples() if checked else (), state.question),
        )

    def run(self, *args: Any, **kwargs: Any) -> WorkflowHandler:
        """LlamaIndex's own way to ask, which `chat` goes through too."""
        with unobserved():
            return super().run(*args, **kwargs)

    def _get_steps(self) -> dict[str, Any]:
        """The workflow asks many times a turn, and its own search reads every property."""
        return {
            name: getattr(self, name) for name in _step_names(type(self))
        } | self._step_functions

    async def _init_context(self, ctx: Any, ev: AgentWorkflowStartEvent) -> None:
        for key, value in ev.get("kept", default={}).items():
            await ctx.store.set(key, value)
        if context := ev.get("run_context", default=None):
            workflow_steps.expect(ctx, context)
        if self.memory and not ev.get("memory", default=None):
            await ctx.store.set("memory", self.memory)  # A saved `Context` cannot hold it.
        elif self._opening and not (
            ev.get("memory", default=None) or ev.get("chat_history", default=None)
        ):
            kept = await ctx.store.get("memory", default=None)
            await ctx.store.set("memory", kept or memory_of(self._opening))
        await super()._init_context(ctx, ev)

    def _steps(self, ctx: Any) -> workflow_steps.Steps:
        def open_turn(
            state: TurnState, tools: Sequence[AsyncBaseTool], context: RunContext
        ) -> Awaitable[Turn]:
            return self.open_turn(state, tools, context.within, context)

        return workflow_steps.Steps(self.name, self.verbose, open_turn, ctx)

    async def take_step(
        self,
        ctx: Any,
        llm_input: list[ChatMessage],
        tools: Sequence[AsyncBaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        """Ask the model until it calls tools or answers."""
        if self.memory not in (None, memory) and await ctx.store.get("agents", default=None):
            raise UsageError(
                f"{self.name} has a memory of its own, and an AgentWorkflow keeps one for all its "
                "agents. Pass it as `workflow.run(memory=...)`."
            )
        self._checked_tools()
        return await self._steps(ctx).take_step(llm_input, tools)

    async def handle_tool_call_results(
        self, ctx: Any, results: list[ToolCallResult], memory: BaseMemory
    ) -> None:
        """Add a step's results to the turn."""
        await self._steps(ctx).take_results(results, self._checked_tools())

    async def finalize(self, ctx: Any, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        """End the turn, and remember it."""
        typed = (self.output_cls, self.structured_output_fn)
        return await self._steps(ctx).finalize(output, memory, *typed)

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

    @step(num_workers=_CALLS_AT_ONCE)
    async def call_tool(self, ctx: Context, ev: ToolCall) -> ToolCallResult | None:
        """LlamaIndex's step, with more calls at once than its four."""
        result: ToolCallResult = await super().call_tool(ctx, ev)
        return result if await is_new_result(ctx, ev.tool_id) else None


def build_agent(
    tools: Iterable[Any] | None = None, llm: str | LLM | None = None, **options: Any
) -> ReActAgent:
    """An agent that can use `tools`.

    Args:
        tools: Functions, sync or async, LlamaIndex tools, tool specs or other agents.
        llm: A model spec such as "qwen3.5:4b" or "openai:ID", or any LlamaIndex LLM. By default a
            local model, which is set up if there is none.
        options: `name`, `description`, `instructions`, `protocol`, `max_steps`, `max_tools`,
            `tool_timeout`, `deadline`, `strict`, `checks`, `profile`, `confirm_writes`, `fallback`,
            `approve`, `memory`, `output_cls`, `examples`, `context_window`, `max_tokens`
            and `verbose`.
    """
    return ReActAgent(tools, llm, **options)
