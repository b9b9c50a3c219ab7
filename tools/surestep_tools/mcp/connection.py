"""One lasting connection to an MCP server, which is made again if the server dies."""

import asyncio
import atexit
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import short, without
from surestep_tools.mcp.elicitation import Asker

T = TypeVar("T")

_START_SECONDS = 60
_MOST_PAGES = 1000
# How the SDK words a request that its transport could not see through.
_BROKEN = re.compile("HTTP request failed|SSE stream (ended|failed)|Session terminated$")
_open: set["Connection"] = set()


@dataclass(frozen=True)
class Server:
    name: str
    program: StdioServerParameters | None = field(default=None, repr=False)
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    sse: bool | None = False
    """None if it was not said, and so the older transport is tried when the newer is refused."""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)


@dataclass(eq=False)
class _Call:
    asker: Asker | None
    limit: asyncio.Timeout
    """It stands still while a person thinks."""
    seconds: float


_current: ContextVar[_Call | None] = ContextVar("surestep_mcp_call", default=None)


async def all_tools(client: Client) -> list[Any]:
    tools: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(tools.values())


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A session belongs to the task that opened it, so all of them live on one loop."""
    for noisy in ("mcp", "client"):  # Each failure is raised, and would be logged with a traceback.
        logging.getLogger(noisy).addHandler(logging.NullHandler())
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mcp", daemon=True).start()
    return loop


@atexit.register
def _close_all() -> None:
    for closing in [connection.close() for connection in list(_open)]:
        with suppress(Exception, KeyboardInterrupt):
            closing.result(10)


class Connection:
    def __init__(self, server: Server) -> None:
        self.server, self._sse = server, server.sse
        self._refusal = 0
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._reader: Any = None
        self._stop, self._lock = asyncio.Event(), asyncio.Lock()
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115

        self._calls: list[_Call] = []
        self._changes = asyncio.Event()
        self.on_change: Callable[[list[Any]], None] = lambda _: None

    def submit(
        self, work: Callable[[Client], Awaitable[T]], seconds: float, asker: Asker | None = None
    ) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(self._use(work, seconds, asker), _loop())

    async def _elicited(self, context: object, params: Any) -> types.ElicitResult:
        """An earlier protocol does not say which call asks, so with several it gets no reply."""
        call = _current.get() or (self._calls[0] if len(self._calls) == 1 else None)
        if call is None or call.asker is None:
            return types.ElicitResult(action="cancel")
        call.limit.reschedule(None)
        try:
            return await call.asker.ask(params)
        finally:
            with suppress(RuntimeError):  # The call has ended meanwhile.
                call.limit.reschedule(asyncio.get_running_loop().time() + call.seconds)

    async def _heard(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changes.set()

    async def _listen(self, client: Client) -> None:
        """The latest protocol tells only a client that has asked to be told."""
        offered = client.server_capabilities.tools
        if offered and offered.list_changed and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    self._listening.set()
                    async for _ in changes:
                        self._changes.set()
        self._listening.set()

    async def _follow(self, client: Client) -> None:
        while await self._changes.wait():
            self._changes.clear()
            with suppress(Exception):  # The list stays as it was.
                self.on_change(await all_tools(client))

    def close(self) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(self._disconnect(), _loop())

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self.server
        async with AsyncExitStack() as stack:
            if server.program:
                streams = await stack.enter_async_context(stdio_client(server.program, self._log))
                self._reader = streams[0]
            elif self._sse:
                streams = await stack.enter_async_context(sse_client(server.url, server.headers))
            else:
                timeout = httpx2.Timeout(30, read=None)
                hooks = {"response": [self._note_status]}
                http = httpx2.AsyncClient(
                    headers=server.headers, timeout=timeout, event_hooks=hooks
                )
                await stack.enter_async_context(http)
                opening = streamable_http_client(server.url, http_client=http)
                streams = await stack.enter_async_context(opening)
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's error leaves out the status, which tells a wrong key from a wrong URL."""
        if response.is_error and response.request.method == "POST":
            self._refusal = response.status_code
            print(f"HTTP {response.status_code}", file=self._log, flush=True)

    async def _hold(self, ready: "asyncio.Future[Client]") -> None:
        try:
            hooks: Any = {"elicitation_callback": self._elicited, "message_handler": self._heard}
            _current.set(None)
            async with Client(self._transport(), cache=None, **hooks) as client:
                self._listening = asyncio.Event()
                tasks = [asyncio.create_task(job(client)) for job in (self._listen, self._follow)]
                try:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._listening.wait(), 2)
                    ready.set_result(client)
                    await self._stop.wait()
                finally:
                    for task in tasks:
                        task.cancel()
        except Exception as error:
            if not ready.done() and self._sse is None and self._refusal in (400, 404, 405):
                self._sse = True
                await self._hold(ready)
            elif not ready.done():
                self._sse = self.server.sse
                ready.set_exception(error)

    def _is_alive(self) -> bool:
        ended = self._reader is not None and not self._reader.statistics().open_send_streams
        return bool(self._client and self._holder and not self._holder.done() and not ended)

    async def _disconnect(self) -> None:
        holder, connected, self._holder, self._client = self._holder, self._client, None, None
        if holder:
            self._stop.set()
            if not connected:
                holder.cancel()
            await asyncio.wait([holder], timeout=8)
        _open.discard(self)

    async def _connected(self) -> Client:
        async with self._lock:
            if self._client and self._is_alive():
                return self._client
            if self._client:
                print(f'MCP server "{self.server.name}" stopped. Restarting it.', file=sys.stderr)
            await self._disconnect()
            ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
            self._stop, self._reader = asyncio.Event(), None
            self._holder = asyncio.create_task(self._hold(ready))
            _open.add(self)
            try:
                self._client = await asyncio.wait_for(ready, _START_SECONDS)
            except Exception as error:
                await self._disconnect()
                fix = "Check its command" if self.server.program else "Check its URL and headers"
                raise self._failure(
                    "did not start" if self.server.program else "cannot be reached", error, fix
                ) from None
            return self._client

    async def _limited(self, work: Awaitable[T], seconds: float, asker: Asker | None) -> T:
        async with asyncio.timeout(seconds) as limit:
            _current.set(call := _Call(asker, limit, seconds))
            self._calls.append(call)
            try:
                return await work
            finally:
                self._calls.remove(call)

    async def _use(
        self, work: Callable[[Client], Awaitable[T]], seconds: float, asker: Asker | None
    ) -> T:
        client, self._refusal = await self._connected(), 0
        try:
            return await self._limited(work(client), seconds, asker)
        except TimeoutError:
            raise ToolError(
                f'MCP server "{self.server.name}" gave no result in {seconds:g} s.'
            ) from None
        except Exception as error:
            # A server's own errors may have any code and text. One that has forgotten the
            # session says so with a status.
            gone = self._refusal in (400, 404) or isinstance(error, ConnectionClosedError)
            gone |= isinstance(error, MCPError) and bool(_BROKEN.match(error.message))
            if (
                isinstance(error, MCPError | RuntimeError | ValueError)
                and not gone
                and self._is_alive()
            ):
                raise ToolError(without(self.server.secrets, short(error, 300))) from None
            async with self._lock:
                if self._client is client:
                    await self._disconnect()
            # The call is not made again, since it may have taken effect.
            raise self._failure(
                "stopped during the call", error, "The next call restarts it"
            ) from None

    def _failure(self, what: str, error: BaseException, fix: str) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        size = os.fstat(self._log.fileno()).st_size
        self._log.seek(max(size - 2000, 0))
        said = [line for line in self._log.read().splitlines() if line.strip()][-1:]
        self._log.truncate(0)
        cause = without(self.server.secrets, "; ".join([str(error) or type(error).__name__, *said]))
        return ToolError(f'MCP server "{self.server.name}" {what} ({short(cause, 300)}). {fix}.')
