"""A panel, and a conversation with one."""

import asyncio
import math
import uuid
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

from llama_index.core.llms import LLM
from workflows.handler import WorkflowHandler

from surestep import events
from surestep.agent.base import Agent, Thread, checked_question
from surestep.agent.event_stream import EventStream
from surestep.agent.react_agent import build_agent
from surestep.agent.scope import Scope, consent_in
from surestep.consent import ledger, preview
from surestep.consent.replies import Consent, edited, nothing_held
from surestep.drawing.graph import Ends, Graph
from surestep.errors import ServiceError, UsageError
from surestep.events import Event
from surestep.language.detection import language_of
from surestep.models.base import Model
from surestep.models.scripted import ScriptedLLM
from surestep.panel.members import SUMMARISER, Member, all_failed, members_from
from surestep.panel.result import PanelResult
from surestep.panel.workflow import PanelWorkflow, Rules
from surestep.protocols.steps import Exchange, Waiting
from surestep.sources.outcomes import with_calls
from surestep.system.console import note
from surestep.system.loops import run_blocking
from surestep.tracing.inner import unobserved
from surestep.types import Call, Reply

_MOST_ROUNDS = 10


class PanelConversation(Thread):
    """Each member keeps its own history, and never sees another's except in a later round."""

    def __init__(self, panel: "Panel", history: Iterable[Any] = ()) -> None:
        self.panel = panel
        self._start(list(history))

    def _start(self, history: Sequence[Any]) -> None:
        self.id = uuid.uuid4().hex
        *earlier, last = history or [None]
        self._last = last if isinstance(last, Exchange) and last.waiting else None
        own = self._last.waiting.inner if self._last and self._last.waiting else {}
        self._chats = {
            m.name: m.agent.conversation([*earlier, own[m.name]] if m.name in own else history)
            for m in self.panel.members
            if m.agent
        }
        self._workflow: PanelWorkflow | None = None

    @property
    def last(self) -> Exchange | None:
        return self._last

    def reset(self) -> None:
        self._start(())

    @property
    def latest(self) -> PanelResult | None:
        """What has arrived for the last question, even if that was interrupted."""
        return self._workflow.result() if self._workflow else None

    async def aask(self, question: str) -> PanelResult:
        """`ask` for async code."""
        return cast(PanelResult, await self.achat(question))

    def ask(self, question: str) -> PanelResult:
        try:
            return run_blocking(self.aask(question))
        except KeyboardInterrupt:
            if (arrived := self.latest) and arrived.positions:
                note(str(arrived), "")
            raise

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        stream = EventStream(within, verbose=self.panel.verbose)
        return stream.read(partial(self._ask, message, within, stream))

    async def _ask(self, message: str, within: Scope | None, stream: EventStream) -> Reply:
        panel, question = self.panel, checked_question(message)
        if within:
            within.refuse_output(panel.name)
        orders = within.instructions if within else ""
        said, settling = question, self._settling(question, within)
        writes: dict[str, asyncio.Future[Call]] = {}
        for turn in settling[0].inner.values() if settling else ():
            for call in (call for call in turn.calls if call.changes):
                writes[call.text] = asyncio.Future()
                writes[call.text].set_result(call)
        scope = Scope.below(within, panel, panel.name, instructions=orders, writes=writes)
        question = self._last.question if settling and self._last else question
        last = self.latest
        # A member that failed has no memory of the question, and a follow-up would lean on it.
        missed = (
            {a.name: last.question for a in last.answers if not a.text}
            if last and last.positions
            else {}
        )
        rules = Rules(panel.members, panel.rounds, panel.timeout, panel.summarisers)
        workflow = self._workflow = PanelWorkflow(
            rules, question, self._chats, missed, scope, stream, settling
        )
        stream.emit(events.TurnStarted(question=said, agent=panel.name, conversation=self.id))
        await stream.caught_up()
        with unobserved():
            handler = workflow.run()
        await _to_the_end(handler)
        result = workflow.result()
        if not result.positions:
            error = ServiceError(all_failed({a.name: a.error for a in result.answers}))
            raise with_calls(error, result.calls, language_of(question))
        return stream.finish(self._with_what_is_held(result))

    def _settling(self, message: str, within: Scope | None) -> tuple[Waiting, Consent] | None:
        consent, waiting = consent_in(message, within), self._last and self._last.waiting
        if not (consent and waiting):
            if within and within.consent:
                raise nothing_held()
            return None
        edited(waiting, consent, {})
        if not ledger.claim(waiting):
            raise nothing_held()
        return waiting, consent

    def _with_what_is_held(self, result: PanelResult) -> PanelResult:
        """One question for all the members. A write that several have held is in it once."""
        turns = {a.name: self._chats[a.name].last for a in result.answers if a.text}
        inner = {name: turn for name, turn in turns.items() if turn}
        held = {h.text: h for turn in inner.values() if turn.waiting for h in turn.waiting.held}
        self._last = None
        if not held:
            return result
        waiting = Waiting(held=tuple(held.values()), inner=inner)
        text = preview.question(waiting.held, result.calls, language_of(result.question))
        self._last = Exchange(question=result.question, answer=text, waiting=waiting)
        asking = {"text": text, "status": "waiting", "pending": list(waiting.held)}
        return result.model_copy(update=asking)


class Panel(Agent):
    """Several models that answer one question, and a summary of them. See `build_panel`."""

    def __init__(
        self,
        members: Sequence[Member],
        summarizer: Agent | None,
        *,
        rounds: int,
        timeout: float,
        name: str,
        description: str,
        verbose: bool,
    ) -> None:
        self.members, self.summarizer = members, summarizer
        self.rounds, self.timeout = rounds, timeout
        self.name, self.description, self.verbose = name, description, verbose
        self._stand_ins: dict[str, Agent] = {}
        self._conversation = PanelConversation(self)

    @property
    def purpose(self) -> str:
        return self.description

    @property
    def latest(self) -> PanelResult | None:
        """The result of the last question, if there was one."""
        return self._conversation.latest

    def conversation(self, history: Iterable[Any] = ()) -> PanelConversation:
        return PanelConversation(self, history)

    def ask(self, question: str) -> PanelResult:
        """Ask every member at once. Ctrl-C prints what has arrived, and `latest` keeps it."""
        return self._conversation.ask(question)

    async def aask(self, question: str) -> PanelResult:
        """`ask` for async code."""
        return await self._conversation.aask(question)

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        return self._conversation.astream(message, within=within)

    def reset(self) -> None:
        self._conversation.reset()

    def summarisers(self, working: Sequence[str]) -> Iterator[Agent]:
        """The one that was named, or else the models of the first two members that answered."""
        if self.summarizer:
            yield self.summarizer
            return
        models = ((m.name, m.agent.own_model) for m in self.members if m.agent)
        for name, model in [(n, model) for n, model in models if model and n in working][:2]:
            if name not in self._stand_ins:
                self._stand_ins[name] = build_agent(llm=model.llm)
            yield self._stand_ins[name]

    def models(self) -> Iterator[Model]:
        for agent in (*(member.agent for member in self.members), self.summarizer):
            yield from agent.models() if agent else ()

    def draw(self, graph: Graph) -> Ends:
        if id(self) in graph.drawn:
            return graph.drawn[id(self)]
        start = graph.box("step", "supervisor", f"up to {self.rounds} rounds" * (self.rounds > 1))
        graph.drawn[id(self)] = (start, start)
        ends = []
        for member in self.members:
            inner = Graph(graph.boxes, graph.arrows, dict(graph.drawn))  # An agent may sit twice.
            first, last = member.agent.draw(inner) if member.agent else [graph.box("agent")] * 2
            graph.retitle(first, member.name)
            graph.arrow(start, first)
            ends.append(last)
        model = self.summarizer and self.summarizer.own_model
        end = graph.box("step", SUMMARISER, model.name if model else "")
        for last in ends:
            graph.arrow(last, end)
        graph.drawn[id(self)] = (start, end)
        return start, end


def checked_rounds(rounds: object) -> int:
    if type(rounds) is not int or not 1 <= rounds <= _MOST_ROUNDS:
        raise UsageError(f"rounds is {rounds!r}. Give a whole number from 1 to {_MOST_ROUNDS}.")
    return rounds


def build_panel(
    members: Any = "local",
    summarizer: str | LLM | Agent | None = None,
    *,
    rounds: int = 1,
    timeout: float | None = 300,
    name: str = "panel",
    description: str = "Ask several models one question, and see who agrees.",
    verbose: bool = False,
    **options: Any,
) -> Panel:
    """A panel that gives each question to all its members at once.

    Args:
        members: A preset, or a list of presets, model specs, LLMs and agents, or a dict of names
            to such members.
        summarizer: A model or an agent. By default, the model of the first member that answers.
        rounds: With 2 or more, members who disagree read each other's reasons and answer again.
        timeout: Seconds for each member in each round. Queueing for Ollama does not count.
        options: `tools`, `instructions` and other `build_agent` options, for the members that are
            bare models.
    """
    checked_rounds(rounds)
    if timeout is not None and not (type(timeout) in (int, float) and timeout > 0):
        raise UsageError(f"timeout is {timeout!r}. Give a number of seconds above 0, or None.")
    summarizer = options.pop("summariser", summarizer)
    window = options.pop("context_window", None)
    # This checks the options before any model is fetched, and wraps the tools once.
    options["tools"] = build_agent(llm=ScriptedLLM(), **options).tools
    # A member's own deadline would count its wait in a queue.
    timeout = min(timeout or math.inf, options.pop("deadline", None) or math.inf)
    seats = members_from(members, options, window)
    if not (summarizer is None or isinstance(summarizer, Agent)):
        summarizer = build_agent(llm=summarizer)
    return Panel(
        seats,
        summarizer,
        rounds=rounds,
        timeout=timeout,
        name=name,
        description=description,
        verbose=verbose,
    )


async def _to_the_end(handler: WorkflowHandler) -> None:
    """Await a workflow's run, which by itself would go on when its caller is cancelled."""
    ending = asyncio.ensure_future(handler.stop_event_result())
    try:
        await asyncio.shield(ending)
    except asyncio.CancelledError:
        # Otherwise asyncio would print the error with which a cancelled run ends.
        ending.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await handler.cancel_run()
        raise
