"""Showing a turn in the terminal."""

import json
import re
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner

from surestep.core import events
from surestep.core.console import (
    note,
    print_step,
    stderr,
    styled,
    tool_output_to_stderr,
    usage_line,
)
from surestep.core.errors import SurestepError
from surestep.core.events import Event
from surestep.core.reply import Reply
from surestep.core.secrets import hide_keys
from surestep.core.text import one_line, printable


class _Progress:
    """What is happening now: the answer so far, the running calls, or the wait for the model."""

    def __init__(self) -> None:
        self._answer = ""
        self._running: dict[str, str] = {}
        self._spinner = Spinner("dots", style="cyan")
        self._started = time.monotonic()

    def add(self, event: Event) -> None:
        match event:
            case events.AnswerDelta(text=text):
                self._answer += text
            case events.AnswerWithdrawn():
                self._answer = ""
            case events.ToolStarted(request=request):
                self._running = self._running | {request.id: one_line(str(request), 80)}
            case events.ToolFinished(call=call):
                self._running = {k: v for k, v in self._running.items() if k != call.id}
            case events.RoundStarted(members=members):
                self._running = {name: name for name in members}
            case events.MemberFinished(answer=answer):
                self._running = {k: v for k, v in self._running.items() if k != answer.name}

    def __rich__(self) -> RenderableType:
        if self._answer:
            # A live display cannot redraw what has scrolled off the screen.
            lines = styled(self._answer[-8000:]).wrap(stderr, stderr.width)
            return Group(*lines[2 - stderr.height :])
        doing = one_line(", ".join(self._running.values())) or "thinking"
        self._spinner.text = styled(f"{doing} ({time.monotonic() - self._started:.0f} s)", "dim")
        return self._spinner


def follow(
    turn: Generator[Event, None, None],
    *,
    quiet: bool = False,
    watch: Callable[[Event], None] = lambda _: None,
) -> Reply:
    """Show a turn's steps on stderr as they happen, and give its reply."""
    progress = _Progress()
    with ExitStack() as stack:
        stack.enter_context(tool_output_to_stderr())
        if stderr.is_terminal and not quiet:
            stack.enter_context(
                Live(progress, console=stderr, transient=True, refresh_per_second=6)
            )
        for event in stack.enter_context(closing(turn)):
            watch(event)
            progress.add(event)
            if not quiet:
                print_step(event)
            if isinstance(event, events.TurnFinished):
                reply = event.reply
    return reply


def say(text: str) -> None:
    """Write a result to stdout."""
    print(printable(hide_keys(text)), flush=True)


def show_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    # JSON leaves these raw, though a terminal acts on them.
    say(re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text))


def show_reply(reply: Reply, *, quiet: bool = False) -> None:
    say(reply.text)
    show_cost(reply, quiet=quiet)


def show_cost(reply: Reply, *, quiet: bool = False) -> None:
    if not quiet:
        note(usage_line(reply.usage))
    if reply.trace_url:
        note(f"trace: {reply.trace_url}")


def show_error(error: SurestepError) -> None:
    note(f"error: {error}", "red")
