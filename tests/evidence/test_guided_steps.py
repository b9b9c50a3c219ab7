"""What the guided protocol puts in a small model's mouth."""

from datetime import date
from functools import partial

import pytest

from fake_judge import judged
from helpers import sent
from surestep import build_agent, tool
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


@pytest.mark.parametrize(
    ("thought", "given", "kept"),
    [
        ("I need the total.", f'shop="York", day="{date.today()}", top=10, item="null"', {}),
        ("I need today's total for York.", f'shop="York", day="{date.today()}"', None),
    ],
)
def test_a_filter_that_only_repeats_a_sample_is_left_out(judge, thought, given, kept):
    @tool(read_only=True)
    def total(shop: str = "", item: str = "", day: str = "", top: int = 0) -> int:
        """Add up the sales, as in Leeds or York."""
        return 7

    judge.script(f" {thought}\nAction: total({given})", DONE, " 一共 7。")
    [call] = build_agent([total], "small:2b").chat("一共卖了多少？").calls
    assert call.args == ({"shop": "York", "day": str(date.today())} if kept is None else kept)


def test_a_second_record_that_the_order_names_is_changed_too(agent, judge, room):
    judge.believe("orders")
    first, second = '\nAction: scrap(sku="BX-20")', ' scrap(sku="TP-31")'
    replies = (
        '"scrap"',
        first,
        DONE,
        " BX-20 and TP-31 are gone.",
        second,
        DONE,
        " Both are gone.",
    )
    assert agent(*replies).chat("Scrap BX-20 and also TP-31").text == "Both are gone."
    assert room.writes == [("scrap", "BX-20"), ("scrap", "TP-31")]


def test_an_answer_that_only_repeats_the_question_is_started_again(agent):
    question = "How many items are there?"
    assert "two" in agent(LIST, DONE, f" {question}", " there are two.").chat(question).text
