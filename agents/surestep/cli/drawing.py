"""Showing a turn in the terminal."""

import re
import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from surestep import events
from surestep.cli import approving
from surestep.cli.output import say, show_json
from surestep.events import Event
from surestep.system.console import (
    note,
    print_step,
    stderr,
    styled,
    tool_output_to_stderr,
    usage_line,
)
from surestep.text.formatting import one_line, plain, to_json
from surestep.types import Change, Reply

if TYPE_CHECKING:
    from surestep.history.keeping import Kept

_MOST_RECEIPTS = 8
_OUTCOMES = {
    "done": ("Changed", "green"),
    "failed": ("Not changed, as it failed", "red"),
    "unknown": ("May have changed", "yellow"),
}


def _purpose(asked: events.ModelCalled) -> str:
    if asked.once:
        return f"getting to know {asked.model} and the tools, which is done once"
    doing = {"": "is reading and thinking", "query": "is writing a query"}
    return f"{asked.model} {doing.get(asked.judges, 'is checking a step')}"


class _Progress:
    """What is happening now: the answer so far, the running calls, or the wait for the model."""

    def __init__(self) -> None:
        self._answer = ""
        self._running: dict[str, str] = {}
        self._doing = "getting the model ready"
        self._spinner = Spinner("dots", style="cyan")
        self._started = time.monotonic()

    def add(self, event: Event) -> None:
        match event:
            case events.ModelCalled():
                self._doing = _purpose(event)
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
        doing = one_line(", ".join(self._running.values())) or self._doing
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
        live = stack.enter_context(ExitStack())

        def animate() -> None:
            if stderr.is_terminal and not quiet:
                live.enter_context(
                    Live(progress, console=stderr, transient=True, refresh_per_second=6)
                )

        animate()
        for event in stack.enter_context(closing(turn)):
            watch(event)
            progress.add(event)
            if not quiet:
                print_step(event)
            inner = event.innermost if isinstance(event, events.Nested) else event
            if isinstance(inner, events.ApprovalNeeded):
                live.close()
                approving.ask(inner.request, inner.preview)
                animate()
            if isinstance(event, events.TurnFinished):
                reply = event.reply
    return reply


def marked(reply: Reply) -> Text:
    """The answer, with the values that have no source picked out."""
    text = styled(reply.text)
    for value in reply.unsupported:
        pattern = rf"(?<![\d.]){re.escape(value)}(?!\d|[.,]\d)"
        text.highlight_regex(pattern, "bold red underline")
    return text


def show_reply(reply: Reply, *, quiet: bool = False) -> None:
    if reply.output is not None:
        show_json(plain(reply.output))
    elif reply.unsupported and sys.stdout.isatty():
        Console(highlight=False).print(marked(reply), soft_wrap=True)
    else:
        say(reply.text)
    shown = (r for r in reply.receipts if r.call and bool(r.field) == (reply.output is not None))
    given = dict.fromkeys(() if quiet else map(str, shown))
    for line in list(given)[:_MOST_RECEIPTS]:
        note(f"  {line}")
    show_changes(reply.changes)
    if reply.sources:
        note(f"  Source: {'; '.join(dict.fromkeys(map(str, reply.sources)))}")
    if reply.unsupported:
        note(f"  ! No tool or message gave: {', '.join(reply.unsupported)}", "yellow")
    if reply.fallback and quiet:  # Otherwise the step said so as it happened.
        note(f"  ! {reply.fallback} took a step of this turn.", "yellow")
    show_cost(reply, quiet=quiet)


def show_changes(changes: Iterable[Change]) -> None:
    """What really changed, whatever the answer says."""
    for change in (change for change in changes if not change.assumed):
        label, style = _OUTCOMES[change.outcome]
        note(f"  {label}: {one_line(change.text, 300)}", style)


def show_cost(reply: Reply, *, quiet: bool = False) -> None:
    if not quiet:
        note(usage_line(reply.usage))
    if reply.trace_url:
        note(f"trace: {reply.trace_url}")


def show_kept(kept: "Kept") -> None:
    expects = {
        key: value
        for key, value in kept.task.items()
        if key in ("answer_has", "needs_tools", "calls")
    }
    say(f"Added a task to {kept.tasks}: {to_json(expects)}. `surestep eval {kept.tasks}` runs it.")
    if kept.recording:
        say(
            f"Recorded {kept.recording}. `pytest {kept.recording.parent}` replays it with no model."
        )
