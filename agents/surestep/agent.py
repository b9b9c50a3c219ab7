"""The agent: a LlamaIndex `ReActAgent` that can also chat."""

import inspect
import math
from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Any, Self

from llama_index.core.agent import workflow
from llama_index.core.agent.workflow import AgentOutput, ToolCallResult
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool
from pydantic import Field, PrivateAttr, ValidationError

from surestep import workflow_steps
from surestep.calling.approval import Approver
from surestep.calling.tools import CheckedTool, check_tools
from surestep.conversation import Conversation
from surestep.core.chat import Agent
from surestep.core.errors import UsageError, wrong_option
from surestep.core.events import Event
from surestep.core.graph import Ends, Graph
from surestep.core.prompt import ModelFacts
from surestep.core.scope import Scope
from surestep.core.text import suggest
from surestep.dialogue import Speaker
from surestep.evidence.options import Choice, validate_checks
from surestep.models.base import Model
from surestep.models.specs import model_for, resolve_llm
from surestep.reasoning.prompts import say
from surestep.reasoning.protocols import check_protocol, choose_protocol
from surestep.reasoning.protocols.base import Protocol
from surestep.reasoning.schema import ToolSchema
from surestep.turn import Turn
from surestep.turn_state import TurnState

UNNAMED: str = workflow.ReActAgent.model_fields["name"].default
_NO_DESCRIPTION = workflow.ReActAgent.model_fields["description"].default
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


class ReActAgent(workflow.ReActAgent, Agent):
    """Adds `chat` to LlamaIndex's agent. Its `run` and `AgentWorkflow` take the same steps."""

    protocol: str | Protocol = "auto"
    max_steps: int = Field(default=10, ge=1)
    max_tools: int | None = Field(default=None, ge=1)
    tool_timeout: float | None = Field(default=60, gt=0, strict=True)
    deadline: float | None = Field(default=None, gt=0, strict=True)
    strict: bool = False
    checks: bool | dict[str, bool] | None = None
    fallback: LLM | None = Field(default=None, exclude=True)
    approve: Approver | None = Field(default=None, exclude=True)
    verbose: bool = False

    _models: dict[str, tuple[LLM, Model]] = PrivateAttr(default_factory=dict)
    _conversation: Conversation = PrivateAttr()

    def __init__(
        self,
        tools: Iterable[Any] | None = None,
        llm: str | LLM | None = None,
        *,
        instructions: str | None = None,
        protocol: str | Protocol = "auto",
        max_steps: int = 10,
        max_tools: int | None = None,
        tool_timeout: float | None = 60,
        deadline: float | None = None,
        strict: bool = False,
        checks: Choice = None,
        fallback: str | LLM | None = None,
        approve: Approver | None = None,
        context_window: int | None = None,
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
                tool_timeout=tool_timeout,
                deadline=deadline,
                strict=strict,
                checks=checks,
                fallback=resolve_llm(fallback) if fallback else None,
                approve=approve,
                **{name: value for name, value in options.items() if value is not None},
            )
        except ValidationError as error:
            raise wrong_option(error) from error
        self.verbose = verbose  # LlamaIndex's own flag of this name prints workflow internals.
        self._conversation = Conversation(self, chat_history or ())

    @classmethod
    def from_tools(
        cls, tools: Iterable[Any] | None = None, llm: str | LLM | None = None, **options: Any
    ) -> Self:
        return cls(tools, llm, **options)

    def conversation(self, history: Iterable[Any] = ()) -> Conversation:
        return Conversation(self, history)

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        return self._conversation.astream(message, within=within)

    def reset(self) -> None:
        self._conversation.reset()

    @property
    def model(self) -> Model:
        return self._model_for("llm", self.llm)

    def _model_for(self, role: str, llm: LLM) -> Model:
        if role not in self._models or self._models[role][0] is not llm:
            self._models[role] = (llm, model_for(llm, streaming=self.streaming))
        return self._models[role][1]

    @property
    def tool_schemas(self) -> list[ToolSchema]:
        return [tool.schema for tool in self._checked_tools()]

    def _checked_tools(self) -> list[CheckedTool]:
        """`tools` is a public list, so anything may have been added to it."""
        checked = list(check_tools(self.tools or (), self.tool_timeout).values())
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

    def protocol_for(self, facts: ModelFacts) -> Protocol:
        return choose_protocol(self.protocol, facts)

    async def open_turn(
        self, state: TurnState, tools: Sequence[AsyncBaseTool], within: Scope | None = None
    ) -> Turn:
        until = state.started + (self.deadline or math.inf)
        steps = self.max_steps - state.steps_taken
        scope = Scope(self, self.name, within, steps, until, self.approve)
        orders = (self.system_prompt, within.instructions if within else "")
        state.instructions = "\n\n".join(filter(None, orders))
        facts = await self.model.facts()
        return Turn(
            state=state,
            speaker=Speaker(self.model, facts, self.protocol_for(facts)),
            fallback=self._model_for("fallback", self.fallback) if self.fallback else None,
            checks=self.checks,
            tools=check_tools(tools, self.tool_timeout),
            strict=self.strict,
            scope=scope,
            max_tools=self.max_tools,
        )

    async def take_step(
        self,
        ctx: Any,
        llm_input: list[ChatMessage],
        tools: Sequence[AsyncBaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        return await workflow_steps.take_step(self, ctx, llm_input, tools)

    async def handle_tool_call_results(
        self, ctx: Any, results: list[ToolCallResult], memory: BaseMemory
    ) -> None:
        await workflow_steps.take_results(self, ctx, results)

    async def finalize(self, ctx: Any, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        return await workflow_steps.finalize(self, ctx, output, memory)


def build_agent(
    tools: Iterable[Any] | None = None, llm: str | LLM | None = None, **options: Any
) -> ReActAgent:
    """An agent that can use `tools`.

    Args:
        tools: Functions, sync or async, LlamaIndex tools, tool specs or other agents.
        llm: A model spec such as "qwen3.5:4b" or "openai:ID", or any LlamaIndex LLM. By default a
            local model, which is set up if there is none.
        options: `name`, `description`, `instructions`, `protocol`, `max_steps`, `max_tools`,
            `tool_timeout`, `deadline`, `strict`, `checks`, `fallback`, `approve`,
            `context_window` and `verbose`.
    """
    return ReActAgent(tools, llm, **options)
