"""Which checks a turn runs, and how far it relies on its model."""

from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import ConfigDict

from surestep.errors import UsageError
from surestep.text.formatting import suggest
from surestep.types import ModelFacts, Record

CHECKS = ("asked", "values", "claims", "sources", "persist", "wording")
Choice = bool | Mapping[str, bool] | None
Help = Literal["look_up", "search", "finish"]


class Profile(Record):
    """How a model is treated. The defaults are for a strong one."""

    model_config = ConfigDict(extra="forbid")

    calibrated: bool = False
    """It judges after worked examples, and probes find how far to trust each judgement."""
    wary: bool = False
    """All six checks run in full, and a text or a figure that the user did not give is a doubt."""
    help: frozenset[Help] = frozenset()
    """The advice that steers it."""


ProfileChoice = Literal["auto", "small", "strong"] | Profile
SMALL = Profile(calibrated=True, wary=True, help=frozenset(get_args(Help)))


def profile_for(choice: ProfileChoice, model: ModelFacts) -> Profile:
    if isinstance(choice, Profile):
        return choice
    return SMALL if choice == "small" or (choice == "auto" and model.small) else Profile()


def validate_checks(choice: Choice) -> None:
    if isinstance(choice, bool | None):
        return
    if not (isinstance(choice, Mapping) and all(isinstance(on, bool) for on in choice.values())):
        example = '{"asked": False}'
        raise UsageError(f"checks cannot be {choice!r:.60}. Give True, False or such as {example}.")
    for name in choice:
        if name not in CHECKS:
            raise UsageError(f'there is no check "{name}". {suggest(str(name), CHECKS)}')


def by_name(choice: Choice) -> dict[str, bool]:
    """The checks that were turned on or off. The others are left to the model's defaults."""
    return dict.fromkeys(CHECKS, choice) if isinstance(choice, bool) else dict(choice or {})


def merged(earlier: Choice, later: Choice) -> Choice:
    """Where both name a check, the later choice wins."""
    return earlier if later is None else by_name(earlier) | by_name(later)


def chosen(choice: Choice, model: ModelFacts, profile: Profile) -> dict[str, bool]:
    """The checks that run, and whether each may also ask the model about a turn with no write."""
    said = by_name(choice)
    sparing = ("sources",) if model.scripted else ("sources", "asked", "values", "claims")
    full = {name: True for name in CHECKS if said.get(name, profile.wary)}
    return {name: False for name in sparing if name not in said} | full
