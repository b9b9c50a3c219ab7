"""The mock gives what a small model writes after the words that were put in its mouth."""

import re

import pytest

from fakes import Say
from helpers import scripted, sent
from surestep import build_agent
from surestep_tools.demo import add, get_weather, multiply


def parcel_weight(parcel_id: str):
    """Weigh a parcel."""
    return {"Z9": 14}[parcel_id]


def find_parcel(sender: str):
    """Find a parcel by who sent it."""
    return "Z9"


def postage(grams: int, insured: bool = False, copies: int = 1):
    """Price a letter."""
    return grams + 100 * insured


TOOLS = [add, multiply, get_weather, parcel_weight, find_parcel, postage]
DONE = Say(" That answers the question.\nAnswer: Done.", odds={" That": 0.9})


def draft(call, **odds):
    return Say(
        f" I need it.\nAction: {call}", odds={f" {k}": p for k, p in odds.items()} or {"x": 1}
    )


@pytest.fixture
def turn(ollama):
    ollama.add("tiny", "1.7B")

    def ask(question, *replies):
        ollama.script(*replies)
        reply = build_agent(TOOLS, "tiny").chat(question)
        assert ollama.replies == []
        return reply

    return ask


def made(reply):
    return [str(call) for call in reply.calls]


def lead(ollama, index):
    return ollama.chats[index]["messages"][-1]["content"]


def test_each_prompt_extends_the_last_so_that_the_server_can_reuse_it(turn, ollama):
    reply = turn("What is 3 and 4?", draft("add(a=3, b=4)"), DONE)
    assert (made(reply), reply.text) == (["add(a=3, b=4) -> 7"], "Done.")
    assert sent(ollama.chats[1]).startswith(sent(ollama.chats[0]))
    assert lead(ollama, 1).endswith("Observation: 7\nThought:")
    assert ollama.chats[0]["options"]["repeat_penalty"] == 1


def test_a_nested_call_runs_from_the_inside(turn):
    reply = turn(
        "5 more than 3 times 7?", draft("add(5, multiply(3, 7))"), draft("add(5, 21)"), DONE
    )
    assert [call.result for call in reply.calls] == [21, 26]


def test_a_written_sum_is_put_to_the_model_in_the_right_order(turn, ollama):
    reply = turn("计算（1,005＋3）×7", " add(1005, 3)", " multiply(1008, 7)", DONE, "7056")
    assert lead(ollama, 0) == "Thought: I need 1005+3.\nAction:"
    assert lead(ollama, 1).endswith("Thought: I need 1008*7.\nAction:")
    assert [call.result for call in reply.calls] == [1008, 7056]


@pytest.mark.parametrize("question", ["On 2027-3-4?", "Open 24/7?", "Ring +44 20 7946", "3-5 days"])
def test_dates_and_ranges_are_not_sums(turn, ollama, question):
    turn(question, " I need nothing.\nAction: none\nAnswer: No.")
    assert lead(ollama, 0) == "Thought:"


def test_a_made_up_number_is_not_used(turn):
    reply = turn("What is the postage?", *[draft("postage(grams=250)")] * 2)
    assert (reply.calls, reply.text) == ([], "I need more to go on. What is the grams?")


def test_a_made_up_option_is_left_out(turn):
    reply = turn("Postage for twenty grams?", draft("postage(grams=20, copies=7)"), DONE)
    assert made(reply) == ["postage(grams=20) -> 20"]


def test_reworded_text_is_allowed(turn):
    assert made(turn("Weather in Peking?", draft('get_weather("BJ")'), DONE)) == [
        'get_weather(city="BJ") -> 30'
    ]


def test_an_option_that_the_question_names_is_asked_for(turn):
    reply = turn("Postage for 20 grams, insured?", draft("postage(20)"), "=true)", DONE)
    assert made(reply) == ["postage(grams=20, insured=true) -> 120"]


def test_a_missing_code_is_fetched_from_the_tool_that_gives_it(turn, ollama):
    replies = draft('parcel_weight("granny")'), '="granny")', draft('parcel_weight("Z9")', I=0.9)
    reply = turn("How heavy is granny's parcel?", *replies, DONE)
    assert lead(ollama, 1).endswith("Action: find_parcel(sender")
    assert [call.result for call in reply.calls] == ["Z9", 14]


def test_wrong_arguments_are_written_again_under_a_schema(turn, ollama):
    reply = turn("Postage for 20 grams?", draft("postage(20, 1, 1, 1)"), '{"grams": 20}', DONE)
    assert ollama.chats[1]["format"]["required"] == ["grams"]
    assert made(reply) == ["postage(grams=20) -> 20"]


def test_a_tool_from_the_examples_is_replaced_by_the_one_meant(turn):
    reply = turn("Multiply 3 by 4.", draft("times(x=3, y=4)"), "=3, b=4)", DONE)
    assert made(reply) == ["multiply(a=3, b=4) -> 12"]


def test_the_same_doubt_drops_an_unrelated_call_and_not_a_related_one(turn):
    doubtful = draft('get_weather("NY")', none=0.2, get=0.7)
    assert turn("Who sang Yesterday?", doubtful, " The Beatles.").calls == []
    assert len(turn("How is the weather in NY?", doubtful, DONE).calls) == 1


def test_a_further_call_must_bring_something_from_the_question(turn):
    first, second = draft('get_weather("NY")'), draft('get_weather("BJ")', I=0.6)
    assert len(turn("Weather in NY?", first, second, " 20.").calls) == 1
    assert len(turn("Weather in NY and BJ?", first, second, DONE).calls) == 2


def test_the_rest_of_a_list_is_not_forgotten(turn, ollama):
    reply = turn("Postage for 20 and 35 grams?", draft("postage(20)"), " postage(35)", DONE)
    assert lead(ollama, 1).endswith("Thought: I still need the same for 35.\nAction:")
    assert [call.result for call in reply.calls] == [20, 35]


def test_a_sum_done_in_the_head_is_sent_to_a_tool(turn):
    guess = Say(" That answers the question.\nAnswer: 45.", odds={" That": 0.9})
    replies = draft('parcel_weight("Z9")'), guess, " multiply(14, 3)", DONE
    assert turn("Weight of 3 parcels like Z9?", *replies).calls[-1].result == 42


def create_parcel(sender: str):
    """Make a new parcel, and give its parcel id."""


def purge(older_than_days: int = 0):
    """Delete old parcels."""
    return older_than_days


def resize(width: int, height: int):
    """Change a label's size."""


@pytest.mark.parametrize(
    ("question", "replies", "ran"),
    [
        ("Weigh Q7.", [draft('parcel_weight("Q7")'), DONE], ["parcel_weight"]),
        ("Restore old parcels.", [draft("restore_parcels()"), "=", " I cannot."], []),
        (
            "Is NY wet? I must resize 2 hats.",
            [draft('get_weather("NY")'), DONE, DONE],
            ["get_weather"],
        ),
        ("Weigh Z9 and do not purge.", [draft('parcel_weight("Z9")'), DONE], ["parcel_weight"]),
        ("Is it warm from 9 - 11?", [" I need nothing.\nAction: none\nAnswer: Yes."], []),
        ("Purge what is over three fortnights old.", [draft("purge(42)")] * 2, []),
    ],
)
def test_a_tool_that_changes_things_is_never_picked_for_the_model(ollama, question, replies, ran):
    ollama.add("tiny", "1.7B")
    ollama.script(*replies)
    tools = [get_weather, parcel_weight, create_parcel, purge, resize]
    assert [call.tool for call in build_agent(tools, "tiny").chat(question).calls] == ran
    for index in range(len(ollama.chats)):
        assert not re.search("create_parcel|purge|resize|9-11", lead(ollama, index))


@pytest.mark.parametrize(
    ("words", "value"), [("two weeks", 14), ("sixty-five days", 65), ("a year", 365)]
)
def test_a_number_may_be_in_words_or_in_another_unit(ollama, words, value):
    ollama.add("tiny", "1.7B")
    ollama.script(draft(f"purge({value})"), DONE)
    assert build_agent([purge], "tiny").chat(f"Purge after {words}.").calls[0].result == value


@pytest.mark.parametrize("question", ["What is the weather in 北京?", "東京の天気はどうですか？"])
def test_other_languages_are_not_answered_in_chinese(turn, question):
    assert turn(question, draft('get_weather("BJ")'), DONE).text == "Done."


def test_a_chinese_question_has_its_answer_started_in_chinese(turn):
    assert turn("北京天气?", draft('get_weather("BJ")'), DONE, "30 度").text == "查询结果：30 度"


def test_an_answer_longer_than_a_draft_is_continued(turn):
    start = Say(" I need a tale.\nAction: none\nAnswer: Once upon", end="length")
    reply = turn("Tell a tale.", start, " a time.")
    assert (reply.text, reply.status) == ("Once upon a time.", "answered")


def test_a_model_that_cannot_continue_a_reply_is_never_sent_one(ollama):
    ollama.add("closed", "1.7B", template="{{ range .Messages }}{{ .Content }}</s>{{ end }}")
    ollama.script("Thought: Sum.\nAction: add(3, 4)", "It is 7.")
    reply = build_agent(TOOLS, "closed").chat("3 and 4?")
    assert (made(reply), reply.text) == (["add(a=3, b=4) -> 7"], "It is 7.")
    assert [chat["messages"][-1]["role"] for chat in ollama.chats] == ["user", "user"]
    assert "Observation: 7" in lead(ollama, 1)


def test_a_loop_ends_in_an_answer_at_the_first_repeat():
    agent = scripted([add], *["Action: add(3, 4)"] * 2, "Answer: 7", protocol="guided")
    reply = agent.chat("3 and 4?")
    assert (reply.text, reply.status, len(reply.calls)) == ("7", "looped", 1)


@pytest.mark.parametrize("greeting", ["Hello!", "Good morning, how are you?", "谢谢你！"])
def test_a_pleasantry_is_answered_without_the_chance_to_call_a_tool(turn, ollama, greeting):
    assert turn(greeting, " Hello.").calls == []
    assert "Action: none\nAnswer:" in lead(ollama, 0)


@pytest.mark.parametrize("question", ["Hello, weather in NY?", "NY", "Thanks. And NY today?"])
def test_a_question_after_a_pleasantry_still_gets_its_call(turn, question):
    assert made(turn(question, draft('get_weather("NY")'), DONE)) == [
        'get_weather(city="NY") -> 20'
    ]


def test_a_code_is_not_searched_for_as_a_word_when_a_tool_takes_codes(ollama):
    def search(topic: str):
        """Search the parcels."""

    ollama.add("tiny", "1.7B")
    ollama.script(draft('search("Z9")'), ' weight.\nAction: parcel_weight("Z9")', DONE)
    reply = build_agent([search, parcel_weight], "tiny").chat("How heavy is Z9?")
    assert made(reply) == ['parcel_weight(parcel_id="Z9") -> 14']
    assert lead(ollama, 1) == "Thought: I have the id Z9, and I need its"


def test_a_call_that_failed_is_made_again_with_the_value_that_it_lacked(turn):
    again = Say(' I need it.\nAction: parcel_weight("Z9")', odds={" I": 0.6})
    reply = turn("How heavy is A1?", draft('parcel_weight("A1")'), '="A1")', again, DONE)
    assert made(reply)[-1] == 'parcel_weight(parcel_id="Z9") -> 14'
