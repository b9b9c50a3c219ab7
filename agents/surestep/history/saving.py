"""Conversations that save each of their turns."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from surestep import events
from surestep.agent.base import Agent, Chat, Configuration
from surestep.agent.scope import Scope
from surestep.errors import SurestepError
from surestep.events import Event
from surestep.history.records import (
    CANCELLED,
    FAILED,
    Details,
    SavedTurn,
    Setup,
    ToolRecord,
    exchanges,
    steps_in,
)
from surestep.history.store import Store
from surestep.system.console import note
from surestep.system.loops import in_thread

_MANY_TOOLS = 40


def _setup_of(built: Configuration, log: Sequence[Event]) -> Setup:
    tools = [ToolRecord.of(tool) for tool in built.tools]
    if len(tools) > _MANY_TOOLS:  # Those that the model neither saw nor named played no part.
        seen = " ".join(
            e.model_dump_json()
            for e in log
            if isinstance(e, events.ModelCalled | events.ToolStarted)
        )
        tools = [tool for tool in tools if tool.name in seen]
    return Setup(facts=built.facts, protocol=built.protocol, options=built.options, tools=tools)


class SavedChat(Chat):
    """Keeps its last turn for `/keep`, and saves every turn if it has a store."""

    def __init__(
        self,
        agent: Agent,
        store: Store | None,
        *,
        resume: str | None = None,
        sources: Sequence[str] = (),
    ) -> None:
        self.agent, self.store, self._sources = agent, store, sources
        self.hide_content = False
        self.declared: tuple[str, str] | None = None
        self._begin(store.turns(resume) if store and resume else [])

    def _begin(self, turns: list[SavedTurn]) -> None:
        self.turns = turns
        self.details = self.store.details(turns[-1]) if self.store and turns else None
        self.inner = self.agent.conversation(exchanges(turns))
        # The same id as the session in Phoenix.
        self.id = self.inner.id = turns[0].conversation if turns else uuid.uuid4().hex

    def reset(self) -> None:
        """Start a new conversation. The old one stays saved."""
        self._begin([])

    async def astream(
        self, message: str, *, within: Scope | None = None
    ) -> AsyncGenerator[Event, None]:
        log: list[Event] = []
        try:
            async with aclosing(self.inner.astream(message, within=within)) as happening:
                async for event in happening:
                    inner = event.innermost if isinstance(event, events.Nested) else event
                    if not isinstance(inner, events.AnswerDelta | events.AnswerWithdrawn):
                        log.append(event)
                    if isinstance(event, events.TurnFinished):
                        reply = event.reply
                        await self._save(log, reply.status, reply.text, reply.trace_url)
                    yield event
        except SurestepError as error:
            await self._save(log, FAILED, str(error), None)
            raise
        except (GeneratorExit, asyncio.CancelledError):
            # A tool may have had its effect, so there has to be a record of it.
            acted = any(isinstance(event, events.ToolStarted | events.Nested) for event in log)
            if acted and not isinstance(log[-1], events.TurnFinished):
                await self._save(log, CANCELLED, "The turn was stopped.", None)
            raise

    async def _save(self, log: list[Event], status: str, answer: str, url: str | None) -> None:
        if not (log and isinstance(first := log[0], events.TurnStarted)):
            return
        setup = None
        with suppress(SurestepError):  # The model's server is down, and the turn has said so.
            if built := await self.agent.configuration():
                origin = {"sources": [*self._sources], "declared": self.declared}
                setup = _setup_of(built, log).model_copy(update=origin)
        turn = SavedTurn(
            conversation=self.id,
            at=time.time(),
            status=status,
            trace_url=url,
            question=first.question,
            answer=answer,
            steps=steps_in(log),
        )
        details = self.details = Details(events=log, setup=setup, hide_content=self.hide_content)
        kind = self.agent.kind
        if store := self.store:
            try:
                follows = any(past.id for past in self.turns)
                number = await in_thread(lambda: store.add(turn, details, kind, follows=follows))
                turn = turn.model_copy(update={"id": number})
            except SurestepError as error:
                note(f"warning: this turn was not saved: {error}", "yellow")
        self.turns.append(turn)


class History(Store):
    """The saved conversations in a file, by default the one that the command line uses."""

    def start(self, agent: Agent) -> SavedChat:
        """A new conversation whose turns are saved."""
        return SavedChat(agent, self)

    def resume(self, agent: Agent, conversation: str | None = None) -> SavedChat:
        """Carry on the conversation whose id starts so, or else the latest."""
        return SavedChat(agent, self, resume=self.find(conversation).id)
