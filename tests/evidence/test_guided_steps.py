"""What the guided protocol puts in a small model's mouth."""

from datetime import date
from functools import partial

import pytest

from fake_judge import judged
from helpers import sent
from surestep import build_agent, tool
from surestep.evidence.judging import wording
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


def test_what_the_order_gives_is_not_asked_for(agent, judge, room):
    judge.believe("orders")
    asks = ('"scrap"', " The user has not given the sku.", " Which sku?")
    agent(*asks, '(sku="BX-20")', DONE, " It is gone.").chat("Scrap BX-20")
    assert room.writes == [("scrap", "BX-20")]


def test_a_value_that_the_model_wanted_to_ask_for_is_never_guessed(agent, judge, room):
    judge.believe("orders")
    judge.believe("gives")
    asks = ('"take_out"', " The user has not given the units.", " How many?")
    reply = agent(*asks, '(sku="BX-20", units=1)', " how many").chat("Take out a BX-20")
    assert (room.writes, reply.text) == ([], "Could you tell me how many?")


@pytest.fixture
def faint(judge):
    """In its own prompt it barely tells the probes apart, and takes all else for a question."""
    sides = wording("orders")["probes"]
    scores = dict.fromkeys(sides["yes"], 0.5) | dict.fromkeys(sides["no"], -0.5)
    judge.recorded = {"orders in prompt": scores}
    return judge


def test_a_faint_model_judges_an_order_apart_from_its_prompt(agent, faint, room):
    message = "Could you scrap BX-20?"
    faint.recorded |= {"aims": {message: 4}, "orders": {message: -1}}
    agent('"scrap"', '\nAction: scrap(sku="BX-20")', DONE, " It is gone.").chat(message)
    assert room.writes == [("scrap", "BX-20")]


def test_a_faint_model_judges_a_plain_question_once(agent, faint):
    agent(LIST, DONE, " There are two.").chat("How many items?")
    assert [kind for kind, _ in faint.questions if kind != "writes"] == ["aims"]


def test_an_order_is_pressed_again_after_its_look_up(agent, judge, room):
    judge.believe("orders")
    idle = (" I am done.", " Done.")
    pressed = (' scrap(sku="X1")', " list_items()")
    replies = ('"scrap"', *idle, *pressed, *idle, ' scrap(sku="TP-31")', DONE, " It is gone.")
    agent(*replies).chat("Scrap the parcel tape")
    assert room.writes == [("scrap", "TP-31")]


def test_a_write_is_recalled_if_a_later_call_has_buried_it(agent, judge):
    judge.believe("orders")
    chat = agent('"scrap"', '\nAction: scrap(sku="BX-20")', LIST, DONE, " Gone.")
    chat.chat("Scrap BX-20 and list the items")
    assert "scrap gave: ok." in started(judge.steps[-1])


def test_what_was_found_after_a_dead_end_is_recalled(agent, judge):
    tries = (f' I look.\nAction: search(name="{name}")' for name in ("tape", "parcel tape"))
    agent(*tries, DONE, " It is TP-31.").chat("Search for the tape?")
    assert 'search gave: [{"sku": "TP-31"' in started(judge.steps[-1])


def test_an_answer_that_leaves_out_why_a_write_failed_is_started_again(agent, judge):
    judge.believe("orders")
    call = '\nAction: take_out(sku="TP-31", units=2)'
    chat = agent('"take_out"', call, DONE, " Two of TP-31.", " take them: there is not enough.")
    assert chat.chat("Take out 2 TP-31").text.startswith("Sorry, I could not take them")


def test_a_second_echo_gives_way_to_the_result(agent):
    question = "Search for parcel tape?"
    look = ' I look.\nAction: search(name="parcel tape")'
    reply = agent(look, DONE, f" {question}", f" {question}").chat(question)
    assert reply.text.startswith('search(name="parcel tape") gave: [{"sku": "TP-31"')


def test_the_last_operation_of_a_sum_is_not_done_twice(judge):
    judge.script(" add(a=2, b=3)", " multiply(a=5, b=7)", " Again.\nAction: multiply(a=35, b=7)")
    judge.script(" It is 35.")
    reply = build_agent([multiply, add], "small:2b").chat("What is (2+3)*7?")
    assert [call.observation for call in reply.calls] == ["5", "35"]


def test_a_question_about_the_records_of_the_last_answer_stands(agent, judge, room):
    judge.believe("orders", "Scrap")
    chat = agent(LIST, DONE, " BX-20 and TP-31.", '"scrap"', " I ask.", " Which one?")
    chat.chat("What items are there?")
    assert (chat.chat("Scrap an item").text, room.writes) == ("Which one?", [])


def test_asking_which_one_is_no_echo(agent):
    assert agent(LIST, DONE, " Which box?").chat("Where is the box stored?").text == "Which box?"


def test_a_name_is_sought_again_without_its_title(agent):
    look = ' I look.\nAction: search(name="Mr Reed")'
    reply = agent(look, DONE, " No.", '(name="Reed")', DONE, " No.", " none", " Nobody.")
    calls = reply.chat("Search for Mr Reed?").calls
    assert [call.args["name"] for call in calls] == ["Mr Reed", "Reed"]


@pytest.mark.parametrize(
    ("question", "recalled"),
    [
        ("How much tape is left?", True),
        ("How many TP-31 are left?", True),
        ("Is there more tape than cardboard?", False),
        ("What is left?", False),
    ],
)
def test_the_one_record_that_a_question_is_about_is_recalled(agent, judge, question, recalled):
    agent(LIST, DONE, " There are none of them.").chat(question)
    assert ('The result has {"sku": "TP-31"' in started(judge.steps[-1])) == recalled


def test_a_resolve_to_answer_in_another_language_is_dropped(agent, judge):
    agent(LIST, " Done. Respondo en español.", " There are two.").chat("What is left?")
    assert started(judge.steps[-1]).endswith("Done. I answer in English.\nAnswer:")


@pytest.mark.parametrize("question", ["Has order 1042 shipped?", "Which orders have not shipped?"])
def test_a_record_that_only_shares_a_state_is_not_recalled(judge, question):
    @tool(read_only=True)
    def orders() -> list:
        """List the orders."""
        return [{"id": 1041, "state": "shipped"}, {"id": 1042, "state": "open"}]

    judge.script(" I look.\nAction: orders()", DONE, " Order 1042 is open.")
    build_agent([orders], "small:2b").chat(question)
    assert "The result has" not in started(judge.steps[-1])


def purge(folder: str, before: str | None = None):
    """Delete the mail in a folder."""


def share(folder: str, settings: dict[str, bool]):
    """Share a folder."""


@pytest.mark.parametrize("write", [purge, share])
def test_a_question_stands_where_a_guess_would_not_show(judge, write):
    judge.believe("orders")
    judge.script(f'"{write.__name__}"', " I ask.", " In what way?")
    reply = build_agent([tool(read_only=False)(write)], "small:2b").chat("Sort out the inbox")
    assert (reply.text, reply.calls) == ("In what way?", [])


def test_a_question_that_ends_in_a_fixed_sentence_still_gets_what_was_found(agent, judge):
    judge.believe("claims")
    write = ' I take.\nAction: take_out(sku="BX-20", units=3)'
    reply = agent(LIST, write, " I took three.", " I took three.").chat("Could I take 3 BX-20?")
    assert reply.text.startswith('I have not changed anything. list_items() gave: [{"sku": "BX-20"')
