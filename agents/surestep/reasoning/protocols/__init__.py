"""The protocols, and which one suits a model."""

from surestep.core.errors import UsageError
from surestep.core.prompt import ModelFacts
from surestep.core.text import suggest
from surestep.reasoning.protocols.base import Protocol
from surestep.reasoning.protocols.guided import Guided
from surestep.reasoning.protocols.native import Native
from surestep.reasoning.protocols.react import React

PROTOCOLS: dict[str, Protocol] = {p.name: p for p in (React(), Guided(), Native())}


def check_protocol(choice: str | Protocol) -> None:
    names = ["auto", *PROTOCOLS]
    if not isinstance(choice, Protocol) and choice not in names:
        raise UsageError(f'there is no protocol "{choice}". {suggest(str(choice), names)}')


def choose_protocol(choice: str | Protocol, model: ModelFacts) -> Protocol:
    if isinstance(choice, Protocol):
        return choice
    check_protocol(choice)
    if choice == "auto" and model.tuned in PROTOCOLS:
        choice = model.tuned
    elif choice == "auto":
        choice = "guided" if model.small else "native" if model.native_calls else "react"
    return PROTOCOLS[choice]
