"""The agent: a LlamaIndex `ReActAgent` that can also chat."""

import hashlib
import inspect
import math
import os
import re
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from llama_index.core.agent import workflow
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, FunctionTool
from pydantic import Field, PrivateAttr, ValidationError

from surestep.agent import examples as taught
from surestep.agent.base import Agent, Configuration, checked_question
from surestep.agent.conversation import Conversation
from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.llama_index_adapter import WorkflowAgent
from surestep.agent.scope import Scope
from surestep.agent.toolbox import CheckedRetriever, check_tools, up_to_date
from surestep.agent.turn import ModelInUse, Options, Turn
from surestep.agent.turn_state import TurnState
from surestep.checks.options import Choice, ProfileChoice, validate_checks
from surestep.drawing.graph import Ends, Graph
from surestep.errors import UsageError, wrong_option
from surestep.events import Event, TurnStarted
from surestep.models.base import Model
from surestep.models.specs import model_for, resolve_llm
from surestep.prompts import say
from surestep.protocols.base import StepProtocol
from surestep.protocols.choosing import check_protocol, choose_protocol
from surestep.protocols.react import React
from surestep.protocols.steps import Example
from surestep.schemas.tool_schema import ToolSchema
from surestep.system.files import expanded
from surestep.system.home import home_path
from surestep.text.formatting import plain, suggest
from surestep.tools.approval import Approver
from surestep.tools.options import Confirming
from surestep.tools.wrapping import CheckedTool
from surestep.types import ModelFacts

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


class ReActAgent(WorkflowAgent, Agent):
    """LlamaIndex's agent, with checked steps and `chat`. See `build_agent`."""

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
    approve: Approver | None = Field(default=None, exclude=True)
    examples: Path | Literal[False] | None = None

    _models: dict[str, tuple[LLM, Model]] = PrivateAttr(default_factory=dict)
    _conversation: Conversation = PrivateAttr()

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

    def use_header(self, header: str) -> None:
        if not (self.protocol in ("auto", React.name) or isinstance(self.protocol, React)):
            raise UsageError('"react_header" is a prompt of the protocol "react". Use that one.')
        self.protocol = React(header)

    async def open_turn(
        self,
        state: TurnState,
        tools: Sequence[AsyncBaseTool],
        conversation: ConversationState,
        stream: EventStream,
        within: Scope | None = None,
    ) -> Turn:
        question = state.said or state.question
        stream.emit(TurnStarted(question=question, agent=self.name, conversation=conversation.id))
        with stream.failing(state):
            until = state.started + (self.deadline or math.inf)
            limits = {"steps": self.max_steps - state.steps_taken, "until": until}
            scope = Scope.below(within, self, self.name, approve=self.approve, **limits)
            if within and within.instructions:
                state.instructions = f"{state.instructions}\n\n{within.instructions}".strip()
            state.today = scope.today or state.today
            facts = await self.model.facts()
            if state.pictures and not facts.pictures:
                raise UsageError(
                    f"the question has a picture, and {facts.name} takes none.\n"
                    "Use a model with vision, or leave the picture out."
                )
            model = ModelInUse(self.model, facts, self.protocol_for(facts))
            state.steps += scope.path.journal.earlier_steps(scope.path, model.protocol)
            checked = check_tools(() if scope.without_tools else tools, self.tool_timeout)
            state.terms = self.taught_terms() if checked else {}
            examples = taught.closest(self.taught_examples() if checked else (), state.question)
        options = Options(
            checks=self.checks,
            profile=self.profile,
            confirm_writes=self.confirm_writes,
            strict=self.strict,
            max_tools=self.max_tools,
            fallback=self._model_for("fallback", self.fallback) if self.fallback else None,
            output_cls=self.output_cls,
            output_fn=self.structured_output_fn,
        )
        return Turn(state, checked, model, options, examples, scope, conversation, stream)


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
