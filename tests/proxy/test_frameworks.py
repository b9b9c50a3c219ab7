"""Other frameworks' own agents, with nothing changed but the base URL."""

import asyncio

import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from helpers import action, sent

LOOK_UP = action("search", name="cardboard box")
TAKE = action("take_out", sku="BX-20", units=2)


def pydantic_agent(url, tools, **options):
    model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=url, api_key="x"))
    return pydantic_ai.Agent(model, tools=tools, **options)


def by_pydantic_ai(url, tools, question):
    return asyncio.run(pydantic_agent(url, tools).run(question)).output


def by_langgraph(url, tools, question):
    agent = create_agent(ChatOpenAI(model="gpt-4o", base_url=url, api_key="x"), tools)
    return agent.invoke({"messages": [("user", question)]})["messages"][-1].content


def by_llama_index(url, tools, question):
    async def run():
        llm = OpenAI("gpt-4o", api_base=url, api_key="x")
        return str(await FunctionAgent(tools=tools, llm=llm).run(question))

    return asyncio.run(run())


each = pytest.mark.parametrize("ask", [by_pydantic_ai, by_langgraph, by_llama_index])


@each
def test_a_record_is_looked_up_and_then_changed(ask, proxy, room, judge):
    judge.believe("claims", "I took out")
    url = proxy(LOOK_UP, TAKE, "Answer: I took out 2.")
    assert ask(url, room.tools, "Take out 2 of the cardboard box") == "I took out 2."
    assert room.writes == [("take_out", "BX-20", 2, "")]
    assert '[{"sku": "BX-20", "name": "cardboard box", "left": 14}]' in sent(judge.steps[1])


@each
def test_a_question_changes_nothing(ask, proxy, room):
    url = proxy(TAKE, action("list_items"), "Answer: Yes, there are 14.")
    assert ask(url, room.tools, "Are there enough BX-20 for 2?") == "Yes, there are 14."
    assert room.writes == []


@each
def test_a_missing_value_comes_back_as_a_question(ask, proxy, room):
    url = proxy(action("take_out", sku="BX-20", units=50))
    assert ask(url, room.tools, "Take out some BX-20") == "What should I use for units?"
    assert room.writes == []


class Stock(BaseModel):
    sku: str
    left: int


def test_pydantic_ai_gets_its_output_type_and_can_send_it_back(proxy, room, judge):
    answer = "Answer: 14 of BX-20."
    wrong, right = '{"sku": "bx-20", "left": 14}', '{"sku": "BX-20", "left": 14}'
    agent = pydantic_agent(
        proxy(LOOK_UP, answer, wrong, answer, right), room.tools, output_type=Stock
    )

    @agent.output_validator
    def capitals(stock: Stock) -> Stock:
        if not stock.sku.isupper():
            raise pydantic_ai.ModelRetry("Use capitals.")
        return stock

    output = asyncio.run(agent.run("How many cardboard box are left?")).output
    assert output == Stock(sku="BX-20", left=14)
    assert "Use capitals." in sent(judge.steps[-1])


class Unknown(BaseModel):
    reason: str


def test_pydantic_ai_gets_the_one_of_its_output_types_that_fits(proxy, room):
    form, filled = '{"form": "final_result_Stock"}', '{"sku": "BX-20", "left": 14}'
    url = proxy(LOOK_UP, "Answer: 14 of BX-20.", form, filled)
    agent = pydantic_agent(url, room.tools, output_type=[Unknown, Stock])
    assert asyncio.run(agent.run("How many cardboard box?")).output == Stock(sku="BX-20", left=14)


def test_langchain_gets_a_structured_output_by_a_named_function(proxy):
    url = proxy("Answer: Sure.", action("Stock", sku="BX-20", left=14))
    llm = ChatOpenAI(model="gpt-4o", base_url=url, api_key="x")
    typed = llm.with_structured_output(Stock, method="function_calling")
    assert typed.invoke("We have 14 of BX-20.") == Stock(sku="BX-20", left=14)
