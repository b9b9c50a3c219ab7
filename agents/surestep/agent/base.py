"""The ways to ask a question, all built on one stream of events."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from surestep.agent.scope import Scope
from surestep.consent.replies import Consent
from surestep.drawing.graph import Ends, Graph
from surestep.drawing.picture import Picture
from surestep.errors import UsageError
from surestep.events import Event, TurnFinished
from surestep.models.base import Model
from surestep.protocols.steps import Exchange
from surestep.system.loops import iterate_blocking, run_blocking
from surestep.text.formatting import valid_unicode
from surestep.tools.wrapping import CheckedTool
from surestep.types import ModelFacts, Reply

Output = type[BaseModel] | None


class Chat(ABC):
    """Anything that holds a conversation."""

    @abstractmethod
    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        """Ask, and get each event as it happens. The last is `TurnFinished`.

        `within` is the scope of a calling agent, which then shows and traces the events.
        """

    @abstractmethod
    def reset(self) -> None:
        """Forget the conversation so far."""

    def _turn(self, message: str, output_cls: Output) -> AsyncGenerator[Event, None]:
        if output_cls is None:
            return self.astream(message)
        if not (isinstance(output_cls, type) and issubclass(output_cls, BaseModel)):
            raise UsageError(f"output_cls is {output_cls!r:.60}. Give a pydantic model's class.")
        return self.astream(message, within=Scope.direct(output_cls=output_cls))

    async def achat(self, message: str, *, output_cls: Output = None) -> Reply:
        """Ask, and await the reply."""
        return await reply_of(self._turn(message, output_cls))

    def chat(self, message: str, *, output_cls: Output = None) -> Reply:
        """Ask, and wait for the reply. It also works inside a running loop, as in Jupyter.

        With `output_cls`, a pydantic model's class, `reply.output` is an instance of it.
        """
        return run_blocking(reply_of(self._turn(message, output_cls)))

    def stream(self, message: str, *, output_cls: Output = None) -> Generator[Event, None, None]:
        """`astream` for code that is not async. Leaving the loop early cancels the turn."""
        return iterate_blocking(self._turn(message, output_cls))

    def settle(self, consent: Consent) -> AsyncGenerator[Event, None]:
        """The events of the held turn, as it is carried on."""
        return self.astream(consent.word, within=Scope.direct(consent=consent))

    async def aconfirm(self, /, **changes: Any) -> Reply:
        """`confirm` for async code."""
        return await reply_of(self.settle(Consent(agreed=True, changes=changes)))

    def confirm(self, /, **changes: Any) -> Reply:
        """Run the writes in `reply.pending`, carry the turn on, and give its reply.

        `changes` replace arguments of a single held write.
        """
        return run_blocking(self.aconfirm(**changes))

    async def adecline(self, reason: str = "") -> Reply:
        """`decline` for async code."""
        return await reply_of(self.settle(Consent(agreed=False, reason=valid_unicode(str(reason)))))

    def decline(self, reason: str = "") -> Reply:
        """Drop the writes in `reply.pending`, and carry the turn on. The model is told why."""
        return run_blocking(self.adecline(reason))


class Thread(Chat):
    """One conversation, as opposed to an agent that can hold many."""

    id: str

    @property
    @abstractmethod
    def last(self) -> Exchange | None:
        """Its last turn. If that is waiting, a conversation with it as history can carry it on."""


@dataclass(frozen=True)
class Configuration:
    """What it takes to build an agent again."""

    facts: ModelFacts
    protocol: str
    options: dict[str, Any]
    tools: list[CheckedTool]


class Agent(Chat):
    """What agents and panels share, and all that a specialist or a panel's member needs."""

    name: str
    is_remote = False

    @property
    @abstractmethod
    def purpose(self) -> str:
        """What another agent is told of it."""

    @abstractmethod
    def conversation(self, history: Iterable[Any] = ()) -> Thread:
        """A conversation with a memory of its own."""

    @abstractmethod
    def draw(self, graph: Graph) -> Ends:
        """Add itself, and whatever it calls, to a graph."""

    @property
    def identity(self) -> str:
        """What its saved conversations and examples are kept under."""
        return self.name

    @property
    def kind(self) -> str:
        """What saved history calls it."""
        return "panel"

    @property
    def own_model(self) -> Model | None:
        """The model that takes its steps, if it has just one and that is asked from here."""
        return None

    def models(self) -> Iterator[Model]:
        """Every model that a turn of it may ask from here."""
        yield from ()

    async def configuration(self) -> Configuration | None:
        """None unless it takes its own steps, in this process."""
        return None

    def _graph(self) -> Graph:
        graph = Graph()
        self.draw(graph)
        return graph

    def to_mermaid(self) -> str:
        """Who calls whom, as a Mermaid flowchart."""
        return self._graph().mermaid()

    def picture(self) -> Picture:
        """The same as a picture, which shows inline in Jupyter and has `save`."""
        return Picture(self._graph())


async def reply_of(turn: AsyncGenerator[Event, None]) -> Reply:
    """Run a turn to its end."""
    async with aclosing(turn):
        async for event in turn:
            if isinstance(event, TurnFinished):
                reply = event.reply
    return reply


def checked_question(message: object) -> str:
    if not isinstance(message, str):
        raise UsageError(f"the question is a {type(message).__name__}. Pass it as a string.")
    if not message.strip():
        raise UsageError("the question is empty. Write one and ask again.")
    return valid_unicode(message)
