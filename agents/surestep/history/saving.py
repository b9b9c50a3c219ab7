"""Conversations that save each of their turns."""

import asyncio
import hashlib
import json
import time
import uuid
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from surestep import events
from surestep.agent.base import Agent, Chat, Configuration
from surestep.agent.scope import Scope
from surestep.errors import SurestepError, TooLongError, UsageError
from surestep.events import Event
from surestep.history.records import (
    CANCELLED,
    FAILED,
    Details,
    SavedConversation,
    SavedTurn,
    Setup,
    ToolRecord,
    exchanges,
    steps_in,
)
from surestep.history.store import Store
from surestep.system.console import note
from surestep.system.loops import in_thread
from surestep.text.formatting import clip

_MANY_TOOLS = 40
_OF_A_REFUSED = 4000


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


def _id_for(agent: Agent, name: str) -> str:
    """It is longer than other ids, by which a named conversation is never taken for the latest."""
    if not (isinstance(name, str) and name.strip()):
        raise UsageError(
            f"{name!r:.40} is no name for a conversation. Give text, such as a user's id."
        )
    return hashlib.sha256(json.dumps([agent.identity, name]).encode()).hexdigest()[:40]


def latest_with(store: Store, agent: Agent) -> SavedConversation:
    unnamed = agent.identity != agent.name
    tools = [tool.name for tool in getattr(agent, "tool_schemas", ())] if unnamed else None
    return store.latest_of(agent.name, tools)


class SavedChat(Chat):
    """Keeps its last turn for `/keep`, and saves every turn if it has a store."""

    def __init__(
        self,
        agent: Agent,
        store: Store | None,
        *,
        resume: str | None = None,
        sources: Sequence[str] = (),
        name: str | None = None,
    ) -> None:
        self.agent, self.store, self._sources = agent, store, sources
        self.hide_content = False
        self.declared: tuple[str, str] | None = None
        self.flags: dict[str, object] = {}
        named = None if name is None else _id_for(agent, name)
        resume = named if store and named and store.has(named) else resume
        self._begin(store.turns(resume) if store and resume else [], named)

    def _begin(self, turns: list[SavedTurn], named: str | None = None) -> None:
        self.turns = turns
        self.details = self.store.details(turns[-1]) if self.store and turns else None
        self.inner = self.agent.conversation(
            exchanges(turns, self.details.waiting if self.details else None)
        )
        # The same id as the session in Phoenix.
        self.id = self.inner.id = turns[0].conversation if turns else named or uuid.uuid4().hex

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
            if isinstance(error, TooLongError) and log and isinstance(log[0], events.TurnStarted):
                log[0] = log[0].model_copy(
                    update={"question": clip(log[0].question, _OF_A_REFUSED)}
                )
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
                origin = {
                    "sources": [*self._sources],
                    "declared": self.declared,
                    "flags": self.flags,
                }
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
        last = self.inner.last  # A turn that failed leaves the one before it waiting.
        details = self.details = Details(
            events=log,
            setup=setup,
            waiting=last.waiting if last else None,
            hide_content=self.hide_content,
        )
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
        """Carry on the conversation whose id starts so, or else this agent's latest."""
        found = latest_with(self, agent) if conversation is None else self.find(conversation)
        return SavedChat(agent, self, resume=found.id)

    def named(self, agent: Agent, name: str) -> SavedChat:
        """This agent's conversation of that name, such as a user's id. It is made on first use."""
        return SavedChat(agent, self, name=name)
