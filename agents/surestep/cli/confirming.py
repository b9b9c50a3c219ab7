"""Settling a held write at the terminal, with one key."""

import json
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from surestep.agent.base import Chat
from surestep.cli import approving, output
from surestep.consent.replies import Consent
from surestep.errors import UsageError
from surestep.events import Event
from surestep.system.loops import iterate_blocking
from surestep.text.formatting import printable, to_json
from surestep.types import Held, Reply


def settle(
    chat: Chat, reply: Reply, show: Callable[[Generator[Event, None, None]], Reply]
) -> Reply:
    """Ask until nothing is held, or the person would rather type. `show` plays a turn."""
    while reply.pending and sys.stdin.isatty() and (consent := _reply_to(reply.pending)):
        try:
            reply = show(iterate_blocking(chat.settle(consent)))
        except UsageError as error:
            if not consent.changes or error.calls:
                raise
            output.show_error(error)  # The edit did not fit, and the write is still held.
    return reply


def _prompt(text: str, **options: Any) -> str:
    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    return session.prompt([("bold", printable(text))], **options)


def _reply_to(held: list[Held]) -> Consent | None:
    rivals = held[0].rivals if len(held) == 1 else ()
    choices = {"y": "yes", "n": "no", "a": "always"}
    choices |= {"e": "edit"} if len(held) == 1 and held[0].args else {}
    labels = [f"{key} {word}" for key, word in choices.items()]
    labels += [f"1{f'-{len(rivals)}' * (len(rivals) > 1)} that record"] * bool(rivals)
    taken = {str(number): rival.args for number, rival in enumerate(rivals, 1)}
    keys = KeyBindings()

    @keys.add("<any>")
    def choose(event: KeyPressEvent) -> None:
        if (key := event.data.lower()) in (*choices, *taken):
            event.current_buffer.text = key
            event.app.exit(result=key)

    approving.forget_typing()
    clear_typeahead(get_app_session().input)
    with suppress(KeyboardInterrupt, EOFError):
        match _prompt(f"{' · '.join(labels)} · Enter to type instead: ", key_bindings=keys):
            case "y" | "n" | "a" as key:
                return Consent(agreed=key != "n", always=key == "a")
            case "e":
                return Consent(agreed=True, changes=_edits(held[0]))
            case key if key in taken:
                return Consent(agreed=True, changes=taken[key])
    return None


def _edits(held: Held) -> dict[str, Any]:
    """Each argument in turn, with its value to type over."""
    changes = {}
    for name, value in held.args.items():
        before = printable(value if isinstance(value, str) else to_json(value))
        if (after := _prompt(f"  {name}: ", default=before)) != before:
            changes[name] = after
            with suppress(ValueError):
                changes[name] = after if isinstance(value, str) else json.loads(after)
    return changes
