"""A set of tools that can change while it is in use."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Listing:
    """The tools that were listed at one time. Each of them carries it."""

    owner: object
    """What keeps it up to date, for as long as a tool is in use."""
    tools: list[Any] = field(default_factory=list)
    later: "Listing | None" = None

    @property
    def names(self) -> set[str]:
        return {tool.metadata.name for tool in self.tools}

    def latest(self) -> list[Any]:
        listing = self
        while listing.later:
            listing = listing.later
        return listing.tools
