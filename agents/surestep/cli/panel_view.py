"""Showing a panel's work in the terminal."""

import sys
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from surestep.cli import confirming, drawing, output
from surestep.errors import SurestepError, UsageError
from surestep.events import Event
from surestep.history.saving import SavedChat
from surestep.panel.panel import PanelConversation
from surestep.panel.result import PanelResult
from surestep.system.console import note, styled, usage_line
from surestep.system.home import write_atomically
from surestep.types import MemberAnswer, Reply

_NARROWEST_COLUMN = 26


@dataclass
class PanelView:
    as_json: bool = False
    quiet: bool = False
    markdown: Path | None = None
    _pages: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.markdown and (self.markdown.is_dir() or not self.markdown.parent.is_dir()):
            raise UsageError(f"cannot write {self.markdown}. Name a file in a folder that exists.")

    def ask(
        self, chat: SavedChat, question: str, watch: Callable[[Event], None] = lambda _: None
    ) -> PanelResult:
        def show(turn: Generator[Event, None, None]) -> Reply:
            try:
                reply = drawing.follow(turn, quiet=self.quiet or self.as_json, watch=watch)
            except KeyboardInterrupt:
                if (arrived := cast(PanelConversation, chat.inner).latest) and arrived.positions:
                    self._show(arrived)
                raise
            self._show(cast(PanelResult, reply))
            return reply

        reply = show(chat.stream(question))
        return cast(PanelResult, reply if self.as_json else confirming.settle(chat, reply, show))

    def converse(self, chat: SavedChat, lines: Iterable[str]) -> None:
        note("Each member remembers its own answers. Ctrl-D leaves.")
        for line in filter(None, map(str.strip, lines)):
            if line.lower() in ("/quit", "/exit"):
                return
            try:
                self.ask(chat, line)
            except SurestepError as error:
                output.show_error(error)
            except KeyboardInterrupt:
                note("\nStopped.", "yellow")

    def _show(self, result: PanelResult) -> None:
        if self.as_json:
            output.show_json(result.model_dump(mode="json"))
        elif result.pending:
            output.say(result.text)
        elif sys.stdout.isatty():
            _side_by_side(result)
            drawing.show_changes(result.changes)
            drawing.show_cost(result, quiet=self.quiet)
        else:
            output.say(result.text)
            for answer in () if self.quiet else result.answers:
                note(f"{answer.name}: {usage_line(answer.usage)} · {len(answer.calls)} tool calls")
            drawing.show_changes(result.changes)
            drawing.show_cost(result, quiet=self.quiet)
        if self.markdown:
            self._pages.append(result.to_markdown())
            write_atomically(self.markdown, "\n".join(self._pages))


def _details(result: PanelResult, answer: MemberAnswer) -> Text:
    lines = [styled(remark, "yellow") for remark in result.remarks(answer)]
    lines += [styled(str(call), "cyan") for call in answer.calls]
    cost = f"{answer.usage.seconds:.1f} s · {answer.usage.tokens:,} tokens"
    return Text("\n").join([*lines, styled(cost, "dim")])


def _side_by_side(result: PanelResult) -> None:
    console = Console(highlight=False)
    across = max(console.width // _NARROWEST_COLUMN, 1)
    for first in range(0, len(result.answers), across):
        answers = result.answers[first : first + across]
        table = Table(box=box.ROUNDED, expand=True)
        for answer in answers:
            table.add_column(styled(answer.name), ratio=1, overflow="fold")
        table.add_row(*(styled(answer.text) for answer in answers))
        table.add_row(*(_details(result, answer) for answer in answers))
        console.print(table)
    console.print(styled(result.verdict, "bold"))
    if result.summary:
        console.print(styled(result.summary))
