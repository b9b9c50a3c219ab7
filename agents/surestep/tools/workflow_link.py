"""How a tool that LlamaIndex's workflow has started finds its turn, and runs only once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.tools import ToolOutput

TURN = "surestep_turn"
"""Where a store holds the state of the turn in progress."""


@dataclass
class _Once:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    output: ToolOutput | None = None


@dataclass
class Link:
    """What one run has that cannot be saved."""

    turn: Any = None
    run: Callable[[str, dict[str, Any], Any], Awaitable[ToolOutput | None]] | None = None
    """Runs a call of the pending step, or gives None if that has no such call."""
    _unclaimed: dict[str, _Once] = field(default_factory=lambda: defaultdict(_Once))
    _reported: set[object] = field(default_factory=set)

    async def once(
        self, ctx: Any, call: str, run: Callable[[], Awaitable[ToolOutput]]
    ) -> ToolOutput:
        """A restored `Context` has no live turn, and can start a waiting call twice."""
        if call not in self._unclaimed and not await ctx.store.get(TURN, default=None):
            return await run()
        async with (own := self._unclaimed[call]).lock:
            own.output = own.output or await run()
            return own.output

    async def is_new_result(self, ctx: Any, call_id: str) -> bool:
        """A second result of one call would be counted in place of another call's."""
        if not self._unclaimed:
            return True
        state = await ctx.store.get(TURN, default=None)
        if not (state and any(request.id == call_id for request in state.to_run)):
            return False
        is_new = (key := (state.started, len(state.steps), call_id)) not in self._reported
        self._reported.add(key)
        return is_new


def link_of(ctx: Any) -> Link:
    """It is on the store and not in it, since what is in it is copied and saved."""
    link: Link = vars(ctx.store).setdefault("surestep_link", Link())
    return link
