"""What is known of each hosted provider: its key, its address and its retired models."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from importlib.resources import files
from typing import Any

from surestep.errors import UsageError
from surestep.system import settings
from surestep.system.console import note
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


def access_for(provider: str, model: str) -> Access:
    """Refuses at once what is sure to fail: a retired id, or no key."""
    found = access(provider)
    # A server that is compatible with OpenAI's may need no key, and may use any name.
    if provider != "openai" or found.at_home:
        _check_retirement(provider, model)
        if not found.key:
            raise NoKeyError(f"{provider}:{model}", found.variable)
    return found


def retirement(provider: str, model: str) -> dict[str, Any] | None:
    entries = PROVIDERS.get(provider, {}).get("retired", ())
    return next((entry for entry in entries if re.match(entry["id"], model.lower())), None)


def retired_error(provider: str, model: str, entry: dict[str, Any]) -> UsageError:
    return UsageError(f"{model} has been retired.\nUse {provider}:{entry['successor']} instead.")


def _check_retirement(provider: str, model: str) -> None:
    if not (entry := retirement(provider, model)):
        return
    if entry["on"] <= date.today():
        raise retired_error(provider, model, entry)
    note(f"{model} closes on {entry['on']}. Move to {provider}:{entry['successor']}.", "yellow")


@contextmanager
def needing_extra(provider: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UsageError(
            f"{provider}: models need a package that is not installed ({error.name}).\n"
            f"Run: {install_command(provider)}"
        ) from error
