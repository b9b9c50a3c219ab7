"""An agent in another process, reached over A2A."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Iterable
from functools import cached_property, partial
from typing import Any

from surestep import events
from surestep.agent.base import Agent, Thread, checked_question
from surestep.agent.event_stream import EventStream
from surestep.agent.memory import read_history
from surestep.agent.scope import Scope
from surestep.consent.replies import edited, nothing_held
from surestep.drawing.graph import Ends, Graph
from surestep.errors import SurestepError
from surestep.events import Event
from surestep.prompts import say
from surestep.protocols.steps import Exchange, Waiting
from surestep.remote import wire
from surestep.remote.peer import LOOP, Peer, Question
from surestep.remote.peer_answers import Answered
from surestep.system import process
from surestep.system.console import note
from surestep.system.loops import in_thread, run_blocking, run_on
from surestep.text.formatting import one_line
from surestep.types import Call, Reply

_LONGEST_NAME = 60
_LONGEST_PURPOSE = 1000


class RemoteConversation(Thread):
    _exchange: Exchange | None

    def __init__(self, agent: "RemoteAgent", history: Iterable[Any] = ()) -> None:
        self.agent = agent
        self.reset()
        for past in read_history(history):
            self._history += [("user", past.question), ("assistant", past.answer)]
            self._exchange = past

    @property
    def last(self) -> Exchange | None:
        return self._exchange

    def reset(self) -> None:
        self.id = uuid.uuid4().hex
        self._history: list[tuple[str, str]] = []
        self._last: Answered | None = None
        self._exchange = None

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        stream = EventStream(within, verbose=self.agent.verbose)
        return stream.read(partial(self._ask, message, within, stream))

    async def _ask(self, message: str, within: Scope | None, stream: EventStream) -> Reply:
        text, history, began = checked_question(message), self._history, time.monotonic()
        name = await in_thread(lambda: self.agent.name)
        if within:
            within.refuse_output(name)
        if within and within.consent:
            if not (waiting := self._exchange and self._exchange.waiting):
                raise nothing_held()
            edited(waiting, within.consent, {})
        stream.emit(events.TurnStarted(question=text, agent=name, conversation=self.id))
        await stream.caught_up()
        path = Scope.below(within, None, name).path.child("remote")
        caller = wire.Caller.of(within, history, path.key)
        question = Question(text, caller, self._last, stream.trace.headers())
        loop = asyncio.get_running_loop()

        calls: list[Call] = []

        def on_call(call: Call) -> None:
            calls.append(call)
            loop.call_soon_threadsafe(stream.emit, events.PeerCalled(call=call))

        async def ask() -> Answered:
            seconds = within.seconds_left if within else None
            return await run_on(LOOP, self.agent.peer.ask(question, seconds, on_call))

        # The peer's steps are taken from the budget first, since others draw on it meanwhile.
        budget, lent, answered = within or Scope(), caller.steps or 0, None
        budget.spend(lent)
        try:
            answered = await path.run(Answered, ask)
        finally:
            budget.spend((answered.steps if answered else min(len(calls), lent)) - lent)
        usage = answered.reply.usage.model_copy(update={"seconds": time.monotonic() - began})
        reply = answered.reply.model_copy(update={"usage": usage})
        history += [("user", text), ("assistant", reply.text)]
        if history is self._history:  # The peer finds what it has held by the ref in its answer.
            held = Waiting(held=tuple(reply.pending)) if reply.pending else None
            self._last, self._exchange = (
                answered,
                Exchange(question=text, answer=reply.text, waiting=held),
            )
        stream.emit(events.AnswerDelta(text=reply.text))
        return stream.finish(reply)


class RemoteAgent(Agent):
    """An agent in another process, reached over A2A. See `remote_agent`."""

    is_remote = True

    def __init__(
        self, peer: Peer, name: str | None, description: str | None, verbose: bool
    ) -> None:
        self.peer, self.verbose = peer, verbose
        self._name, self._description = name, description
        self._conversation = RemoteConversation(self)

    @cached_property
    def _introduction(self) -> tuple[str, str]:
        """From its card. A peer that is down must not keep its caller from starting."""
        try:
            card = run_blocking(run_on(LOOP, self.peer.card()))
        except SurestepError as error:
            note(f"warning: {one_line(str(error), 400)}", "yellow")
            return "", ""
        return one_line(card.name, _LONGEST_NAME), one_line(card.description, _LONGEST_PURPOSE)

    @property
    def name(self) -> str:
        return self._name or self._introduction[0] or self.peer.nickname

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def purpose(self) -> str:
        return self._description or self._introduction[1] or say("specialist")

    def conversation(self, history: Iterable[Any] = ()) -> RemoteConversation:
        return RemoteConversation(self, history)

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        return self._conversation.astream(message, within=within)

    def reset(self) -> None:
        self._conversation.reset()

    def draw(self, graph: Graph) -> Ends:
        if id(self) not in graph.drawn:
            box = graph.box("agent", self.name, self.peer.url)
            graph.drawn[id(self)] = (box, box)
        return graph.drawn[id(self)]


def remote_agent(
    url: str,
    *,
    api_key: str | None = None,
    name: str | None = None,
    description: str | None = None,
    timeout: float = 300,
    verbose: bool = False,
) -> RemoteAgent:
    """An agent that `surestep serve` or any other A2A server runs.

    Args:
        url: The server, one of its agents (`.../agents/NAME`), or the agent's card.
        api_key: Sent as a Bearer key, to that server only.
        name: By default, the one on its card.
        description: What a calling agent is told of it. By default, the one on its card.
        timeout: How many seconds the peer may stay silent.
    """
    process.check_positive(timeout=timeout)
    return RemoteAgent(Peer(url, api_key, timeout), name, description, verbose)
