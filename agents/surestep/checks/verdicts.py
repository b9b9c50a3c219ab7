"""What a check can say of a call or an answer. None of them can carry an edited call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pass:
    """The check has no objection."""

    from_nowhere: bool = False
    """The answer stands, though it is not general knowledge and no tool was asked."""


@dataclass(frozen=True)
class Hold:
    """The write waits for the user's yes."""

    why: str
    """Names a sentence of replies.toml."""
    parameter: str = ""


@dataclass(frozen=True)
class Say:
    """The turn ends with these words, such as a question for a value that nobody gave."""

    text: str
    reason: str
    stuck: bool = True


@dataclass(frozen=True)
class Revise:
    """The step goes back to the model, with advice."""

    fault: str
    """Names a table of checks.toml, which `words` fill in."""
    words: Mapping[str, object] = field(default_factory=dict)
    choices: Sequence[str] | None = None
    """The tools of which a small model should call one next. With none it should answer."""
    start: str = ""
    otherwise: Pass | Hold | Say = field(default_factory=Pass)
    """What happens once the model has had its chance."""


Verdict = Pass | Revise | Hold | Say
PASS = Pass()
