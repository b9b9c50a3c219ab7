"""Turns per second through `surestep serve` beside the same agent in process, and a long run.

make bench-services
"""

import asyncio
import json
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

import psutil

from mock_model import AGENT, SURESTEP, answer, mock_model, question, read_message, running, stamp
from surestep import ReActAgent, build_agent

CLIENTS = 50
TURNS = 500
ROUNDS = 3
LONG_RUN = 10_000

Ask = Callable[[str], Awaitable[str]]
Connect = Callable[[], AbstractAsyncContextManager[Ask]]


@asynccontextmanager
async def in_process(agent: ReActAgent) -> AsyncIterator[Ask]:
    async def ask(text: str) -> str:
        return (await agent.conversation().achat(text)).text

    yield ask


@asynccontextmanager
async def over_http(port: int) -> AsyncIterator[Ask]:
    """A bare keep-alive client, since it shares the machine with the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def ask(text: str) -> str:
        body = json.dumps({"model": "agent", "messages": [{"role": "user", "content": text}]})
        head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        status, reply = await read_message(reader)
        return json.loads(reply)["choices"][0]["message"]["content"] if status == b"200" else ""

    yield ask
    writer.close()


async def load(connect: Connect, tickets: range) -> tuple[float, int]:
    """Turns per second, and how many answers were errors or not exactly the ticket's own."""
    left, started = iter(tickets), time.perf_counter()

    async def client() -> int:
        async with connect() as ask:
            return sum([await ask(question(ticket)) != answer(ticket) for ticket in left])

    wrong = sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))
    return len(tickets) / (time.perf_counter() - started), wrong


async def main() -> None:
    with mock_model(0), running(*SURESTEP, "serve", "--port", "0", *AGENT) as server:
        served = partial(over_http, int(server.stdout.readline().rpartition(":")[2]))
        local = partial(in_process, build_agent([stamp], "mock", protocol="react"))
        rates: dict[Connect, list[float]] = {local: [], served: []}
        for _ in range(ROUNDS + 1):
            for way, found in rates.items():
                rate, wrong = await load(way, range(TURNS))
                if wrong:
                    raise SystemExit(f"{wrong} answers were wrong")
                found.append(rate)
        own, ours = (statistics.median(found[1:]) for found in rates.values())
        print(f"turns per second: {ours:.0f} served, {own:.0f} in process, ratio {ours / own:.2f}")

        memory, wrong = [psutil.Process(server.pid).memory_info().rss / 2**20], 0
        for start in range(0, LONG_RUN, 1000):
            wrong += (await load(served, range(start, start + 1000)))[1]
            memory.append(psutil.Process(server.pid).memory_info().rss / 2**20)
        print(f"{LONG_RUN:,} requests: {wrong} wrong or failed")
        print("MB before, and after each 1,000:", *(f"{size:.0f}" for size in memory))


if __name__ == "__main__":
    asyncio.run(main())
