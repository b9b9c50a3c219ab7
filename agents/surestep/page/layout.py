"""The page's parts, and what each of its buttons does."""

import asyncio
import html
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from pandas import DataFrame

from surestep.agent.base import Agent
from surestep.consent.replies import Consent
from surestep.errors import SurestepError
from surestep.language.sentences import Language, by_language
from surestep.page import showing
from surestep.page.desk import Card, Desk, OpenChat
from surestep.text.formatting import as_text
from surestep.types import Held, Question

Updates = dict[Any, Any]

_FIELDS = 12
_LISTED = 50
_PHONE = 768
_PAUSE = 0.15
_UPLOADS_KEPT = (600, 3600)  # How often Gradio looks for old ones, and at what age they go.


def _fields(card: Card | None) -> dict[str, Any]:
    """What can be typed over: a single held write's arguments, or a question's form."""
    match card.calls if card else ():
        case [Held(args=args)]:
            return dict(list(args.items())[:_FIELDS])
        case [Question(form=form)]:
            return dict.fromkeys(list(form.get("properties", {}))[:_FIELDS], "")
    return {}


def _changes(card: Card | None, rival: int, typed: tuple[str, ...]) -> dict[str, Any]:
    rivals = getattr(card.calls[0], "rivals", ()) if card else ()
    changes = dict(rivals[rival - 1].args) if 0 < rival <= len(rivals) else {}
    for (name, value), after in zip(_fields(card).items(), typed, strict=False):
        if (after or "").splitlines() != as_text(value).splitlines():
            changes[name] = after
            with suppress(ValueError):
                changes[name] = after if isinstance(value, str) else json.loads(after)
    return changes


def _accepted(header: str) -> Language:
    """By a request's Accept-Language."""
    codes = (each.strip()[:2].lower() for each in header.split(","))
    return Language(next((code for code in codes if code in by_language("page")), "en"))


def _if_wide(width: float) -> Any:
    return gr.update(open=width > _PHONE)


class Page:
    def __init__(self, agents: Mapping[str, Agent], person_of: Callable[[gr.Request], str]) -> None:
        self._agents, self._person_of, self._desks = agents, person_of, dict[str, Desk]()
        with gr.Blocks(
            title="surestep", analytics_enabled=False, fill_height=True, delete_cache=_UPLOADS_KEPT
        ) as self.blocks:
            self._lay_out()
            self._wire()

    def _lay_out(self) -> None:
        names = list(self._agents)
        # These two are the browser's, so that a click is about what was on its screen.
        self.current, self.ref = gr.Textbox(visible=False), gr.Textbox(visible=False)
        with gr.Sidebar(width=280, open=False) as self.side:
            self.agent = gr.Dropdown(
                names, value=names[0], visible=len(names) > 1, filterable=False
            )
            self.new = gr.Button(size="md")
            self.listed = gr.Radio([], elem_id="conversations")
            self.listed.preprocess = lambda payload: payload  # type: ignore[method-assign]
            self.delete = gr.Button(variant="stop", size="sm")
        self.chat = gr.Chatbot(
            show_label=False,
            buttons=[],
            feedback_options=None,
            scale=1,
            min_height=280,
            height=None,
            max_height="58vh",  # A card has to be in sight below it.
            group_consecutive_messages=False,
            allow_tags=False,
            latex_delimiters=[],
            elem_id="chat",
        )
        self.chart = gr.BarPlot(
            x="label", y="value", x_title=" ", visible=False, height=220, elem_id="chart"
        )
        with gr.Column(visible=False, variant="panel", scale=0, elem_id="card") as self.card:
            self.preview = gr.Markdown(line_breaks=True, container=True, latex_delimiters=[])
            self.rivals = gr.Radio([0], value=0)
            self.rivals.preprocess = lambda payload: payload  # type: ignore[method-assign]
            with gr.Accordion(open=False) as self.editing:
                self.fields = [gr.Textbox(visible=False, interactive=True) for _ in range(_FIELDS)]
            with gr.Row():
                self.confirm = gr.Button(variant="primary", min_width=100)
                self.decline = gr.Button(min_width=100)
        self.box = gr.MultimodalTextbox(
            show_label=False, file_count="multiple", max_plain_text_length=10**6, elem_id="box"
        )
        self.stop = gr.Button(variant="stop", size="sm", visible=False)

    def _wire(self) -> None:
        parts = [part for part in vars(self).values() if isinstance(part, gr.blocks.Block)]
        outputs = [part for part in (*parts, *self.fields) if part is not self.blocks]
        held = [self.current, self.ref, self.rivals, *self.fields]
        actions: list[tuple[Any, Any, list[Any]]] = [
            (self.blocks.load, self._load, []),
            (self.box.submit, self._ask, [self.current, self.agent, self.box]),
            (self.confirm.click, self._confirm, held),
            (self.decline.click, self._decline, held[:2]),
            (self.listed.input, self._open, [self.listed]),
            (self.new.click, self._new, []),
            (self.agent.input, self._new, []),
            (self.delete.click, self._delete, [self.current]),
            (self.stop.click, self._stop, [self.current]),
        ]
        settings: dict[str, Any] = {
            "concurrency_limit": None,
            "show_progress": "hidden",
            "api_visibility": "private",
        }
        # On a phone it would cover the chat.
        width = gr.Number(visible=False)
        self.blocks.load(_if_wide, width, self.side, js="() => window.innerWidth", **settings)
        for on, action, inputs in actions:
            # A turn that waits for approval is still being followed when its button is pressed.
            on(action, inputs, outputs, trigger_mode="multiple", **settings)

    def _desk(self, request: gr.Request) -> tuple[Desk, Language]:
        person = self._person_of(request)
        if person not in self._desks:
            self._desks[person] = Desk(person, self._agents)
        return self._desks[person], _accepted(request.headers.get("accept-language", ""))

    def _messages(self, chat: OpenChat | None, language: Language) -> list[showing.Message]:
        found = []
        for turn in chat.turns if chat else ():
            assert chat is not None  # noqa: S101
            has_card = turn is chat.turns[-1] and bool(chat.card) and not turn.error
            if not (own := turn.shown.get((language, has_card))):
                downloads = partial(chat.downloads, turn)
                own = list(showing.messages(turn, downloads, language, has_card=has_card))
                turn.shown |= {(language, has_card): own} if turn.is_over else {}
            found += own
        return found

    def _card(self, card: Card | None, language: Language) -> Updates:
        rivals = getattr(card.calls[0], "rivals", ()) if card and len(card.calls) == 1 else ()
        choices = [
            (language.say("page.this_one"), 0),
            *((rival.text, at) for at, rival in enumerate(rivals, 1)),
        ]
        fields = [*_fields(card).items()]
        is_a_form = bool(card and isinstance(card.calls[0], Question))
        updates = {
            self.card: gr.update(visible=bool(card)),
            self.ref: card.ref if card else "",
            self.preview: showing.text(card.preview) if card else "",
            self.rivals: gr.update(
                choices=choices, value=0, visible=bool(rivals), label=language.say("page.rivals")
            ),
            self.editing: gr.update(
                visible=bool(fields), open=is_a_form, label=language.say("page.edit")
            ),
            self.confirm: gr.update(value=language.say("page.confirm")),
            self.decline: gr.update(value=language.say("page.decline")),
        }
        for at, box in enumerate(self.fields):
            name, value = fields[at] if at < len(fields) else ("", "")
            updates[box] = gr.update(visible=bool(name), label=name, value=as_text(value))
        return updates

    def _whole(self, desk: Desk, chat: OpenChat | None, language: Language) -> Updates:
        listed = desk.listed(_LISTED)
        current = chat.id if chat else ""
        is_listed = any(current == each for _, each in listed)
        rows = showing.chart_rows(chat.turns[-1]) if chat and chat.turns else []
        chart: dict[str, Any] = {}
        if rows:
            figures = [0, *(row["value"] for row in rows)]  # A bar's length has to be its figure.
            chart = {"value": DataFrame(rows), "y_lim": [min(figures), max(figures)]}
            chart |= {"y_title": rows[0]["of"], "sort": [row["label"] for row in rows]}
        return self._card(chat.card if chat else None, language) | {
            self.current: current,
            self.chat: self._messages(chat, language),
            self.chart: gr.update(visible=bool(rows), **chart),
            self.agent: gr.update(label=language.say("page.agent"))
            | ({"value": chat.name} if chat else {}),
            self.listed: gr.update(
                choices=listed,
                value=current if is_listed else None,
                label=language.say("page.conversations"),
                visible=bool(listed),
            ),
            self.new: gr.update(value=language.say("page.new")),
            self.delete: gr.update(value=language.say("page.delete"), visible=bool(chat)),
            self.stop: gr.update(
                value=language.say("page.stop"), visible=bool(chat and chat.is_busy)
            ),
            self.box: gr.update(
                placeholder=language.say("page.placeholder"), label=language.say("page.message")
            ),
        }

    async def _follow(self, request: gr.Request, chat: OpenChat | None) -> AsyncIterator[Updates]:
        """Show it until its turn is over, or this tab has turned to something else."""
        desk, language = self._desk(request)
        # Gradio drops all of a button's requests when one ends, so two for one chat both go on.
        desk.shown[tab := str(request.session_hash)] = chat
        shown, card, was_busy = (
            self._whole(desk, chat, language),
            chat.card if chat else None,
            chat and chat.is_busy,
        )
        yield shown
        while chat and chat.is_busy:
            await asyncio.sleep(_PAUSE)
            if desk.shown[tab] is not chat:
                return
            if (messages := self._messages(chat, language)) != shown[
                self.chat
            ] or chat.card != card:
                shown = {self.chat: messages} | (
                    self._card(chat.card, language) if chat.card != card else {}
                )
                card = chat.card
                yield shown
        if was_busy:
            yield self._whole(desk, chat, language)

    async def _load(self, request: gr.Request) -> AsyncIterator[Updates]:
        latest = self._desk(request)[0].listed(1)
        async for updates in self._open(latest[0][1] if latest else "", request):
            yield updates

    async def _open(self, conversation: str, request: gr.Request) -> AsyncIterator[Updates]:
        desk, language = self._desk(request)
        chat = None
        with _warning():
            chat = desk.find(str(conversation), language)
        async for updates in self._follow(request, chat):
            yield updates

    async def _new(self, request: gr.Request) -> AsyncIterator[Updates]:
        async for updates in self._follow(request, None):
            yield updates

    async def _delete(self, conversation: str, request: gr.Request) -> AsyncIterator[Updates]:
        with _warning():
            await self._desk(request)[0].delete(conversation or "")
        async for updates in self._follow(request, None):
            yield updates

    async def _stop(self, conversation: str, request: gr.Request) -> AsyncIterator[Updates]:
        desk, language = self._desk(request)
        if chat := desk.find(conversation or "", language):
            await chat.stop()
        yield self._whole(desk, chat, language)

    async def _ask(
        self, conversation: str, agent: str, typed: dict[str, Any], request: gr.Request
    ) -> AsyncIterator[Updates]:
        desk, language = self._desk(request)
        message, files = (typed["text"] or "").strip(), [*map(Path, typed["files"])]
        tab, chat, is_asked = str(request.session_hash), None, False
        with _warning():
            chat = desk.find(conversation, language) if conversation else desk.shown.get(tab)
            if message or files:
                chat = desk.shown[tab] = chat or desk.new(agent)
                chat.ask(message, files, language)
                is_asked = True
        if not (chat and is_asked):
            async for updates in self._follow(request, chat):
                yield updates
            return
        turn, cleared = chat.turns[-1], {self.box: gr.update(value=None)}
        async for updates in self._follow(request, chat):
            yield updates | cleared
            cleared = {}
        if turn.error and not turn.changes:  # Nothing came of it, so it can be sent again.
            yield {self.box: gr.update(value={"text": message, "files": []})}

    async def _confirm(
        self, request: gr.Request, conversation: str, ref: str, rival: int, *typed: str
    ) -> AsyncIterator[Updates]:
        desk, language = self._desk(request)
        chat = desk.find(conversation or "", language)
        changes = _changes(chat.card if chat else None, int(rival or 0), typed)
        async for updates in self._settle(
            request, chat, ref, Consent(agreed=True, changes=changes)
        ):
            yield updates

    async def _decline(
        self, request: gr.Request, conversation: str, ref: str
    ) -> AsyncIterator[Updates]:
        desk, language = self._desk(request)
        chat = desk.find(conversation or "", language)
        async for updates in self._settle(request, chat, ref, Consent(agreed=False)):
            yield updates

    def _settle(
        self, request: gr.Request, chat: OpenChat | None, ref: str, consent: Consent
    ) -> AsyncIterator[Updates]:
        with _warning():
            if chat:
                chat.settle(ref, consent, self._desk(request)[1])
        return self._follow(request, chat)


@contextmanager
def _warning() -> Iterator[None]:
    try:
        yield
    except SurestepError as error:
        gr.Warning(html.escape(str(error)))
