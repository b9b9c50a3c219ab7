"""What the guided protocol puts in a small model's mouth."""

from functools import partial

import pytest

from fake_judge import judged
from helpers import sent
from surestep import build_agent
from surestep_tools.demo import add, get_weather, multiply

LIST = " I look.\nAction: list_items()"
DONE = " That answers the question."


@pytest.fixture
def agent(agent):
    return partial(agent, model="small:2b")


def started(step):
    return step["messages"][-1]["content"]


def test_an_order_s_tool_is_picked_under_a_schema_and_then_named(agent, judge, room):
    judge.believe("orders")
    agent('"scrap"', '\nAction: scrap(sku="BX-20")', DONE, " It is gone.").chat("Scrap BX-20")
    assert "scrap" in judge.steps[0]["format"]["enum"]
    assert started(judge.steps[1]).endswith('The tool for that is "scrap". It needs sku.')
    assert room.writes == [("scrap", "BX-20")]


def test_the_reply_to_our_question_goes_on_with_the_same_tool(agent, judge, room):
    judge.believe("orders", "Take out")
    judge.believe("supplies")
    chat = agent('"take_out"', ' I guess.\nAction: take_out(sku="BX-20", units=1)', " how many")
    assert chat.chat("Take out some BX-20").text == "Could you tell me how many?"
    judge.script('\nAction: take_out(sku="BX-20", units=3)', DONE, " Done.")
    chat.chat("three")
    assert room.writes == [("take_out", "BX-20", 3, "")]


def test_the_last_thought_is_in_the_user_s_language(agent, judge):
    agent(LIST, DONE, " Es gibt noch vierzehn.").chat("Wie viele BX-20 sind noch im Lager?")
    assert started(judge.steps[-1]).endswith("Ich antworte auf Deutsch.\nAnswer:")


def test_a_fruitless_search_is_recalled_before_the_answer(agent, judge):
    agent(' I look.\nAction: search(name="glue")', LIST, DONE, " No.").chat("Search for glue?")
    assert 'No result has "glue".' in started(judge.steps[-1])


def test_arguments_that_do_not_fit_are_written_again_under_their_schema(agent, judge):
    reply = agent(" I look.\nAction: search(1, 2)", '{"name": "parcel tape"}', DONE, " TP-31.")
    assert reply.chat("Search for parcel tape?").calls[0].args == {"name": "parcel tape"}
    assert judge.steps[1]["format"]["required"] == ["name"]


def test_on_ollama_a_judgement_goes_on_from_the_prompt_that_it_has_read(agent, judge):
    judge.believe("orders")
    agent('"scrap"', '\nAction: scrap(sku="BX-20")', DONE, " It is gone.").chat("Scrap BX-20")
    asked = [chat for chat in judge.chats if (judged(chat) or [""])[0] == "means"][-1]
    assert sent(asked).startswith(sent({"messages": judge.steps[1]["messages"][:-1]}))


def test_an_order_after_a_question_is_judged_apart_from_it(agent, judge, room):
    judge.believe("orders", "Scrap")
    judge.recorded = {"orders in prompt": {"Scrap BX-20": -9}}
    chat = agent(LIST, DONE, " Two.", '"scrap"', '\nAction: scrap(sku="BX-20")', DONE, " Gone.")
    chat.chat("How many items?")
    chat.chat("Scrap BX-20")
    assert room.writes == [("scrap", "BX-20")]


def test_with_no_tool_that_writes_no_example_is_about_writing(judge):
    judge.script(" I add.\nAction: add(a=1, b=2)", DONE, " It is 3.")
    build_agent([multiply, add, get_weather], "small:2b").chat("What is 1 and 2 added?")
    assert "Wants:" not in sent(judge.steps[0])
    assert "dig_up" not in sent(judge.steps[0])
    assert judge.questions == []
