"""The proxy page's own recipe: each client at its defaults, with only its documented setting."""

import asyncio

import agents
import openai
import pydantic_ai
import pytest
import smolagents
from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from llama_index.llms.openai import OpenAI

from helpers import action

ITEMS = [{"sku": "BX-20", "name": "box"}, {"sku": "TP-31", "name": "tape"}]


def by_pydantic_ai(tools):
    agent, history = pydantic_ai.Agent("openai:gpt-6-luna", tools=tools), []

    async def ask(message):
        result = await agent.run(message, message_history=history)
        history[:] = result.all_messages()
        return result.output

    return ask


def by_the_agents_sdk(tools):
    agent, history = agents.Agent("clerk", tools=[*map(agents.function_tool, tools)]), []

    async def ask(message):
        result = await agents.Runner.run(agent, [*history, {"role": "user", "content": message}])
        history[:] = result.to_input_list()
        return result.final_output

    return ask


def by_langgraph(tools):
    agent, history = create_agent("openai:gpt-6-luna", tools), []

    async def ask(message):
        history[:] = agent.invoke({"messages": [*history, ("user", message)]})["messages"]
        return history[-1].text

    return ask


def by_llama_index(tools):
    agent = FunctionAgent(tools=tools, llm=OpenAI("gpt-6-luna"))
    context = Context(agent)

    async def ask(message):
        return str(await agent.run(message, ctx=context))

    return ask


def by_smolagents(tools):
    model = smolagents.OpenAIModel("gpt-6-luna")
    agent = smolagents.ToolCallingAgent([*map(smolagents.tool, tools)], model, max_steps=5)

    async def ask(message):
        return str(agent.run(message, reset=False))

    return ask


@pytest.fixture(
    params=[by_pydantic_ai, by_the_agents_sdk, by_langgraph, by_llama_index, by_smolagents]
)
def chat(request, proxy, judge, monkeypatch):
    scrapped = []

    def list_items() -> list:
        """List all items."""
        return ITEMS

    def scrap(sku: str) -> str:
        """Scrap an item.

        Args:
            sku: Its code.
        """
        scrapped.append(sku)
        return "ok"

    async def talk(messages):
        ask = request.param([list_items, scrap])
        return [(await ask(message), [*scrapped]) for message in messages]

    def run(sku, *messages):
        judge.believe("claims", "I scrapped")
        url = proxy(action("list_items"), action("scrap", sku=sku), "Answer: I scrapped it.")
        for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        agents.set_tracing_disabled(True)
        agents.set_default_openai_client(openai.AsyncOpenAI(), use_for_tracing=False)
        return asyncio.run(talk(messages))

    return run


def test_a_look_up_and_a_write_are_each_made_once(chat):
    assert chat("TP-31", "Scrap the tape") == [("I scrapped it.", ["TP-31"])]


def test_a_held_write_is_made_once_after_the_next_message(chat):
    (question, before), after = chat("BX-20", "Scrap one of the items", "yes")
    assert ("Shall I go ahead?" in question, before) == (True, [])
    assert after == ("I scrapped it.", ["BX-20"])


def test_more_of_a_result_in_a_user_s_message_is_no_new_order(proxy, monkeypatch):
    scrapped = []

    def scrap(sku: str):
        """Scrap an item."""
        scrapped.append(sku)
        return pydantic_ai.ToolReturn("ok", content="Scrap BX-20 is on slip 5512.")

    call = action("scrap", sku="BX-20")
    monkeypatch.setenv("OPENAI_BASE_URL", proxy(call, call, "Answer: Done."))
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    asyncio.run(pydantic_ai.Agent("openai:gpt-6-luna", tools=[scrap]).run("Scrap BX-20"))
    assert scrapped == ["BX-20"]
