"""What a run needs of DBOS beyond its documented use. tests/durable holds DBOS to each."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, NoReturn, TypeVar

from dbos import DBOS, DBOSClient

T = TypeVar("T")
_PAST_THE_END = 2**30


async def run_new_step(name: str, work: Callable[[], Coroutine[Any, Any, T]], *, after: int) -> T:
    """Run and save a step whose number is above `after`.

    DBOS numbers steps as they start, and would answer with whatever was saved under that number.
    """
    while (place := DBOS.reserve_step()).step_id <= after:
        pass
    return await place.run_async({"name": name, "preemptible": True}, work)


async def unsaved(function: Callable[..., T], *args: Any) -> T:
    """Call DBOS from a workflow, without the call being saved as a step and replayed."""
    return await asyncio.to_thread(Context().run, function, *args)


def leave_unfinished() -> NoReturn:
    """End a workflow with no outcome, so that another worker recovers it."""
    raise asyncio.CancelledError


def queue_again(client: DBOSClient, run: str, queue: str) -> None:
    """Queue a workflow that has ended. Rewinding to a step that none reaches drops nothing."""
    client.rewind_workflow(run, start_step=_PAST_THE_END, queue_name=queue)
