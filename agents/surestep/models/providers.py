"""What is known of each hosted provider: its key and its address."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from surestep.errors import UsageError
from surestep.system import settings
from surestep_tools.common.errors import install_command

PROVIDERS: dict[str, Any] = tomllib.loads(
    files("surestep.models").joinpath("providers.toml").read_text(encoding="utf-8")
)
HOSTED = ("openai", "anthropic", "gemini")
_URL = re.compile(r"https?://([^/@]+@)?(\[[^]]+\]|[^/:\s]+)(:\d+)?(/\S*)?")


class NoKeyError(UsageError):
    def __init__(self, spec: str, variable: str) -> None:
        super().__init__(
            f"{spec} needs a key, and {variable} is not set.\n"
            "Set it in the environment, in a .env file or in Colab's secrets."
        )
        self.variable = variable


@dataclass(frozen=True)
class Access:
    key: str = field(repr=False)
    variable: str
    url: str
    at_home: bool


def access(provider: str) -> Access:
    facts = PROVIDERS[provider]
    key, variable, source = settings.find_key(*facts["keys"])
    # A .env file can name the address for its own key, but cannot redirect the environment's.
    places = (settings.environment, source) if key else tuple(settings.sources())[:2]
    named = ((name, place(name)) for place in places for name in facts["addresses"])
    name, url = next((found for found in named if found[1]), ("", facts["home"]))
    if not _URL.fullmatch(url):
        form = "http://HOST:PORT" + "/v1" * facts["home"].endswith("/v1")
        raise UsageError(f"{name} is {url}. Write it as {form}.")
    return Access(key, variable, url, url.rstrip("/") == facts["home"])


@contextmanager
def needing_extra(provider: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UsageError(
            f"{provider}: models need a package that is not installed ({error.name}).\n"
            f"Run: {install_command(provider)}"
        ) from error
