"""Which checks a turn runs."""

from collections.abc import Mapping

from surestep.errors import UsageError
from surestep.text.formatting import suggest
from surestep.types import ModelFacts

CHECKS = ("asked", "values", "claims", "sources", "persist", "wording")
Choice = bool | Mapping[str, bool] | None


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


def chosen(choice: Choice, model: ModelFacts) -> tuple[frozenset[str], frozenset[str]]:
    """The checks that run, and those of them that may call the model as often as they need.

    A hosted model is strong and each call costs money, so it is asked only about a suspect write.
    A scripted model has no reply to spare.
    """
    said = by_name(choice)
    thorough = frozenset(name for name in CHECKS if said.get(name, model.self_hosted))
    sparing = ("sources",) if model.scripted else ("sources", "asked", "values", "claims")
    return thorough | {name for name in sparing if name not in said}, thorough
