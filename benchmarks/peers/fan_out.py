"""LangGraph's fan-out to several chat models and one summariser. It prints each run's seconds.

python fan_out.py OLLAMA_URL MEMBERS RUNS
"""

import asyncio
import json
import operator
import sys
import time
from typing import Annotated, Any, TypedDict

from langchain_ollama import ChatOllama
from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    answers: Annotated[list[str], operator.add]
    summary: str


def build(url: str, size: int) -> Any:
    def member(llm: ChatOllama) -> Any:
        async def answer(state: State) -> dict[str, Any]:
            return {"answers": [(await llm.ainvoke(state["question"])).content]}

        return answer

    summariser = ChatOllama(model="mock", base_url=url)

    async def summarise(state: State) -> dict[str, Any]:
        return {"summary": (await summariser.ainvoke("\n".join(state["answers"]))).content}

    graph, names = StateGraph(State), [f"member{index}" for index in range(size)]
    for name in names:
        graph.add_node(name, member(ChatOllama(model="mock", base_url=url)))
        graph.add_edge(START, name)
    graph.add_node("summarise", summarise)
    graph.add_edge(names, "summarise")
    graph.add_edge("summarise", END)
    return graph.compile()


async def main(url: str, size: str, runs: str) -> None:
    graph, times = build(url, int(size)), []
    for _ in range(int(runs)):
        started = time.perf_counter()
        await graph.ainvoke({"question": "Where is the marble?", "answers": []})
        times.append(time.perf_counter() - started)
    print(json.dumps(times))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
