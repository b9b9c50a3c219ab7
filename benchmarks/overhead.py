"""What surestep itself costs, beside the stock LlamaIndex agent. It needs no model.

make bench
"""

import asyncio
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil

QUESTION = "What is 20+(2*4)?"
REPLIES = (
    'Thought: Brackets first.\nAction: multiply\nAction Input: {"a": 2, "b": 4}',
    'Thought: Now the sum.\nAction: add\nAction Input: {"a": 20, "b": 8}',
    "Thought: I can answer.\nAnswer: It is 28.",
)
TURNS = 100


def start_up_seconds(command: list[str]) -> float:
    times = []
    for _ in range(15):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def demo_tools() -> list[Any]:
    from surestep_tools.demo import add, get_weather, multiply

    return [multiply, add, get_weather]


async def turn_seconds(ask: Callable[[], Awaitable[object]]) -> float:
    times = []
    for _ in range(TURNS):
        started = time.perf_counter()
        if "28" not in str(await ask()):
            raise SystemExit("a turn went wrong")
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def compare() -> None:
    from llama_index.core.agent.workflow import ReActAgent as Stock
    from llama_index.core.utils import get_tokenizer

    from surestep import ScriptedLLM, build_agent

    llms = [ScriptedLLM(*REPLIES * TURNS) for _ in range(3)]
    stock = Stock(tools=demo_tools(), llm=llms[0])
    chatting, running = (build_agent(demo_tools(), llm, protocol="react") for llm in llms[1:])
    base = await turn_seconds(lambda: stock.run(QUESTION))
    chat = await turn_seconds(lambda: chatting.conversation().achat(QUESTION))
    run = await turn_seconds(lambda: running.run(QUESTION))
    theirs, ours = (len(get_tokenizer()(llm.prompts[0])) for llm in llms[:2])
    print(f"first react prompt: {ours} tokens, {ours / theirs:.2f} of stock ({theirs})")
    for name, seconds in (("chat", chat), ("run", run)):
        ratio = f"{seconds / base:.2f} of stock ({base * 1000:.0f} ms)"
        print(f"framework time, {name}: {seconds * 1000:.0f} ms a turn, {ratio}")


class _Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *args: Any) -> None:
        pass


def memory() -> None:
    """One long traced conversation, with the REPL and both providers' packages loaded."""
    import surestep.cli.repl
    import surestep.models.ollama
    import surestep.models.openai
    from surestep.tracing.setup import flush

    sink = ThreadingHTTPServer(("127.0.0.1", 0), _Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    surestep.trace(f"http://127.0.0.1:{sink.server_port}")
    llm = surestep.ScriptedLLM(*REPLIES * TURNS)
    agent = surestep.build_agent(demo_tools(), llm)
    for _ in range(TURNS):
        agent.chat(QUESTION)
    flush()
    print(f"memory after {TURNS} traced turns: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        memory()
    else:
        command = str(Path(sys.executable).with_name("surestep"))
        print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
        print(f"surestep --help: {start_up_seconds([command, '--help']):.2f} s")
        asyncio.run(compare())
        sys.stdout.flush()
        subprocess.run([sys.executable, __file__, "memory"], check=True)
