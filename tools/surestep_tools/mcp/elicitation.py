"""Passing a server's question on to the user whose call it is about."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, Self

from mcp import types

from surestep_tools.common.asking import AskUser, asking
from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short

_NOBODY = 'The server asked "{}", and there was nobody to ask.'


class Asker:
    """It is made in the turn's own loop, and called from the connection's."""

    def __init__(self, ask_user: AskUser | None) -> None:
        self._ask_user, self._context, self._unasked = ask_user, copy_context(), ""
        self._loop = asyncio.get_running_loop() if ask_user else None

    @classmethod
    def of_this_turn(cls) -> Self:
        return cls(turn.ask_user if (turn := asking.get()) else None)

    async def ask(self, params: Any) -> types.ElicitResult:
        message = " ".join(filter(None, [params.message, getattr(params, "url", "")]))
        if not (self._ask_user and self._loop):
            self._unasked = _NOBODY.format(short(message, 200))
            return types.ElicitResult(action="cancel")
        form = getattr(params, "requested_schema", None)
        question = self._ask_user(message, dict(form or {}))
        start = asyncio.run_coroutine_threadsafe
        values = await asyncio.wrap_future(self._context.run(start, question, self._loop))
        if values is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content=values if form else None)

    def noted(self, result: Callable[[], str]) -> str:
        """With the question that could not be put, so that the model can tell the user."""
        try:
            text = result()
        except ToolError as error:
            raise ToolError(f"{self._unasked} {error}".lstrip()) from None
        return f"{text}\n{self._unasked}" if self._unasked else text
