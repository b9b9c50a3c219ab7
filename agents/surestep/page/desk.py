"""One person's conversations. They are in a folder of that person's own."""

import asyncio
import hashlib
import re
import shutil
import time
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from surestep import events
from surestep.agent.base import Agent
from surestep.agent.react_agent import ReActAgent
from surestep.agent.scope import Scope
from surestep.consent.replies import Consent
from surestep.errors import SurestepError, UsageError, describe
from surestep.events import Event
from surestep.history.saving import SavedChat
from surestep.history.store import Store
from surestep.language.sentences import Language
from surestep.page import uploads
from surestep.system.home import home
from surestep.system.loops import in_thread
from surestep.system.table_files import save_table
from surestep.text.formatting import one_line
from surestep.types import Call, Change, Held, Reply, Request

_MOST_IN_A_WORKBOOK = 20_000
_KEY_BOUNCE = 1  # In seconds. The same message again so soon is Enter, pressed twice.


@dataclass
class Turn:
    """What has happened in one, so far."""

    question: str
    log: list[Event] = field(default_factory=list)
    error: str = ""
    is_over: bool = True
    is_a_button: bool = False
    began: float = 0
    doing: str = ""
    """What is under way, before there is any event."""
    shown: dict[object, list[Any]] = field(default_factory=dict)
    """Its messages, once it is over."""

    @property
    def changes(self) -> list[Change]:
        seen = events.Changes()
        for event in self.log:
            seen.add(event)
        return seen.so_far


@dataclass(frozen=True)
class Card:
    """What the person is asked to agree to. A reply names its `ref`, so it is acted on once."""

    ref: str
    calls: Sequence[Request]
    preview: str
    reply: "asyncio.Future[Any] | None" = None
    """Set if a running turn waits for it."""


class OpenChat:
    def __init__(self, store: Store, folder: Path, name: str, agent: Agent) -> None:
        self.id, self.folder, self.name = folder.name, folder, name
        self._store, self._agent = store, agent
        saved = store.turns(self.id) if store.has(self.id) else []
        details = [store.details(turn) for turn in saved]
        self.turns = [
            Turn(turn.question, own.events, "" if own.reply else turn.answer)
            for turn, own in zip(saved, details, strict=True)
        ]
        self._waiting = details[-1].waiting if details else None
        self._chat: SavedChat | None = None
        self._task: asyncio.Task[None] | None = None
        self._asking: Card | None = None
        self._one_card = asyncio.Lock()

    @property
    def is_busy(self) -> bool:
        return bool(self._task and not self._task.done())

    @property
    def card(self) -> Card | None:
        if self.is_busy or not self._waiting:
            return self._asking
        held: Sequence[Held] = self._waiting.held
        return Card(self._waiting.ref, held, "\n\n".join(map(str, held)))

    def ask(self, message: str, files: Sequence[Path], language: Language) -> None:
        last = self.turns[-1] if self.turns else Turn("")
        is_too_soon = time.monotonic() - last.began < _KEY_BOUNCE
        if last.question == message and is_too_soon and not last.error:
            return
        if self.is_busy:
            raise UsageError(language.say("page.busy"))
        self._start(message, partial(self._with_files, message, files, language))

    def settle(self, ref: str, consent: Consent, language: Language) -> None:
        if not (card := self.card) or card.ref != ref:
            raise UsageError(language.say("page.settled"))
        if card.reply:
            self._asking = None
            card.reply.set_result(consent.agreed and (consent.changes or True))
            return
        self._start(consent.word, partial(self._events, consent.word, consent))
        self.turns[-1].is_a_button = True

    async def stop(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task], timeout=10)

    def _start(self, said: str, events_of: Callable[[], AsyncGenerator[Event, None]]) -> None:
        self.turns.append(turn := Turn(said, is_over=False, began=time.monotonic()))
        self._task = asyncio.create_task(self._play(turn, events_of()))

    async def _play(self, turn: Turn, happening: AsyncGenerator[Event, None]) -> None:
        """It goes on, and is saved, if the page is closed meanwhile."""
        try:
            async with aclosing(happening):
                async for event in happening:
                    if isinstance(event, events.TurnFinished):
                        await in_thread(partial(self._keep_tables, turn, event.reply))
                    turn.log.append(event)
        except Exception as error:
            turn.error = str(error) if isinstance(error, SurestepError) else describe(error)
        finally:
            turn.is_over, self._asking = True, None
            if self._chat and (last := self._chat.inner.last):
                self._waiting = last.waiting

    async def _with_files(
        self, message: str, files: Sequence[Path], language: Language
    ) -> AsyncGenerator[Event, None]:
        if files and not isinstance(self._agent, ReActAgent):
            raise UsageError(language.say("page.no_files", agent=self.name))
        turn = self.turns[-1]
        for file in files:
            turn.doing, self._chat = language.say("page.uploading", name=file.name), None
            await in_thread(partial(uploads.take, file, self.folder, language))
        await self._opened()
        turn.doing = ""
        if not message:
            yield events.Notice(
                text=language.say("page.files", names=", ".join(uploads.names_in(self.folder)))
            )
            return
        async with aclosing(self._events(message, None)) as happening:
            async for event in happening:
                yield event

    async def _opened(self) -> SavedChat:
        if self._chat is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / "agent").write_text(self.name, "utf-8")
            agent = self._agent
            if isinstance(agent, ReActAgent) and uploads.names_in(self.folder):
                agent = agent.with_tools(await in_thread(partial(uploads.tools_for, self.folder)))
            chat = SavedChat(
                agent, self._store, resume=self.id if self._store.has(self.id) else None
            )
            chat.id = chat.inner.id = self.id
            self._chat = chat
        return self._chat

    async def _events(self, message: str, consent: Consent | None) -> AsyncGenerator[Event, None]:
        scope = Scope.direct(consent=consent, approve=self._approve)
        async with aclosing((await self._opened()).astream(message, within=scope)) as happening:
            async for event in happening:
                yield event

    async def _approve(self, request: Request) -> Any:
        async with self._one_card:
            reply: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
            self._asking = Card(uuid.uuid4().hex, [request], str(request), reply)
            return await reply

    def downloads(self, turn: Turn, call: Call) -> list[Path]:
        return sorted((self.folder / "downloads").glob(f"{_file_name(turn, call)}.*"))

    def _keep_tables(self, turn: Turn, reply: Reply) -> None:
        queries = [call for call in reply.calls if hasattr(call.result, "whole")]
        (self.folder / "downloads").mkdir(exist_ok=True)
        for call in (call for call in queries if call.working):
            name, table = _file_name(turn, call), call.result.whole()
            for end in ["csv", *["xlsx"] * (len(table) <= _MOST_IN_A_WORKBOOK)]:
                (path := self.folder / "downloads" / f"{name}.{end}").unlink(missing_ok=True)
                with suppress(UsageError):  # The answer stands without that download.
                    save_table(table, path)


def _file_name(turn: Turn, call: Call) -> str:
    return hashlib.sha256(f"{turn.log[0].at} {call.id}".encode()).hexdigest()[:16]


class Desk:
    def __init__(self, person: str, agents: Mapping[str, Agent]) -> None:
        self._folder, self._agents = folder_of(person), agents
        self.store = Store(self._folder / "history.db")
        self._open: dict[str, OpenChat] = {}
        self.shown: dict[str, OpenChat | None] = {}
        """What each tab shows. Its browser may not have a new conversation's id yet."""

    def listed(self, most: int) -> list[tuple[str, str]]:
        """Titles and ids. A conversation is saved only once its first turn has ended."""
        unsaved = []
        for mark in self._folder.glob("*/agent"):
            if not self.store.has(own := mark.parent.name):
                turns = self._open[own].turns if own in self._open else []
                said = [*(turn.question for turn in turns), *uploads.names_in(mark.parent), "…"]
                unsaved.append((mark.stat().st_mtime, one_line(next(filter(None, said)), 60), own))
        saved = [(each.updated, each.title, each.id) for each in self.store.conversations(most)]
        return [(title, own) for _, title, own in sorted([*unsaved, *saved], reverse=True)]

    def new(self, name: str) -> OpenChat:
        chat = OpenChat(self.store, self._folder / uuid.uuid4().hex, name, self._agents[name])
        return self._open.setdefault(chat.id, chat)

    def find(self, conversation: str, language: Language) -> OpenChat | None:
        folder = self._folder / conversation
        is_kept = re.fullmatch(r"[0-9a-f]{32}", conversation) and (folder / "agent").exists()
        if conversation not in self._open and is_kept:
            if (name := (folder / "agent").read_text("utf-8")) not in self._agents:
                raise UsageError(language.say("page.gone"))
            self._open[conversation] = OpenChat(self.store, folder, name, self._agents[name])
        return self._open.get(conversation)

    async def delete(self, conversation: str) -> None:
        if chat := self._open.pop(conversation, None):
            await chat.stop()
        if re.fullmatch(r"[0-9a-f]{32}", conversation):
            if self.store.has(conversation):
                await in_thread(partial(self.store.delete, conversation))
            shutil.rmtree(self._folder / conversation, ignore_errors=True)


def folder_of(person: str) -> Path:
    return home("page", hashlib.sha256(person.encode()).hexdigest()[:32])
