"""Notes, progress bars and steps for a person to read. All of it goes to stderr."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich import progress
from rich.console import Console
from rich.text import Text

from surestep import events
from surestep.text.formatting import as_text, one_line, printable
from surestep.text.secrets import hide_keys
from surestep.types import STATUS_NOTES, Usage

stderr = Console(stderr=True, highlight=False)


def styled(text: str, style: str = "") -> Text:
    """Text that is shown as it is: no markup, no control characters and no keys."""
    return Text(printable(hide_keys(text)), style)


def note(text: str, style: str = "dim") -> None:
    stderr.print(styled(text, style), soft_wrap=True)


class _ForTheAnswer:
    """A tool that has timed out goes on in its thread, and may print at any moment."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._owner = stream, threading.current_thread()

    def __getattr__(self, name: str) -> Any:
        is_own = threading.current_thread() in (self._owner, threading.main_thread())
        return getattr(self._stream if is_own else sys.stderr, name)


@contextmanager
def tool_output_to_stderr() -> Iterator[None]:
    """Keep stdout for the answer, whatever tools and the programs that they start may print."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
        if not isinstance(sys.stdout, _ForTheAnswer):
            sys.stdout = _ForTheAnswer(sys.stdout)


@contextmanager
def progress_bar(title: str, *, in_bytes: bool = False) -> Iterator[Callable[..., None]]:
    """Show a bar, and give a function that takes its `completed`, `total` and `description`."""
    if not (stderr.is_terminal or stderr.is_jupyter):
        note(f"{title}…")
        yield lambda **_: None
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn() if in_bytes else progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=stderr,
        redirect_stdout=False,
    ) as bars:
        task = bars.add_task(printable(title), total=None)

        def update(**state: Any) -> None:
            bars.update(task, **state)

        yield update
        total = bars.tasks[0].total or 1
        update(total=total, completed=total)


def step_line(event: events.Event) -> Text | None:
    """An event as one line, or None if a person need not see it."""
    match event:
        case events.Thought(text=text):
            return styled(f"  {one_line(text, 300)}", "dim italic")
        case events.ToolFinished(call=call) | events.PeerCalled(call=call):
            mark, style = ("✗", "red") if call.error else ("✓", "cyan")
            return styled(f"  {mark} {one_line(str(call), 400)}", style)
        case events.ToolProgress(request=request, data=data):
            said = one_line(" ".join(map(as_text, data.values())))
            return styled(f"  … {request.tool}: {said}", "dim")
        case events.Corrected(advice=advice):
            return styled(f"  ↻ {one_line(advice)}", "yellow")
        case events.Checked(passed=False, check=check, reason=reason):
            return styled(f"  ↻ {check}: {one_line(reason)}", "yellow")
        case events.Notice(text=text):
            return styled(f"  ! {text}", "yellow")
        case events.Nested(agent=agent, event=inner) if line := step_line(inner):
            return styled(f"    {one_line(agent, 40)}:", "dim") + line[1:]
        case events.RoundStarted(round=number, members=members):
            return styled(f"  round {number}: asking {one_line(', '.join(members))}", "dim")
        case events.MemberFinished(answer=answer) if answer.error:
            return styled(f"  ✗ {answer.name}: {one_line(answer.error)}", "red")
        case events.MemberFinished(answer=answer):
            return styled(f"  ✓ {answer.name} ({answer.usage.seconds:.1f} s)", "cyan")
        case events.TurnFinished(reply=reply) if reply.status in STATUS_NOTES:
            return styled(f"  ! {STATUS_NOTES[reply.status]}", "yellow")
    return None


def usage_line(usage: Usage) -> str:
    calls = f"{usage.model_calls} model call{'' if usage.model_calls == 1 else 's'}"
    tokens = f"{usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out"
    return f"{usage.seconds:.1f} s · {tokens} · {calls}"


def print_step(event: events.Event) -> None:
    if line := step_line(event):
        stderr.print(line, soft_wrap=True)
