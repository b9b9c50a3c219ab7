"""One turn: decide, act, and decide again until there is an answer."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Generator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from surestep.calling import approval, delegation
from surestep.calling.running import run_call
from surestep.calling.tools import CheckedTool
from surestep.core import events, journal
from surestep.core.chat import Chat
from surestep.core.errors import SurestepError
from surestep.core.events import Event
from surestep.core.loops import drain, in_thread
from surestep.core.reply import Call, Request, Status
from surestep.core.scope import Scope
from surestep.core.text import as_text
from surestep.dialogue import Speaker, Talk
from surestep.evidence.checks import checked_step
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.judging import Judge
from surestep.evidence.options import Choice, chosen
from surestep.models.base import Model
from surestep.reasoning import budget, ending, guard
from surestep.reasoning.prompts import say
from surestep.reasoning.protocols import choose_protocol
from surestep.reasoning.shortlist import shortlist, showing
from surestep.reasoning.steps import Acted, Answer, Decision, Retry, View
from surestep.turn_state import TurnState

T = TypeVar("T")
_STUCK = ("looped", "unreadable")


@dataclass
class Turn:
    state: TurnState
    speaker: Speaker
    fallback: Model | None
    checks: Choice
    tools: Mapping[str, CheckedTool]
    strict: bool
    scope: Scope
    max_tools: int | None
    specialists: dict[int, Chat] = field(default_factory=dict)
    context: Any = None
    """The workflow `Context`, for tools that ask for one."""

    async def run(self) -> AsyncGenerator[Event, None]:
        """Every event of the turn between its start and its finish."""
        if (calls := journal.unchecked_calls()) is not None:
            self._carry_on_unchecked(calls)
        while self.state.reply is None:
            async with aclosing(self.act() if self.state.pending else self.decide()) as phase:
                async for event in phase:
                    yield event

    def _carry_on_unchecked(self, calls: list[Call]) -> None:
        """A run that began without checks ends without them, so that its saved steps still fit."""
        self.checks, self.fallback = False, None
        if self.speaker.protocol.name == "guided":
            # Its saved replies were to other prompts, so only what the tools did is kept.
            self.speaker = replace(self.speaker, label="guided model")
            for call in calls:
                journal.reserve(f"tool {call.tool}", Request(tool=call.tool, args=call.args))
                self.state.steps.append(Acted(calls=(call,)))

    async def decide(self) -> AsyncGenerator[Event, None]:
        """Take one step with the model. It leaves calls pending, a correction or the reply."""
        state = self.state
        forced = ending.reason_to_end(state.steps, self.scope.steps_left)
        # The step is taken from the budget first, since specialists draw on it side by side.
        self.scope.spend(1)
        try:
            async with aclosing(self._decide(forced)) as happening:
                async for event in happening:
                    yield event
        except TimeoutError:
            for event in self._accept(self._salvage(state.streamed), "out_of_time"):
                yield event
        if state.reply:
            self.scope.spend(-1)
        async with aclosing(self._approve()) as happening:
            async for event in happening:
                yield event

    def _salvage(self, text: str = "") -> Answer:
        state = self.state
        return Answer(
            text=state.sent_back or text or ending.last_resort(state.question, state.calls)
        )

    async def _approve(self) -> AsyncGenerator[Event, None]:
        """Ask about each pending call that needs it, in order, before any of them runs."""
        state = self.state
        for request in state.to_run:
            if not self.tools[request.tool].options.needs_approval or request.tool in state.allowed:
                continue
            if self.scope.approve:
                yield events.ApprovalNeeded(request=request)
            verdict = await approval.ask(self.scope.approve, request, self.scope.seconds_left)
            if verdict is approval.Approval.ALWAYS:
                state.allowed.add(request.tool)
            elif isinstance(verdict, str):
                observation = say("tool_failed", error=verdict)
                state.denied.append(
                    Call(**dict(request), error=verdict, observation=observation, refused=True)
                )
        if state.denied and not state.to_run:
            for event in [*state.starting(), *state.refusals()]:
                yield event
            state.record([])

    async def _decide(self, forced: Status | None) -> AsyncGenerator[Event, None]:
        state = self.state
        if state.shown is None:
            choosing = self._talk(shortlist(self._view(self.speaker), self.max_tools))
            async with aclosing(choosing.run()) as happening:
                async for event in happening:
                    yield event
            state.shown = choosing.result

        decision: Decision | None = None
        ending_as = forced
        # A model that is going round in circles is not asked again if another can be.
        for model in self._models(stuck=forced in _STUCK):
            second = model is not self.speaker.model
            if decision and not (second and _is_stuck(decision)):
                break
            if second:
                yield events.Notice(text=say("handing_over", model=model.name))
            closing = self.scope.steps_left < 0 if second else forced is not None
            try:
                stepping = await self._step(model, closing=closing)
                async with aclosing(stepping.run()) as happening:
                    async for event in happening:
                        yield event
            except SurestepError as error:
                if not (second or (forced and state.calls) or state.sent_back):
                    raise
                yield events.Notice(text=str(error))
                decision = decision if second else self._salvage()
                continue
            decision, seen = stepping.result
            state.ordered, state.goal = seen.ordered, seen.goal
            if second:
                state.fallback, ending_as = model.name, forced if closing else None
                break

        if decision is None or (ending_as and not isinstance(decision, Answer)):
            decision = self._salvage()
        elif isinstance(decision, Answer) and self.strict and not (ending_as or state.sent_back):
            decision = self._checked(decision)
        if isinstance(decision, Retry) and (decision.fault or decision.unsupported):
            self.scope.spend(-1)
        for event in self._accept(decision, ending_as):
            yield event

    def _models(self, *, stuck: bool) -> list[Model]:
        models = [self.speaker.model, *([self.fallback] if self.fallback else [])]
        return models[::-1] if stuck else models

    def _talk(self, dialogue: Generator[Any, Any, T], speaker: Speaker | None = None) -> Talk[T]:
        return Talk(dialogue, speaker or self.speaker, self.state, self.scope)

    async def _step(self, model: Model, *, closing: bool) -> Talk[tuple[Decision, View]]:
        speaker = self.speaker
        if model is not speaker.model:
            facts = await model.facts()
            speaker = Speaker(model, facts, choose_protocol("auto", facts))
        kept = await in_thread(lambda: speaker.model.judgements)
        judge = Judge(speaker.facts, kept, self.state.judged)
        return self._talk(self._stepping(speaker, judge, closing=closing), speaker)

    def _stepping(
        self, speaker: Speaker, judge: Judge, *, closing: bool
    ) -> Checking[tuple[Decision, View]]:
        state = self.state
        view = showing(self._view(speaker, closing=closing), state.shown or [])
        view = budget.fit(view, speaker.protocol.render)
        if (forgotten := len(state.history) - len(view.history)) > state.forgotten:
            state.forgotten = forgotten
            yield events.Notice(text=ending.forgetting(forgotten))
        enabled, thorough = chosen(self.checks, speaker.facts)
        if not speaker.facts.scripted:  # A fallback gets past no check that the first model met.
            firsts = chosen(self.checks, self.speaker.facts)
            enabled, thorough = enabled | firsts[0], thorough | firsts[1]
        return (yield from checked_step(Inquiry(view, speaker.protocol, judge, enabled, thorough)))

    def _checked(self, answer: Answer) -> Decision:
        unsupported = self.state.receipts(answer.text, from_nowhere=answer.from_nowhere)[1]
        if not unsupported:
            return answer
        self.state.sent_back = answer.text
        advice = say("unsupported", values=", ".join(unsupported[:10]))
        return Retry(advice=advice, said=answer.text, unsupported=True)

    def _view(self, speaker: Speaker, *, closing: bool = False) -> View:
        state = self.state
        return View(
            question=state.question,
            tools={name: tool.schema for name, tool in self.tools.items()},
            model=speaker.facts,
            instructions=state.instructions,
            history=state.history,
            steps=tuple(state.steps),
            closing=closing,
            goal=state.goal if speaker is self.speaker else None,
        )

    def _accept(self, decision: Decision, forced: Status | None) -> list[Event]:
        state = self.state
        if isinstance(decision, Answer):
            state.finish(
                decision.text, forced or decision.status, from_nowhere=decision.from_nowhere
            )
            return self.state.show(decision.text)
        if isinstance(decision, Retry):
            state.steps.append(decision)
            told = [] if decision.fault else [events.Corrected(advice=decision.advice)]
            return [*state.show(""), *told]

        requests = [
            r if r.id else r.model_copy(update={"id": f"call_{uuid.uuid4().hex[:12]}"})
            for r in decision.requests
        ]
        repeated = guard.repeats(requests, state.acted, self._view(self.speaker).tools)
        state.pending = decision.model_copy(update={"requests": tuple(requests)})
        state.skipped = [r.id for r, repeat in zip(requests, repeated, strict=True) if repeat]
        if not state.to_run:
            self.state.record([])
            return [*self.state.show(""), events.Corrected(advice=say("repeat"))]
        thought = [events.Thought(text=decision.thought)] if decision.thought else []
        return [*self.state.show(""), *thought]

    async def act(self) -> AsyncGenerator[Event, None]:
        """Run the pending calls side by side. The one place where `chat` runs a tool."""
        requests = self.state.to_run
        for event in [*self.state.starting(), *self.state.refusals()]:
            yield event
        finished: asyncio.Queue[Event] = asyncio.Queue()

        async def run(request: Request, place: journal.Place) -> Call:
            site = delegation.Site(request.id, self.scope, self.specialists, finished.put_nowait)
            delegation.site.set(site)
            tool, allowance = self.tools[request.tool], budget.result_allowance(self.speaker.facts)
            journal.here.set(place)
            journal.call_key.set(place.key)
            seconds = self.scope.seconds_left
            work = partial(run_call, tool, request, allowance, self.context, seconds)
            call = await (place.run_group if tool.specialist else place.run)(Call, work)
            call = call.model_copy(update=dict(request))
            finished.put_nowait(events.ToolFinished(call=call))
            return call

        places = [journal.reserve(f"tool {request.tool}", request) for request in requests]
        together = asyncio.gather(*map(run, requests, places))
        async with aclosing(drain(finished, together)) as finishing:
            async for event in finishing:
                inner = event.innermost if isinstance(event, events.Nested) else None
                if isinstance(inner, events.ModelReplied):
                    self.state.completions.append(inner.completion)  # It counts in the usage.
                yield event
        self.state.record(together.result())
        for call in together.result():
            if self.tools[call.tool].metadata.return_direct and not call.error:
                text = as_text(call.result)
                for event in self._accept(Answer(text=text), None):
                    yield event
                break


def _is_stuck(decision: Decision) -> bool:
    return isinstance(decision, Answer) and (decision.stuck or decision.status in _STUCK)
