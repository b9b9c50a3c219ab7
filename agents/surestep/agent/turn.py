"""What a turn works with, and how its model and the checks see it. `loop.py` runs it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.llms import ChatMessage
from pydantic import BaseModel

from surestep import events
from surestep.agent import budget, own_tools
from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.checks.facts import Facts
from surestep.checks.judge import Judge
from surestep.checks.options import Choice, Profile, ProfileChoice, chosen, profile_for
from surestep.models.base import Model
from surestep.protocols.base import StepProtocol
from surestep.protocols.steps import Answer, Example, StepInput
from surestep.schemas.tool_schema import ToolSchema
from surestep.sources import working
from surestep.tools.options import Confirming
from surestep.tools.shortlist import showing
from surestep.tools.wrapping import CheckedTool
from surestep.types import ModelFacts, Status


@dataclass(frozen=True)
class ModelInUse:
    client: Model
    facts: ModelFacts
    protocol: StepProtocol


@dataclass(frozen=True)
class Options:
    """Those of the agent that bear on a turn."""

    checks: Choice
    profile: ProfileChoice
    confirm_writes: Confirming
    strict: bool
    max_tools: int | None
    fallback: Model | None
    output_cls: type[BaseModel] | None
    output_fn: Callable[[list[ChatMessage]], Any] | None


@dataclass(frozen=True)
class Turn:
    """All that a turn finds out or decides is in `state`. The rest is what it was given."""

    state: TurnState
    tools: Mapping[str, CheckedTool]
    model: ModelInUse
    options: Options
    examples: tuple[Example, ...]
    scope: Scope
    conversation: ConversationState
    stream: EventStream
    one_asker: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Tools that run side by side take turns to ask the model or the user."""

    def emit(self, *happened: events.Event) -> None:
        for event in happened:
            self.stream.emit(event)

    def answer(self, answer: Answer, status: Status | None = None) -> None:
        """Make it the reply."""
        # An agent that has called this one shows the working itself.
        is_shown = not (self.model.facts.scripted or self.scope.is_called)
        reply = self.state.finish(
            answer.text,
            status or answer.status,
            from_nowhere=answer.from_nowhere,
            with_working=is_shown,
        )
        self.emit(*self.state.show(reply.text))

    @property
    def schemas(self) -> dict[str, ToolSchema]:
        """With those of the tools that it serves itself."""
        return own_tools.SCHEMAS | {name: tool.schema for name, tool in self.tools.items()}

    @property
    def profile(self) -> Profile:
        return profile_for(self.options.profile, self.model.facts)

    def view(self, model: ModelInUse | None = None, *, closing: bool = False) -> StepInput:
        """What a protocol is given, before anything is left out to fit."""
        state, model = self.state, model or self.model
        return StepInput(
            question=state.question,
            tools={name: tool.schema for name, tool in self.tools.items()},
            model=model.facts,
            instructions=state.briefing,
            history=tuple(map(working.removed, state.history)),
            steps=tuple(state.steps),
            closing=closing,
            ordered=state.ordered if model is self.model else None,
            framed=state.framed,
            date_line=state.date_line,
            examples=self.examples,
            must_call=state.must_call,
        )

    async def facts_for_checks(self, model: ModelInUse, *, closing: bool = False) -> Facts:
        """The next step, as that model and the checks see it."""
        state, profile = self.state, profile_for(self.options.profile, model.facts)
        whole = self.view(model, closing=closing)
        names = [*state.must_call] if state.names_a_tool else state.shown or []
        view = own_tools.offering(showing(whole, names), whole)
        shown = budget.fit(view, model.protocol.render)
        if (forgotten := len(state.history) - len(shown.history)) > state.forgotten:
            state.forgotten = forgotten
            self.emit(events.Notice(text=budget.forgetting(forgotten)))
        checks = chosen(self.options.checks, model.facts, profile)
        confirming = {name: self._confirming(name) for name in view.all_tools}
        if state.names_a_tool:  # The call was asked for, so only a made-up value may stop it.
            checks = {name: checks[name] for name in checks.keys() & {"values", "claims"}}
            confirming = {n: "never" if c == "doubtful" else c for n, c in confirming.items()}
        elif state.must_call:
            checks.pop("sources", None)
        return Facts(
            view=view,
            shown=shown,
            today=state.day,
            protocol=model.protocol,
            judge=await self.judge(model),
            profile=profile,
            checks=checks,
            confirming=confirming,
            brief=self.scope.brief,
        )

    async def judge(self, model: ModelInUse) -> Judge:
        calibrated = profile_for(self.options.profile, model.facts).calibrated
        return Judge(model.facts, calibrated, await model.client.judgements(), self.state.judged)

    def _confirming(self, name: str) -> Confirming:
        if name in self.conversation.trusted or name not in self.tools:
            return "never"
        own = "always" if self.scope.brief.always else self.options.confirm_writes
        return self.tools[name].options.confirm_writes or own
