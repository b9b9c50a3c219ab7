"""Keys and addresses, from the environment, a .env file or Colab's secrets."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from dotenv import dotenv_values, find_dotenv

from surestep.errors import UsageError
from surestep.system.files import read_text
from surestep.text.secrets import remember_secret

Source = Callable[[str], str]


def environment(name: str) -> str:
    return os.environ.get(name, "").strip()


def _dotenv() -> Mapping[str, str | None]:
    if not (path := find_dotenv(usecwd=True)):
        return {}
    logging.getLogger("dotenv").setLevel(logging.ERROR)  # Other programs' lines are not our worry.
    values = dotenv_values(stream=io.StringIO(read_text(Path(path), 2**20)))
    return {name.upper(): value for name, value in values.items()}


def _colab(name: str) -> str:
    with suppress(Exception):  # Colab raises its own errors for a missing or unshared secret.
        from google.colab import userdata

        return str(userdata.get(name) or "").strip()
    return ""


def sources() -> Iterator[Source]:
    """Each place to look, best first. Nothing is copied into the environment."""
    yield environment
    values = _dotenv()
    yield lambda name: (values.get(name) or "").strip()
    if "google.colab" in sys.modules:
        yield _colab


def find_key(*variables: str) -> tuple[str, str, Source]:
    """The first key that is set, with its variable and its source. The key is empty if none is."""
    for source in sources():
        for variable in variables:
            if key := source(variable):
                remember_secret(key)
                if not (key.isascii() and key.isprintable()):
                    raise UsageError(
                        f"{variable} holds characters that no key has. Copy the key again."
                    )
                return key, variable, source
    return "", variables[0], environment
