"""What the agent that calls a tool tells it of the turn. Another framework tells nothing."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from typing import Any

Exchanges = Sequence[tuple[str, str]]
AskUser = Callable[[str, dict[str, Any]], Coroutine[Any, Any, dict[str, Any] | None]]
"""From a message and a JSON Schema to the user's values, or to None for a no."""


@dataclass(frozen=True)
class Asking:
    message: str
    """The user's own words. It is empty once the tool has had them in this turn."""
    is_small: bool
    """The model's own words are likely to say less than the user's."""
    is_part: bool
    """Another call has given a part of the answer already."""
    language: str
    words: Mapping[str, str]
    """The words of a table's working in that language, by their English."""
    today: date
    numbers: Callable[[], Sequence[float]]
    """Those that the user and the turn's results have given."""
    queries: Exchanges
    """The latest questions that were answered from tables, each with its SQL."""
    terms: Mapping[str, str]
    """Those that the agent has been taught."""
    write: Callable[[str, Exchanges, str, str], Awaitable[str]]
    """The model's reply to a task, its examples and a request. The last is how it should begin."""
    ask_user: AskUser | None
    """None if there is nobody to ask."""


asking: ContextVar[Asking | None] = ContextVar("surestep_asking", default=None)


def today() -> date:
    return turn.today if (turn := asking.get()) else date.today()


def word(english: str) -> str:
    return turn.words.get(english, english) if (turn := asking.get()) else english
