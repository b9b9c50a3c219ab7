"""One turn: decide, act, and decide again until there is an answer."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Generator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from surestep.calling import approval, delegation
from surestep.calling.running import run_call
from surestep.calling.tools import CheckedTool
from surestep.core import events, journal
from surestep.core.chat import Chat
from surestep.core.errors import SurestepError
from surestep.core.events import Event
from surestep.core.loops import drain
from surestep.core.prompt import Completion, ModelFacts
from surestep.core.reply import Call, Request, Status
from surestep.core.scope import Scope
from surestep.core.text import as_text
from surestep.models.base import Model
from surestep.reasoning import budget, ending, guard
from surestep.reasoning.prompts import say
from surestep.reasoning.protocols.base import Ask, Protocol
from surestep.reasoning.shortlist import shortlist, showing
from surestep.reasoning.steps import Answer, Decision, Retry, View
from surestep.turn_state import TurnState

T = TypeVar("T")


@dataclass
class _Talk(Generic[T]):
    """A dialogue and a place for its result, which an async generator cannot return."""

    dialogue: Generator[Ask, Completion, T]
    result: T = field(init=False)


@dataclass
class Turn:
    state: TurnState
    model: Model
    facts: ModelFacts
    protocol: Protocol
    tools: Mapping[str, CheckedTool]
    strict: bool
    scope: Scope
    max_tools: int | None
    specialists: dict[int, Chat] = field(default_factory=dict)
    context: Any = None
    """The workflow `Context`, for tools that ask for one."""

    async def run(self) -> AsyncGenerator[Event, None]:
        """Every event of the turn between its start and its finish."""
        while self.state.reply is None:
            async with aclosing(self.act() if self.state.pending else self.decide()) as phase:
                async for event in phase:
                    yield event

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
        view = self._view(closing=forced is not None)
        if state.shown is None:
            choosing = _Talk(shortlist(view, self.max_tools))
            async with aclosing(self._converse(choosing)) as happening:
                async for event in happening:
                    yield event
            state.shown = choosing.result
        view = budget.fit(showing(view, state.shown), self.protocol.render)
        if (forgotten := len(state.history) - len(view.history)) > state.forgotten:
            state.forgotten = forgotten
            yield events.Notice(text=ending.forgetting(forgotten))

        stepping = _Talk(self.protocol.step(view))
        try:
            async with aclosing(self._converse(stepping)) as happening:
                async for event in happening:
                    yield event
            decision = stepping.result
        except SurestepError as error:
            if not ((forced and state.calls) or state.sent_back):
                raise
            yield events.Notice(text=str(error))
            decision = self._salvage()

        if forced and not isinstance(decision, Answer):
            decision = self._salvage()
        elif isinstance(decision, Answer) and self.strict and not (forced or state.sent_back):
            decision = self._checked(decision)
        for event in self._accept(decision, forced):
            yield event

    def _checked(self, answer: Answer) -> Decision:
        if not (unsupported := self.state.receipts(answer.text)[1]):
            return answer
        self.state.sent_back = answer.text
        self.scope.spend(-1)  # A correction that we ask for does not use up the model's steps.
        advice = say("unsupported", values=", ".join(unsupported[:10]))
        return Retry(advice=advice, said=answer.text, unsupported=True)

    def _view(self, *, closing: bool) -> View:
        state = self.state
        return View(
            question=state.question,
            tools={name: tool.schema for name, tool in self.tools.items()},
            model=self.facts,
            instructions=state.instructions,
            history=state.history,
            steps=tuple(state.steps),
            closing=closing,
        )

    async def _converse(self, talk: "_Talk[Any]") -> AsyncGenerator[Event, None]:
        """Make each model call that a dialogue asks for, and keep what it returns."""
        completion: Any = None
        while True:
            try:
                ask = talk.dialogue.send(completion)
            except StopIteration as stop:
                talk.result = stop.value
                return
            async with aclosing(self._ask(ask)) as call:
                async for event in call:
                    yield event
            completion = self.state.completions[-1]

    async def _ask(self, ask: Ask) -> AsyncGenerator[Event, None]:
        """The one place where a model is called. It raises `TimeoutError` at the deadline."""
        if self.scope.expired:
            raise TimeoutError
        if cap := self.scope.parent and self.scope.parent.longest_reply:
            most = min(cap, ask.prompt.max_tokens or cap)
            ask = replace(ask, prompt=ask.prompt.model_copy(update={"max_tokens": most}))
        yield events.ModelCalled(
            model=self.facts.name,
            provider=self.facts.provider,
            protocol=self.protocol.name,
            prompt=ask.prompt,
            queue=self.facts.queue,
        )
        loop = asyncio.get_running_loop()
        arrivals: asyncio.Queue[None] = asyncio.Queue()
        pieces: list[str] = []

        def on_text(piece: str) -> None:
            pieces.append(piece)
            if ask.preview and not loop.is_closed():
                loop.call_soon_threadsafe(arrivals.put_nowait, None)

        async def complete() -> Completion:
            work = partial(self.model.complete, ask.prompt, on_text)
            async with asyncio.timeout(self.scope.seconds_left):
                return await journal.reserve("model").run(Completion, work, self.facts.name)

        task = asyncio.ensure_future(complete())
        seen = 0
        async with aclosing(drain(arrivals, task)) as arriving:
            async for _ in arriving:
                if ask.preview and seen < len(pieces):  # Pieces that came together are read once.
                    seen = len(pieces)
                    for event in self._show(ask.preview("".join(pieces[:seen]))):
                        yield event
        self.state.completions.append(task.result())
        yield events.ModelReplied(completion=task.result())

    def _show(self, answer: str) -> list[Event]:
        """The events that bring what was streamed up to `answer`."""
        shown, self.state.streamed = self.state.streamed, answer
        if not answer.startswith(shown):
            again = [events.AnswerDelta(text=answer)] if answer else []
            return [events.AnswerWithdrawn(), *again]
        return [events.AnswerDelta(text=answer[len(shown) :])] if answer != shown else []

    def _accept(self, decision: Decision, forced: Status | None) -> list[Event]:
        state = self.state
        if isinstance(decision, Answer):
            state.finish(decision.text, forced or decision.status)
            return self._show(decision.text)
        if isinstance(decision, Retry):
            state.steps.append(decision)
            return [*self._show(""), events.Corrected(advice=decision.advice)]

        requests = [
            r if r.id else r.model_copy(update={"id": f"call_{uuid.uuid4().hex[:12]}"})
            for r in decision.requests
        ]
        repeated = guard.repeats(requests, state.acted, self._view(closing=False).tools)
        state.pending = decision.model_copy(update={"requests": tuple(requests)})
        state.skipped = [r.id for r, repeat in zip(requests, repeated, strict=True) if repeat]
        if not state.to_run:
            self.state.record([])
            return [*self._show(""), events.Corrected(advice=say("repeat"))]
        thought = [events.Thought(text=decision.thought)] if decision.thought else []
        return [*self._show(""), *thought]

    async def act(self) -> AsyncGenerator[Event, None]:
        """Run the pending calls side by side. The one place where `chat` runs a tool."""
        requests = self.state.to_run
        for event in [*self.state.starting(), *self.state.refusals()]:
            yield event
        finished: asyncio.Queue[Event] = asyncio.Queue()

        async def run(request: Request, place: journal.Place) -> Call:
            site = delegation.Site(request.id, self.scope, self.specialists, finished.put_nowait)
            delegation.site.set(site)
            tool, allowance = self.tools[request.tool], budget.result_allowance(self.facts)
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
