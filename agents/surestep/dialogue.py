"""Making the model calls that a protocol or a check asks for."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from surestep.core import events, journal
from surestep.core.events import Event
from surestep.core.loops import drain
from surestep.core.prompt import Completion, ModelFacts
from surestep.core.scope import Scope
from surestep.models.base import Model
from surestep.reasoning.protocols.base import Ask, Protocol
from surestep.turn_state import TurnState

T = TypeVar("T")


@dataclass(frozen=True)
class Speaker:
    """A model as it takes part in a turn."""

    model: Model
    facts: ModelFacts
    protocol: Protocol
    label: str = "model"
    """What its steps are saved as in a durable run."""


@dataclass
class Talk(Generic[T]):
    """A dialogue and a place for its result, which an async generator cannot return."""

    dialogue: Generator[Any, Any, T]
    speaker: Speaker
    state: TurnState
    scope: Scope
    result: T = field(init=False)

    async def run(self) -> AsyncGenerator[Event, None]:
        """Answer each `Ask` with a completion, and pass each event on."""
        completion = None
        while True:
            try:
                wish = self.dialogue.send(completion)
            except StopIteration as stop:
                self.result = stop.value
                return
            if not isinstance(wish, Ask):
                completion = None
                yield wish
                continue
            async with aclosing(self._ask(wish)) as call:
                async for event in call:
                    yield event
            completion = self.state.completions[-1]

    async def _ask(self, ask: Ask) -> AsyncGenerator[Event, None]:
        """The one place where a model is called. It raises `TimeoutError` at the deadline."""
        speaker, scope, prompt = self.speaker, self.scope, ask.prompt
        if scope.expired:
            raise TimeoutError
        if cap := scope.parent and scope.parent.longest_reply:
            prompt = prompt.model_copy(update={"max_tokens": min(cap, prompt.max_tokens or cap)})
        yield events.ModelCalled(
            model=speaker.facts.name,
            provider=speaker.facts.provider,
            protocol=speaker.protocol.name,
            prompt=prompt,
            queue=speaker.facts.queue,
            judges=ask.judges,
        )
        loop = asyncio.get_running_loop()
        arrivals: asyncio.Queue[None] = asyncio.Queue()
        pieces: list[str] = []

        def on_text(piece: str) -> None:
            pieces.append(piece)
            if ask.preview and not loop.is_closed():
                loop.call_soon_threadsafe(arrivals.put_nowait, None)

        async def complete() -> Completion:
            work = partial(speaker.model.complete, prompt, on_text)
            # Another worker may have kept a judgement, so each is known by its own prompt.
            label, given = ("judgement", prompt) if ask.judges else (speaker.label, None)
            async with asyncio.timeout(scope.seconds_left):
                return await journal.reserve(label, given).run(Completion, work, speaker.facts.name)

        task = asyncio.ensure_future(complete())
        seen = 0
        async with aclosing(drain(arrivals, task)) as arriving:
            async for _ in arriving:
                if ask.preview and seen < len(pieces):  # Pieces that came together are read once.
                    seen = len(pieces)
                    for event in self.state.show(ask.preview("".join(pieces[:seen]))):
                        yield event
        self.state.completions.append(task.result())
        yield events.ModelReplied(completion=task.result())
