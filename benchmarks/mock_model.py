"""A mock Ollama, and the agent that the benchmarks of services run on it.

Asked about ticket N, it has the agent call `stamp`, and then answers with the result.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SURESTEP = [sys.executable, "-m", "surestep"]
AGENT = ["--model", "mock", "--protocol", "react", "--tools", f"{__file__}:stamp"]


def log(step: str) -> None:
    if path := os.environ.get("BENCH_LOG"):
        with Path(path).open("a") as file:
            file.write(f"{step} {time.time()}\n")


async def stamp(ticket: int) -> str:
    """Stamp a ticket."""
    log(f"{ticket} tool")
    await asyncio.sleep(float(os.environ.get("BENCH_TOOL_SECONDS", "0")))
    return f"stamp-{ticket}"


def question(ticket: int) -> str:
    return f"Stamp ticket {ticket}."


async def _reply(path: bytes, body: bytes, seconds: float) -> dict[str, object]:
    if path != b"/api/chat":
        return {"version": "0.24.0", "models": [], "model_info": {}}
    # Every ticket in the prompt is repeated, so that one from another request would show.
    tickets = re.findall(r"Stamp ticket (\d+)", body.decode())
    stamps = re.findall(r"stamp-\d+", body.decode())
    log(f"{tickets[-1]} {'answer' if stamps else 'decide'}")
    await asyncio.sleep(seconds)
    call = f'Action: stamp\nAction Input: {{"ticket": {tickets[-1]}}}'
    text = f"Answer: {' '.join(tickets + stamps)}" if stamps else call
    message = {"role": "assistant", "content": text}
    return {"model": "mock", "message": message, "done": True, "done_reason": "stop"}


def answer(ticket: int) -> str:
    return f"{ticket} stamp-{ticket}"


async def read_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    """The second word of an HTTP message's first line, and its body."""
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    return head.split()[1], await reader.readexactly(int(length[1]) if length else 0)


async def _serve(seconds: float) -> None:
    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                body = json.dumps(await _reply(*await read_message(reader), seconds)) + "\n"
                writer.write(
                    f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(attend, "127.0.0.1", 0, backlog=512)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


@contextmanager
def running(*command: str) -> Iterator[subprocess.Popen[str]]:
    """Its first line of output can be read. The rest is dropped."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def mock_model(seconds: float) -> Iterator[None]:
    with (
        running(sys.executable, __file__, str(seconds)) as mock,
        tempfile.TemporaryDirectory() as home,
    ):
        os.environ.update(OLLAMA_HOST=mock.stdout.readline().strip(), SURESTEP_HOME=home)
        yield


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1])))
