"""Running a call once in a restored `Context`, whose workflow can start a waiting step twice."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakKeyDictionary

from llama_index.core.tools import ToolOutput

TURN = "surestep_turn"
"""Where a store holds the turn in progress."""


class _Once:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.output: ToolOutput | None = None


_calls: WeakKeyDictionary[Any, dict[object, _Once]] = WeakKeyDictionary()
_reported: WeakKeyDictionary[Any, set[object]] = WeakKeyDictionary()


async def once(ctx: Any, call: str, run: Callable[[], Awaitable[ToolOutput]]) -> ToolOutput:
    """For a call that no live turn has claimed. Its second start can come after the turn's end."""
    calls = _calls.setdefault(ctx.store, defaultdict(_Once))
    if call not in calls and not await ctx.store.get(TURN, default=None):
        return await run()
    async with (own := calls[call]).lock:
        own.output = own.output or await run()
        return own.output


async def is_new_result(ctx: Any, call_id: str) -> bool:
    """A second result of one call would be counted in place of another call's."""
    if ctx.store not in _calls:
        return True
    turn = await ctx.store.get(TURN, default=None)
    if not (turn and any(request.id == call_id for request in turn.to_run)):
        return False
    seen, key = _reported.setdefault(ctx.store, set()), (turn.started, len(turn.steps), call_id)
    is_new = key not in seen
    seen.add(key)
    return is_new
