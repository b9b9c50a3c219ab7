"""What the tool sets raise."""

import difflib
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import requires


class ToolError(Exception):
    """A tool could not be set up or could not do its work. The message names the cause."""


def warn(text: str) -> None:
    shown = "".join(character if character.isprintable() else " " for character in text)
    print(f"warning: {shown}", file=sys.stderr)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest valid choice, or with the first choices if none is near."""
    options = list(choices)
    if near := difflib.get_close_matches(word.lower(), options, n=1):
        return f"Did you mean {near[0]}?"
    return f"Choose from: {', '.join(options[:30])}{', …' * (len(options) > 30)}."


def install_command(extra: str) -> str:
    """It names the extra's own packages, since surestep is on no index."""
    needs = (line.partition(";") for line in requires("surestep") or ())
    packages = [name.strip() for name, _, when in needs if when.strip(" '\"").endswith(extra)]
    return shlex.join(["pip", "install", *packages])


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ToolError(
            f"the {extra} tools need a package that is not installed ({error.name}).\n"
            f"Run: {install_command(extra)}"
        ) from error
