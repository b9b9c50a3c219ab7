"""One turn: decide, act, and decide again until there is an answer."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field

from surestep.calling import delegation
from surestep.calling.running import run_call
from surestep.calling.tools import CheckedTool
from surestep.core import events
from surestep.core.chat import Chat
from surestep.core.errors import SurestepError
from surestep.core.events import Event
from surestep.core.loops import drain
from surestep.core.prompt import Completion, ModelFacts
from surestep.core.reply import Call, Reply, Request, Status, Usage
from surestep.core.scope import Scope
from surestep.core.text import as_text
from surestep.models.base import Model
from surestep.reasoning import budget, ending, guard
from surestep.reasoning.prompts import say
from surestep.reasoning.protocols.base import Ask, Protocol
from surestep.reasoning.shortlist import shortlist, showing
from surestep.reasoning.steps import Acted, Answer, Calls, Decision, Exchange, Retry, Step, View

T = TypeVar("T")


class TurnState(BaseModel):
    """All that a turn knows, as data, so that a LlamaIndex context can hold it between steps."""

    question: str
    history: tuple[Exchange, ...] = ()
    shown: list[str] | None = None
    """The tools that the model is shown, chosen once so that the prompt's start stays the same."""
    steps: list[Step] = Field(default_factory=list)
    pending: Calls | None = None
    """The calls that were decided on and have not run yet."""
    skipped: list[str] = Field(default_factory=list)
    reply: Reply | None = None
    completions: list[Completion] = Field(default_factory=list)
    streamed: str = ""
    forgotten: int = 0
    started: float = Field(default_factory=time.time)

    @property
    def acted(self) -> list[Acted]:
        return [step for step in self.steps if isinstance(step, Acted)]

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.acted for call in step.ran]

    @property
    def to_run(self) -> list[Request]:
        requests = self.pending.requests if self.pending else ()
        return [request for request in requests if request.id not in self.skipped]

    def finish(self, text: str, status: Status) -> Reply:
        usage = Usage(
            prompt_tokens=sum(c.prompt_tokens for c in self.completions),
            completion_tokens=sum(c.completion_tokens for c in self.completions),
            model_calls=len(self.completions),
            seconds=time.time() - self.started,
        )
        self.reply = Reply(text=text, status=status, calls=self.calls, usage=usage)
        return self.reply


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
    instructions: str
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
            text = state.streamed or ending.last_resort(state.question, state.calls)
            for event in self._accept(Answer(text=text), "out_of_time"):
                yield event
        if state.reply:
            self.scope.spend(-1)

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
            if not (forced and state.calls):
                raise
            yield events.Notice(text=str(error))
            decision = Retry(advice="")

        if forced and not isinstance(decision, Answer):
            decision = Answer(text=ending.last_resort(state.question, state.calls))
        for event in self._accept(decision, forced):
            yield event

    def _view(self, *, closing: bool) -> View:
        state = self.state
        return View(
            question=state.question,
            tools={name: tool.schema for name, tool in self.tools.items()},
            model=self.facts,
            instructions=self.instructions,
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
            async with asyncio.timeout(self.scope.seconds_left):
                return await self.model.complete(ask.prompt, on_text)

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
            self.record([])
            return [*self._show(""), events.Corrected(advice=say("repeat"))]
        thought = [events.Thought(text=decision.thought)] if decision.thought else []
        return [*self._show(""), *thought]

    async def act(self) -> AsyncGenerator[Event, None]:
        """Run the pending calls side by side. The one place where `chat` runs a tool."""
        requests = self.state.to_run
        for request in requests:
            yield events.ToolStarted(request=request)
        finished: asyncio.Queue[Event] = asyncio.Queue()

        async def run(request: Request) -> Call:
            site = delegation.Site(request.id, self.scope, self.specialists, finished.put_nowait)
            delegation.site.set(site)
            tool, allowance = self.tools[request.tool], budget.result_allowance(self.facts)
            call = await run_call(tool, request, allowance, self.context, self.scope.seconds_left)
            finished.put_nowait(events.ToolFinished(call=call))
            return call

        together = asyncio.gather(*map(run, requests))
        async with aclosing(drain(finished, together)) as finishing:
            async for event in finishing:
                inner = event.innermost if isinstance(event, events.Nested) else None
                if isinstance(inner, events.ModelReplied):
                    self.state.completions.append(inner.completion)  # It counts in the usage.
                yield event
        self.record(together.result())
        for call in together.result():
            if self.tools[call.tool].metadata.return_direct and not call.error:
                text = as_text(call.result)
                for event in self._accept(Answer(text=text), None):
                    yield event
                break

    def record(self, results: Sequence[Call]) -> None:
        """Close the pending step, with its calls in the order in which they were asked for."""
        state, by_id = self.state, {call.id: call for call in results}
        if pending := state.pending:
            calls = [
                by_id.get(r.id) or Call(**dict(r), observation=say("repeat"))
                for r in pending.requests
            ]
            state.steps.append(
                Acted(
                    calls=tuple(calls),
                    thought=pending.thought,
                    skipped=tuple(state.skipped),
                    original=pending.original,
                )
            )
        state.pending, state.skipped = None, []
