"""The CPU time of a long reply, and what the proxy adds to a step. It needs no model.

make bench
"""

import asyncio
import json
import statistics
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any

import httpx
from llama_index.core.llms import ChatMessage, ChatResponse

from surestep import ReActAgent, ScriptedLLM, build_agent
from surestep.prompts import load
from surestep.proxy.app import create_proxy
from surestep.tools.options import ToolOptions
from surestep.types import Completion, Prompt
from surestep_tools.demo import add

_STEPS = 200
_LOOPS = ("Thought: I need to add.\n", "Answer: It is 3.\n", "Action: add(a=1, b=2)\n", "1. So.\n")


def saying(pieces: list[str]) -> ReActAgent:
    """An agent whose model gives its reply piece by piece, with a pause in which each is shown."""
    replies = iter([pieces])

    async def responses(*_: Any) -> AsyncGenerator[ChatResponse, None]:
        for piece in next(replies, ["Answer: Done."]):
            await asyncio.sleep(0.001)
            yield ChatResponse(message=ChatMessage(), delta=piece)

    agent = build_agent([add], ScriptedLLM())
    agent.model._responses = responses  # type: ignore[method-assign]
    return agent


def cpu_seconds(pieces: list[str], start: str = "Answer:") -> float:
    times = []
    for _ in range(3):
        agent, started = saying([start, *pieces]), time.process_time()
        list(agent.stream("Go on."))
        times.append(time.process_time() - started)
    return statistics.median(times)


def long_replies() -> None:
    for name, word in (("streamed", lambda n: f" w{n}"), ("looping", lambda n: f" w{n % 7}")):
        short, long = (cpu_seconds(list(map(word, range(size)))) for size in (400, 4000))
        print(f"CPU for 4,000 tokens, {name}: {long:.2f} s, {long / short:.1f} times that for 400")
    for line in _LOOPS:
        short, long = (cpu_seconds([line * size], start="") for size in (400, 4000))
        print(f"CPU for 4,000 of {line!r} in one piece: {long:.2f} s, {long / short:.1f} times")


async def proxy_step() -> None:
    """The fifth step of a turn with 12 tools, under `guided` and with every check."""
    agent = build_agent([], ScriptedLLM(), protocol="guided", checks=True)
    noes = {words["prefill"]: words["no"] for words in load("judgements").values() if "no" in words}
    facts = await agent.model.facts()
    agent.model._facts = facts.model_copy(update={"continues": True, "context_window": 8192})

    async def at_once(prompt: Prompt, _: Callable[[str], None]) -> Completion:
        step = ' I look it up.\nAction: find_3(name="Oslo")'
        return Completion(text=noes.get(prompt.messages[-1].content, step))

    agent.model.complete = at_once  # type: ignore[method-assign]
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    about = {"description": "Find a record by its name.", "parameters": schema}
    tools = [{"type": "function", "function": {"name": f"find_{n}", **about}} for n in range(12)]
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Find the record for Oslo"}]
    for n in range(4):
        call = {"id": str(n), "function": {"name": f"find_{n + 4}", "arguments": '{"name": "a"}'}}
        result = json.dumps([{"id": f"R{n}{row}", "name": "Bergen"} for row in range(10)])
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": str(n), "content": result}]
    declared = {f"find_{n}": ToolOptions(read_only=n < 9) for n in range(12)}
    transport, times = httpx.ASGITransport(create_proxy(agent, declared=declared)), []
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        for _ in range(_STEPS):
            started = time.perf_counter()
            body = {"messages": messages, "tools": tools}
            response = await client.post("/v1/chat/completions", json=body)
            times.append(time.perf_counter() - started)
            if response.json()["choices"][0]["finish_reason"] != "tool_calls":
                raise SystemExit("a step went wrong")
    print(f"the proxy's own time for a step: {statistics.median(times) * 1000:.1f} ms")


if __name__ == "__main__":
    long_replies()
    asyncio.run(proxy_step())
