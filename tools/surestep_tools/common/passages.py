"""What a search of documents gives."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Chunk:
    file: str
    page: int | None
    text: str


class Found(str):
    """The text for a model, which also carries the chunks for an agent that cites them."""

    chunks: Sequence[Chunk] = ()
