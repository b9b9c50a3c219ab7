"""What goes to a model and what comes back, in no provider's own terms."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from surestep.core.reply import Record, Request, Usage


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Request, ...] = ()
    """The native calls that an assistant message makes, or the one that a tool message answers."""
    original: Any = Field(default=None, exclude=True, repr=False)
    """The provider's own form of the message, which can hold signatures that it wants back."""


class Prompt(Record):
    """One request. If the last message is the assistant's, the model is to continue it."""

    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    """The name, description and parameters of each tool offered for native calls."""
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    json_schema: dict[str, Any] | None = None
    """Constrains the reply where the provider can. The reply still has to be checked."""
    odds_after: str | None = None
    """Ask for the probabilities of the token after this text, or with "" of the first token."""


class Completion(Record):
    text: str = ""
    thinking: str = ""
    calls: tuple[tuple[str, str, Any], ...] = ()
    """Native calls as id, tool name and unchecked arguments."""
    truncated: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    odds: dict[str, float] = Field(default_factory=dict)
    original: Any = Field(default=None, exclude=True, repr=False)


def usage_of(completions: Sequence[Completion], seconds: float) -> Usage:
    return Usage(
        prompt_tokens=sum(c.prompt_tokens for c in completions),
        completion_tokens=sum(c.completion_tokens for c in completions),
        model_calls=len(completions),
        seconds=seconds,
    )


class ModelFacts(Record):
    """What a model can do, as far as choosing and running a protocol needs to know."""

    name: str
    provider: str
    context_window: int
    max_output: int
    native_calls: bool = False
    continues: bool = False
    """Whether it continues a last assistant message rather than starting a new one."""
    token_probs: bool = False
    """Whether its server gives the probabilities of tokens."""
    schemas: bool = False
    """Whether its server can hold the rest of a started reply to a JSON schema."""
    self_hosted: bool = False
    """Whether it runs on a server for open models, where a short extra call costs no money."""
    one_cache: bool = False
    """Whether its server forgets a prompt as soon as it reads another."""
    scripted: bool = False
    """Whether its replies are fixed beforehand, so that none can be spared for a check."""
    small: bool = False
    queue: str = ""
    """Names the server, if requests to it may have to wait their turn."""
    tuned: str = ""
    """The protocol that was measured to suit it best, if any was."""
