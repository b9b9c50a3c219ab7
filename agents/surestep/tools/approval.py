"""Asking whether a call may run."""

import asyncio
import inspect
from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import Any

from surestep.errors import describe
from surestep.prompts import say
from surestep.system.loops import in_thread
from surestep.types import Request


class Approval(Enum):
    """A yes from an agent's `approve`: for this call, or for this tool from now on."""

    ONCE = "once"
    ALWAYS = "always"
    """This tool needs no more approval in this conversation."""


Approver = Callable[[Request], Any]


async def reply_of(approver: Approver | None, request: Request) -> Any:
    reply = approver and await in_thread(partial(approver, request))
    return await reply if inspect.isawaitable(reply) else reply


async def ask(approver: Approver | None, request: Request, seconds: float | None) -> Approval | str:
    """An approval, or what the model is told. Anything but a clear yes is a no."""
    if approver is None:
        return say("nobody_to_ask")
    try:
        async with asyncio.timeout(seconds):
            reply = await reply_of(approver, request)
    except Exception as error:
        return say("denied_because", reason=f"asking failed with {describe(error)}")
    if reply is True or isinstance(reply, Approval):
        return Approval.ONCE if reply is True else reply
    return (
        say("denied_because", reason=reply) if reply and isinstance(reply, str) else say("denied")
    )
