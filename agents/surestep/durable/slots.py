"""A limit on the calls in flight to each model, shared by every worker of a database."""

import asyncio
import random
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import sqlalchemy as sa

from surestep.durable.database import SLOTS
from surestep.errors import UsageError
from surestep.system import process
from surestep.text.formatting import suggest

_POLL_SECONDS = 0.1


def limits_for(given: int | Mapping[str, int] | None, models: set[str]) -> dict[str, int]:
    """By each model's own name. A number, or the key "*", stands for every model."""
    wanted = given if isinstance(given, Mapping) else {} if given is None else {"*": given}
    limits = dict.fromkeys(models, wanted["*"]) if "*" in wanted else {}
    for name, limit in wanted.items():
        process.check_positive(model_limit=limit)
        spellings = {name.lower(), name.lower().partition(":")[2], f"{name.lower()}:latest"}
        found = [model for model in models if model.lower() in spellings]
        if not found and name != "*":
            raise UsageError(f'no agent here uses the model "{name}". {suggest(name, models)}')
        limits |= dict.fromkeys(found, limit)
    return limits


class Slots:
    def __init__(self, engine: sa.Engine, worker: str, limits: Mapping[str, int]) -> None:
        self._engine, self._worker, self._limits = engine, worker, limits
        # Only the first in this worker's line asks the database.
        self._lines = {model: asyncio.Lock() for model in limits}
        self._releases: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def hold(self, model: str) -> AsyncIterator[None]:
        if model not in self._limits:
            yield
            return
        taking: asyncio.Future[int | None] | None = None
        try:
            async with self._lines[model]:
                while True:
                    taking = asyncio.ensure_future(asyncio.to_thread(self._take, model))
                    if await asyncio.shield(taking) is not None:
                        break
                    await asyncio.sleep(_POLL_SECONDS * random.uniform(0.5, 1.5))  # noqa: S311
            yield
        finally:
            if taking:  # In a task of its own, so that no cancellation can leak the slot.
                self._releases.add(task := asyncio.ensure_future(self._release(model, taking)))
                task.add_done_callback(self._releases.discard)

    def _take(self, model: str) -> int | None:
        # Another worker may take the slot first, or the database may be restarting.
        with suppress(sa.exc.SQLAlchemyError), self._engine.begin() as connection:
            used = set(connection.scalars(sa.select(SLOTS.c.slot).where(SLOTS.c.model == model)))
            if len(used) >= self._limits[model]:
                return None
            slot = min(set(range(len(used) + 1)) - used)
            connection.execute(SLOTS.insert().values(model=model, slot=slot, worker=self._worker))
            return slot
        return None

    async def _release(self, model: str, taking: "asyncio.Future[int | None]") -> None:
        slot = await taking
        while slot is not None and not await asyncio.to_thread(self._give_back, model, slot):  # noqa: ASYNC110
            await asyncio.sleep(1)

    def _give_back(self, model: str, slot: int) -> bool:
        with suppress(sa.exc.SQLAlchemyError):
            with self._engine.begin() as connection:
                mine = SLOTS.delete().filter_by(model=model, slot=slot, worker=self._worker)
                connection.execute(mine)
            return True
        return False
