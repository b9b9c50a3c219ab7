import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import action, scripted
from surestep import Call, build_agent
from surestep.sources.receipts import check
from surestep_tools import calculate
from surestep_tools.demo import add, multiply


def unsupported(answer, result, question="?"):
    return check(answer, question, [Call(tool="t", args={}, observation=result)])[1]


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("It is 28.0.", "28"),
        ("1,411,381 people", '{"n": 1411381}'),
        ("About 1.4 million, or roughly 1,400,000", "1411381"),
        ("约141万人", "1411381"),
        ("It is 3.14, so 3.", "3.14159"),
        ("That is 25%, or 25 percent.", "0.25"),
        ("0.25", "25%"),
        ("结果是２８度，共１，２００人", "28, 1200"),
        ("温度是100，200和300", "[100,200,300]"),
        ("It is -5°C, or 5 below zero.", "-5"),
        ("It costs $1,299.50 for 20km.", "1299.5 for 20"),
        ("From 10-20 items", "10 to 20"),
        ("On March 3rd, 2027, or 3 March, or 2027年3月3日, in 2027", "2027-03-03"),
        ("On 4/3/2027", "2027-03-04"),
        ("At 7:30 pm on 2027-03-03", "2027-03-03T19:30:00"),
        ("Order ab-1042 on web-2, at 10.0.0.7", "AB1042, /srv/web-2/log, 10.0.0.7"),
        ("编号是E204。", '"id":\\n"E204"'),
        ("See [it](https://Example.org/a_(b)?x=1).", "https://example.org/a_(b)?x=1"),
        ("见https://example.org/a/。", "https://example.org/a"),
        ("Write to ann1@example.org.", "ann1@example.org"),
        ("1. Add\n2. Check\n   1) twice\n3. **Done**: 28", "28"),
        ("Step 1: add. Step 2: it is 28", "28"),
        ("见https://a.example/x（官网）", "https://a.example/x"),
        ("晚上7点30分，1万5千元。步骤1：去", "19:30 15000"),
        ("12 at 250.50", "tea,12,250.50"),
        ("$1.4M, 25K or 2.5bn at –5°C", "1411381 25000 2500000000 -5"),
        ("Open 2-4 pm on March 3, 2027 at 12:30", "14:00-16:00 03-Mar-2027 12:30:05"),
        ("| 1 | 28 |\n| 2 | 28 |", "28"),
        ("1、相加 2、得到28", "28"),
    ],
)
def test_a_value_is_known_however_it_is_written(answer, result):
    assert unsupported(answer, result) == []


@pytest.mark.parametrize(
    ("answer", "result", "flagged"),
    [
        ("It is 28.", "128 and 2.8 and 280", ["28"]),
        ("28. That is all.", "27", ["28"]),
        ("It is 1. No more.", "27", ["1"]),
        ("It is 5 degrees, not -7.", "-5 and 7", ["5", "-7"]),
        ("Exactly 1,400,000", "1411381", ["1,400,000"]),
        ("It is 3.15", "3.14159", ["3.15"]),
        ("结果是８８", "28", ["８８"]),
        ("On 4 March 2027 at 18:30", "2027-03-03 19:30", ["4 March 2027", "18:30"]),
        ("Ask E205 about B2.", "E204 B22", ["E205", "B2"]),
        ("See https://example.org/b.", "https://example.org/a", ["https://example.org/b"]),
        ("14 orders at $45", "2027-03-14T09:45:12Z", ["14", "45"]),
        ("It is 500, regardless. 余额至少500元", "-500", ["500"]),
        ("The road through town is 1,400 m", "1440", ["1,400"]),
        ("1 or 10", "一共十分重要", ["1", "10"]),
        (
            "johndoe@a.example at 12:30:59",
            "john_doe@a.example 12:30:05",
            ["johndoe@a.example", "12:30:59"],
        ),
        ("1. It is 99\n2. It is 99", "28", ["99"]),
    ],
)
def test_a_value_from_nowhere_is_flagged(answer, result, flagged):
    assert unsupported(answer, result) == flagged


@pytest.mark.parametrize("question", ["For three days, 25 each?", "三天，每天二十五？"])
def test_the_user_s_numbers_count_even_in_words(question):
    assert unsupported("3 days at 25", "ok", question) == []


@given(st.text("0123456789.,-:/ %eEk万年月日TMay８ahttps"))
def test_an_answer_that_repeats_a_result_is_supported(text):
    assert unsupported(text, text) == []


def test_no_part_of_a_password_becomes_a_receipt():
    url = "postgres://bob:hunter2pass9@db.example/x"
    assert "hunter" not in str(check(url, "?", [Call(tool="t", args={}, observation=url)]))


def test_each_value_is_tied_to_its_call_or_message():
    steps = (action("multiply", a=2, b=4), action("add", a=20, b=8))
    agent = scripted([add, multiply], *steps, "Answer: 20 + 8 = 28, or 29", "Answer: 28, 29")
    reply = agent.chat("What is 20+(2*4)?")
    assert list(map(str, reply.receipts)) == [
        "20 ← your message",
        "8 ← multiply(a=2, b=4)",
        "28 ← add(a=20, b=8)",
    ]
    assert (reply.unsupported, reply.usage.model_calls) == (["29"], 3)
    again = agent.chat("Again?")
    assert ([(r.value, r.turns_ago) for r in again.receipts], again.unsupported) == (
        [("28", 1)],
        [],
    )


def test_strict_sends_an_answer_back_once():
    replies = (action("add", a=1, b=2), "Answer: 4", "Answer: 5")
    agent = scripted([add], *replies, strict=True, max_steps=2)
    reply = agent.chat("1+2?")
    assert (reply.text, reply.unsupported, reply.status) == ("5", ["5"], "answered")
    assert "No tool result or message gives 4" in agent.llm.prompts[2]


def test_strict_keeps_the_first_answer_if_the_model_then_fails():
    assert (
        scripted([add], action("add", a=1, b=2), "Answer: 4", strict=True).chat("1+2?").text == "4"
    )


def test_strict_has_a_small_model_answer_again_from_the_results(ollama):
    ollama.add("tiny", "1.7B")
    ollama.script(" I need it.\nAction: add(1, 2)", " I have it.", " It is 4.", " It is 3.")
    assert build_agent([add], "tiny", strict=True).chat("1 and 2?").text == "It is 3."
    assert "only what the tools gave: 3." in ollama.chats[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("expression", "flagged"),
    [("340 * 0.21", ["71.4"]), ("340 * 1.2", []), ("340 * 20 / 100", []), ("340 / 12 * 20", [])],
)
def test_a_calculation_on_a_number_from_nowhere_is_no_source(expression, flagged):
    result = calculate(expression)
    agent = scripted([calculate], action("calculate", expression=expression), f"Answer: {result:g}")
    assert agent.chat("What is 340 with 20% tax?").unsupported == flagged
