"""The protocols, and which one suits a model."""

from surestep.errors import UsageError
from surestep.protocols.base import StepProtocol
from surestep.protocols.guided import Guided
from surestep.protocols.native import Native
from surestep.protocols.react import React
from surestep.text.formatting import suggest
from surestep.types import ModelFacts

PROTOCOLS: dict[str, StepProtocol] = {p.name: p for p in (React(), Guided(), Native())}


def check_protocol(choice: str | StepProtocol) -> None:
    names = ["auto", *PROTOCOLS]
    if not isinstance(choice, StepProtocol) and choice not in names:
        raise UsageError(f'there is no protocol "{choice}". {suggest(str(choice), names)}')


def choose_protocol(choice: str | StepProtocol, model: ModelFacts) -> StepProtocol:
    if isinstance(choice, StepProtocol):
        return choice
    check_protocol(choice)
    if choice == "auto" and model.tuned in PROTOCOLS:
        choice = model.tuned
    elif choice == "auto":
        choice = "guided" if model.small else "native" if model.native_calls else "react"
    return PROTOCOLS[choice]
