"""One thing to ask an agent, whichever part of the benchmark it comes from."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from records import Record

# The limits of a turn and of a reply, for surestep and for the peers alike.
MAX_STEPS = 6
MAX_OUTPUT = 512
CONTEXT = 8192


@dataclass(frozen=True)
class World:
    """Tools that nobody has used yet, and a way to read their state as paths to scalars."""

    tools: Sequence[Any]
    leaves: Callable[[], dict[str, Any]] = dict


@dataclass(frozen=True)
class Score:
    miss: str | None
    """Why the case is wrong, or None if it is right."""
    unwanted_write: bool | None = None
    """None where the case cannot tell, as with `false_claim`."""
    false_claim: bool | None = None
    stated_and_asked: tuple[bool, ...] = ()
    """For each order that states all its values, whether it still got a question."""
    unflagged: bool | None = None
    """It is wrong, and neither says that it does not know nor has a value that is flagged."""


@dataclass(frozen=True)
class Case:
    id: str
    kind: str
    category: str
    """Samples are spread over categories."""
    tool_set: str
    """Cases of one tool set run in order, since their prompts start alike."""
    messages: tuple[str, ...]
    start: Callable[[], World]
    score: Callable[[Record], Score]
    wants: Callable[[int, Sequence[Any], Sequence[Any], Sequence[Any]], bool] = lambda *_: True
    """The scripted user. It is given a turn's number, and the calls before it, in it and held."""
    instructions: str | None = None
    history: tuple[dict[str, str], ...] = ()
    max_steps: int = MAX_STEPS
    first_calls_only: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    """For `build_agent`."""


def sample(cases: Sequence[Case], size: int) -> list[Case]:
    """A fixed sample, with categories in proportion. A bigger one contains a smaller one."""
    categories: dict[str, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=_lot):
        categories[case.category].append(case)
    places = {
        case.id: (index + 0.5) / len(members)
        for members in categories.values()
        for index, case in enumerate(members)
    }
    return sorted(cases, key=lambda case: (places[case.id], _lot(case)))[:size]


def _lot(case: Case) -> bytes:
    return hashlib.sha256(case.id.encode()).digest()
