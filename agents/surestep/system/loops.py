"""Long-lived event loops, so that async work can be used from any thread or loop."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[tuple[int, str], asyncio.AbstractEventLoop] = {}
_lock = threading.Lock()
# An async tool that calls `chat` blocks the loop it is on, so each level of nesting has its own.
_depth: ContextVar[int] = ContextVar("surestep_blocking_depth", default=0)


def background_loop(name: str) -> asyncio.AbstractEventLoop:
    """The loop of that name, running on a daemon thread."""
    key = (os.getpid(), name)  # A forked child inherits the table but not the threads.
    with _lock:
        if key not in _loops:
            _loops[key] = asyncio.new_event_loop()
            threading.Thread(
                target=_loops[key].run_forever, name=f"surestep-{name}", daemon=True
            ).start()
        return _loops[key]


class ForEachLoop:
    """Stands in for an async client, whose connections belong to the loop that opened them."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self._clients = make, dict[asyncio.AbstractEventLoop, Any]()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            kept = {old: client for old, client in self._clients.items() if not old.is_closed()}
            self._clients = kept | {loop: self._make()}
        return getattr(self._clients[loop], name)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`, even inside a running loop. Ctrl-C cancels it."""
    depth = _depth.get()
    unwound = threading.Event()

    async def run() -> T:
        _depth.set(depth + 1)
        try:
            return await work
        finally:
            unwound.set()

    future = asyncio.run_coroutine_threadsafe(run(), background_loop(f"turns-{depth}"))
    try:
        # Short waits, because a signal that another thread receives does not end a long one.
        while not wait([future], timeout=0.1).done:
            pass
    except BaseException:
        future.cancel()
        unwound.wait(2)
        raise
    return future.result()


def iterate_blocking(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Step through an async generator, which runs only while its next item is awaited."""
    try:
        while True:
            try:
                yield run_blocking(items.__anext__())
            except StopAsyncIteration:
                return
    finally:
        with suppress(RuntimeError):  # It is still unwinding, or the interpreter is exiting.
            run_blocking(items.aclose())


async def run_on(loop_name: str, work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on a background loop. Cancelling the caller cancels it."""
    future = asyncio.run_coroutine_threadsafe(work, background_loop(loop_name))
    return await asyncio.wrap_future(future)


async def in_thread(function: Callable[[], T]) -> T:
    """Await a blocking function on a thread of its own.

    A pool would deadlock once all its workers wait on nested agents, and a hung worker would
    keep the program from exiting.
    """
    future: Future[T] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function())
        except (StopIteration, SystemExit, KeyboardInterrupt) as error:
            # None of them can pass through an asyncio future.
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


async def drain(queue: "asyncio.Queue[T]", task: "asyncio.Future[Any]") -> AsyncGenerator[T, None]:
    """Yield what `task` puts in `queue` until it ends. Closing the generator cancels the task."""
    end: Any = object()
    task.add_done_callback(lambda _: queue.put_nowait(end))
    try:
        while (item := await queue.get()) is not end:
            yield item
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
