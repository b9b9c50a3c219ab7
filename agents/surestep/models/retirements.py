"""Which hosted models are closing, by the list in each provider's own SDK."""

import inspect
import re
from dataclasses import dataclass
from datetime import date
from functools import cache

from dateutil.parser import parse

from surestep.errors import UsageError
from surestep.models.providers import PROVIDERS
from surestep.system.console import note


@dataclass(frozen=True)
class Retirement:
    model: str
    on: date
    successor: str

    @property
    def error(self) -> UsageError:
        return UsageError(f"{self.model} has been retired.\nUse {self.successor} instead.")


@cache
def _announced(provider: str) -> dict[str, date]:
    if provider == "anthropic":
        from anthropic.resources.messages.messages import DEPRECATED_MODELS

        return {name: parse(day).date() for name, day in DEPRECATED_MODELS.items()}
    if provider != "openai":
        return {}
    from openai.types.shared import chat_model

    # It is the note on a type, which only the source holds.
    entry = r'(?m)^- ("[^:]*):\s+Announced\s+shutdown\s+date:\s+(\d{4}-\d\d-\d\d)'
    return {
        name: date.fromisoformat(day)
        for names, day in re.findall(entry, inspect.getsource(chat_model))
        for name in re.findall('"(.+?)"', names)
    }


def retirement(provider: str, model: str) -> Retirement | None:
    for entry in PROVIDERS.get(provider, {}).get("retired", ()):
        if re.match(entry["id"], model.lower()):
            return Retirement(model, entry["on"], f"{provider}:{entry['successor']}")
    if not (day := _announced(provider).get(model.lower())):
        return None
    is_light = re.search(r"mini|nano|haiku|instant|3\.5-turbo", model.lower())
    preset = PROVIDERS["presets"]["light" if is_light else "strong"]
    return Retirement(model, day, next(spec for spec in preset if spec.startswith(provider)))


def check(provider: str, model: str) -> None:
    """Refuse one that has closed, and warn of one that will."""
    if found := retirement(provider, model):
        if found.on <= date.today():
            raise found.error
        note(f"{model} closes on {found.on}. Move to {found.successor}.", "yellow")
