"""Reading what the user types."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from surestep.errors import SurestepError, writing
from surestep.history.copies import REPL_HISTORY
from surestep.system.console import note
from surestep.system.files import decode
from surestep.system.home import home
from surestep.text.secrets import redact


class _PrivateHistory(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):  # A full disk must not cost the question.
            super().store_string(redact(string))


def _history() -> History:
    try:
        path = home() / REPL_HISTORY
        with writing(path):
            path.touch(mode=0o600)
    except SurestepError as error:
        note(f"What you type will not be remembered: {error}", "yellow")
        return InMemoryHistory()
    return _PrivateHistory(path)


def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def read_lines(commands: Iterable[str], *, remember: bool = True) -> Iterator[str]:
    """Each entry until the input ends. A paste of several lines is one entry."""
    if not sys.stdin.isatty():
        yield from (decode(line, "the input") for line in sys.stdin.buffer)
        return
    keys = KeyBindings()
    keys.add("escape", "enter")(_new_line)
    session: PromptSession[str] = PromptSession(
        [("bold", "> ")],
        history=_history() if remember else InMemoryHistory(),
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
        key_bindings=keys,
        prompt_continuation="  ",
    )
    while True:
        print(file=sys.stderr)
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            note("/quit or Ctrl-D leaves.")
        except EOFError:
            return
