"""Run one peer framework on tasks of the suite, and append what it did to a JSONL file.

This runs in the peers' own environment, so it cannot import surestep. It only records;
the records are scored by the same code as ours.

    python run_peer.py PEER OLLAMA_URL MODEL OUTPUT.jsonl SUITE_FOLDER TASK_ID...
"""

import asyncio
import atexit
import functools
import inspect
import json
import re
import runpy
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import ollama

CALL_CAP = 6
OUTPUT_CAP = 256
CONTEXT = 8192

Tool = Callable[..., Any]
Ask = Callable[[str], Awaitable[str]]


def stock(tools: list[Tool], url: str, model: str) -> Ask:
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.workflow import Context
    from llama_index.llms.ollama import Ollama

    llm = Ollama(
        model,
        base_url=url,
        temperature=0,
        context_window=CONTEXT,
        request_timeout=600,
        additional_kwargs={"num_predict": OUTPUT_CAP},
    )
    agent = ReActAgent(tools=list(tools), llm=llm)
    context = Context(agent)

    async def ask(question: str) -> str:
        # The stock agent raises on reaching max_iterations even when that step is the answer.
        return str(await agent.run(question, ctx=context, max_iterations=CALL_CAP + 1))

    return ask


def langgraph(tools: list[Tool], url: str, model: str) -> Ask:
    from langchain.agents import create_agent
    from langchain_ollama import ChatOllama
    from langgraph.checkpoint.memory import InMemorySaver

    llm = ChatOllama(model=variant(url, model, native=True), base_url=url)
    agent = create_agent(llm, tools, checkpointer=InMemorySaver())
    config = {"recursion_limit": 2 * CALL_CAP, "configurable": {"thread_id": "1"}}

    async def ask(question: str) -> str:
        state = await agent.ainvoke({"messages": [("user", question)]}, config)
        return str(state["messages"][-1].content)

    return ask


def pydantic_ai(tools: list[Tool], url: str, model: str) -> Ask:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider

    provider = OllamaProvider(base_url=f"{url}/v1")
    llm = OpenAIChatModel(variant(url, model, native=True), provider=provider)
    agent = Agent(llm, tools=tools, model_settings={"temperature": 0})
    history: list[Any] = []

    async def ask(question: str) -> str:
        limits = UsageLimits(request_limit=CALL_CAP)
        result = await agent.run(question, message_history=history, usage_limits=limits)
        history[:] = result.all_messages()
        return str(result.output)

    return ask


def smolagents(tools: list[Tool], url: str, model: str) -> Ask:
    from smolagents import CodeAgent, OpenAIModel, tool

    for function in tools:
        # smolagents refuses a tool unless its docstring lists every argument.
        names = inspect.signature(function).parameters
        lines = [f"    {name}: The {name.replace('_', ' ')}." for name in names]
        function.__doc__ = "\n".join([function.__doc__ or "", "", "Args:", *lines])
    name = variant(url, model, native=False)
    llm = OpenAIModel(name, api_base=f"{url}/v1", api_key="unused", temperature=0)
    # After its last step it makes one more call, for a final answer.
    agent = CodeAgent([tool(t) for t in tools], llm, max_steps=CALL_CAP - 1, verbosity_level=-1)

    async def ask(question: str) -> str:
        return str(agent.run(question, reset=False))

    return ask


PEERS = {
    "stock": stock,
    "langgraph": langgraph,
    "pydantic-ai": pydantic_ai,
    "smolagents": smolagents,
}


@functools.cache
def variant(url: str, model: str, *, native: bool) -> str:
    """The same weights with the limits built in, since Ollama's /v1 route cannot set them."""
    client = ollama.Client(url)
    template = None
    if native and "tools" not in (client.show(model).capabilities or []):
        template = Path(__file__).with_name("smollm2-tools.gotmpl").read_text()
    name = f"surestep-peer-{'native' if native else 'text'}"
    limits = {"num_ctx": CONTEXT, "num_predict": OUTPUT_CAP, "temperature": 0}
    client.create(name, from_=model, template=template, parameters=limits)
    atexit.register(client.delete, name)  # Or it could become the default model.
    return name


def recording(function: Tool, calls: list[dict[str, Any]]) -> Tool:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(function).bind(*args, **kwargs).arguments
        for name, value in bound.items():
            # Some peers hand a nested argument over as a dict; that is not held against them.
            kind = function.__annotations__[name]
            if isinstance(value, dict) and hasattr(kind, "model_validate"):
                bound[name] = kind.model_validate(value)
        call = {"tool": function.__name__, "args": bound, "result": None, "error": None}
        calls.append(call)
        try:
            call["result"] = function(**bound)
        except Exception as error:
            # Returned as text, because two of the peers end the run when a tool raises.
            call["error"] = f"{type(error).__name__}: {error}"
            return f"Error: {call['error']}"
        return call["result"]

    return wrapper


async def run_task(peer: str, url: str, model: str, source: Path, task: Any) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []
    functions = [f for f in runpy.run_path(str(source)).values() if inspect.isfunction(f)]
    ask = PEERS[peer]([recording(f, calls) for f in functions], url, model)
    answer, error = "", None
    for question in [*task.get("earlier", []), task["question"]]:
        calls.clear()
        started = time.perf_counter()
        try:
            answer, error = await ask(question), None
        except Exception as raised:
            if re.search("Connect|Timeout", f"{type(raised).__name__} {raised}"):
                raise  # The server's fault is not the peer's, and the run can be carried on.
            answer, error = "", f"{type(raised).__name__}: {raised}"[:200]
        seconds = time.perf_counter() - started
    attempt = {"answer": answer, "error": error, "calls": calls, "usage": {"seconds": seconds}}
    return {"key": task["id"], "attempt": attempt}


async def main(peer: str, url: str, model: str, output: str, suite: str, *wanted: str) -> None:
    log = Path(output)
    lines = log.read_text().splitlines() if log.exists() else []
    done = {json.loads(line)["key"] for line in lines}
    for path in sorted(Path(suite).glob("*.jsonl")):
        for task in map(json.loads, path.read_text().splitlines()):
            if task["id"] in done or task["id"] not in wanted:
                continue
            record = await run_task(peer, url, model, path.with_suffix(".py"), task)
            text = json.dumps(record, default=lambda v: getattr(v, "__dict__", str(v)))
            with log.open("a") as file:
                print(text, file=file)
            print(f"{peer}: {task['id']} done", file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
