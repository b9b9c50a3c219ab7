"""What a search of documents gives."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Chunk:
    file: str
    page: int | None
    text: str
    dated: str = ""
    """Its document's date, if another that was found says much the same."""
    later: str = ""
    """The file of the latest of those, if that is another."""


class Found(str):
    """The text for a model, which also carries the chunks for an agent that cites them."""

    chunks: Sequence[Chunk] = ()
