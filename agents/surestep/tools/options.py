"""What a tool's author can say about how it is run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar, get_args, overload

from surestep.errors import UsageError
from surestep_tools.common.listings import Listing

F = TypeVar("F")
Confirming = Literal["doubtful", "always", "never"]

# A plain dict under this attribute, so that a package of tools need not import surestep.
ATTRIBUTE = "surestep_options"
_PUBLIC = ("repeatable", "read_only", "needs_approval", "timeout", "advanced", "confirm_writes")


@dataclass(frozen=True)
class ToolOptions:
    repeatable: bool = False
    read_only: bool | None = None
    needs_approval: bool = False
    timeout: float | None = None
    advanced: bool = False
    confirm_writes: Confirming | None = None
    # The rest are set by the built-in tool sets.
    searches: Literal["", "documents", "tables"] = ""
    asks_model: bool = False
    listing: Listing | None = None
    check_term: Callable[[str, str], None] | None = None

    def __post_init__(self) -> None:
        if self.confirm_writes not in (None, *get_args(Confirming)):
            known = ", ".join(get_args(Confirming))
            raise UsageError(
                f"confirm_writes is {self.confirm_writes!r:.40}. Choose from: {known}."
            )


def options_of(*holders: object) -> ToolOptions:
    found: dict[str, Any] = {}
    for holder in holders:
        # A wrapper must not shed `needs_approval`.
        if (
            inner := getattr(holder, "func", None)
            if isinstance(holder, partial)
            else getattr(holder, "__wrapped__", None)
        ):
            unset = vars(ToolOptions())
            found |= {k: v for k, v in vars(options_of(inner)).items() if v != unset[k]}
        found |= getattr(holder, ATTRIBUTE, {})
    return ToolOptions(**found)


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    function: F,
    /,
    *,
    repeatable: bool = ...,
    read_only: bool = ...,
    needs_approval: bool = ...,
    timeout: float = ...,
    advanced: bool = ...,
    confirm_writes: Confirming = ...,
) -> F: ...
@overload
def tool(
    *,
    repeatable: bool = ...,
    read_only: bool = ...,
    needs_approval: bool = ...,
    timeout: float = ...,
    advanced: bool = ...,
    confirm_writes: Confirming = ...,
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Set a tool's options. The function itself is unchanged.

    Args:
        repeatable: The same call may be run again straight away, as for polling or dice, and
            it is safe to run a write again.
        read_only: True if it changes nothing, and False if it does, so that it runs only when
            asked for. If this is left out, the model judges.
        needs_approval: It runs only if the agent's `approve` says yes.
        advanced: A small model is not shown it, since other tools serve that one better.
        timeout: Seconds to wait for it, instead of the agent's `tool_timeout`.
        confirm_writes: When the user is asked first, instead of the agent's `confirm_writes`.
    """
    if unknown := set(options) - set(_PUBLIC):
        known = ", ".join(_PUBLIC)
        raise UsageError(f'@tool has no option "{unknown.pop()}". Choose from: {known}.')
    ToolOptions(**options)

    def mark(target: F) -> F:
        holder = getattr(target, "__func__", target)  # A bound method takes no attributes.
        setattr(holder, ATTRIBUTE, {**getattr(holder, ATTRIBUTE, {}), **options})
        return target

    return mark if function is None else mark(function)
