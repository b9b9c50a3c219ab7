from datetime import date
from typing import Literal

import pytest

from surestep.agent.toolbox import check_tools
from surestep.evidence.grounding import gaps
from surestep.evidence.values import counts_in_digits
from surestep.protocols.language import written_in
from surestep.protocols.steps import Acted, StepInput
from surestep.types import Call, ModelFacts, Request

FACTS = ModelFacts(name="m", provider="p", context_window=8192, max_output=512)


def book(
    amount: float = 0,
    seats: int = 0,
    day: str = "",
    time: str = "",
    text: str = "",
    order_id: str = "",
):
    """Book."""


def faults(message, result=None, **args):
    schema = check_tools([book], None)["book"].schema
    call = Call(tool="look", args={}, observation=result) if isinstance(result, str) else result
    steps = (Acted(calls=(call,)),) if call else ()
    view = StepInput(question=message, tools={"book": schema}, model=FACTS, steps=steps)
    return [gap.fault for gap in gaps(Request(tool="book", args=args), schema, view)]


@pytest.mark.parametrize(
    ("message", "args"),
    [
        ("tres noches", {"amount": 3}),
        ("转三百块", {"amount": 300}),
        ("Bitte 1.234,50 € zahlen", {"amount": 1234.5}),
        ("twenty-one euros", {"amount": 21}),
        ("el 3 de junio de 2031", {"day": "2031-06-03"}),
        ("el 3 de junio, tres noches", {"day": f"{date.today().year}-06-03", "amount": 3}),
        ("on 14 May 2031", {"day": "2031-05-14"}),
        ("早上六点半", {"time": "06:30"}),
        ("at ten to nine", {"time": "08:50"}),
        ("напиши: принтер снова работает", {"text": "Принтер снова работает"}),
        ("text 555-123-4567", {"order_id": "5551234567"}),
        ("order seventeen", {"order_id": "17"}),
        ("cancel ord-77", {"order_id": "ORD-77"}),
    ],
)
def test_a_value_is_found_however_it_was_written(message, args):
    assert faults(message, **args) == []


@pytest.mark.parametrize(
    ("message", "args", "fault"),
    [
        ("帮我订一下房间", {"amount": 1}, "reworded"),
        ("claim my taxi", {"amount": 1000}, "reworded"),
        ("move it to 3 June", {"day": "1999-06-03"}, "reworded"),
        ("a table for 4", {"amount": 4, "time": "16:15"}, "reworded"),
        ("at 19:00", {"time": "19:45"}, "reworded"),
        ("on 3 June 2031", {"day": "2031-12-03"}, "reworded"),
        ("add a text", {"text": "text"}, "reworded"),
        ("refund my order", {"order_id": "1234"}, "made_up"),
        ("refund order 1234", {"order_id": "123"}, "made_up"),
        ("refund the lamp", {"order_id": "lamp"}, "name_for_id"),
    ],
)
def test_a_value_that_nobody_gave_is_a_gap(message, args, fault):
    assert faults(message, **args) == [fault]


def test_a_number_from_a_result_counts_only_under_a_name_like_the_parameter():
    assert faults("pay it", '{"amount_due": 42}', amount=42) == []
    assert faults("pay it", '{"balance": 42}', amount=42) == ["reworded"]
    assert faults("book the same again", '{"seats": 5}', seats=5) == []
    assert faults("book some", '{"free_seats": 5}', seats=5) == ["reworded"]


@pytest.mark.parametrize(("title", "amount"), [("The Third Man", 3), ("Apollo 13", 13)])
def test_a_number_in_the_name_of_a_record_is_no_amount(title, amount):
    found = Call(tool="look", args={"film": title.lower()}, observation=f'[{{"film": "{title}"}}]')
    assert faults(f"Book some for {title}", found, amount=amount) == ["reworded"]
    assert faults(f"Book {amount} for {title}", found, amount=amount) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("What is the weather in 北京?", "en"),
        ("東京の天気はどうですか？", "ja"),
        ("VPN 那个工单怎么样了", "zh"),
        ("Закрой заявку 4107", "ru"),
        ("Lösch bitte die Liste", "de"),
        ("70318", None),
    ],
)
def test_the_language_of_a_message(text, code):
    assert written_in(text) == code


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("three nights in the yellow one", "en", "3 nights in the yellow one"),
        ("drop the second one", "en", "drop the second one"),
        ("drei Kisten", "de", "3 Kisten"),
        ("两三个，张三本人，两万五千个", "zh", "两三个，张三本人，25000个"),
        ("来三份五花肉，第二个", "zh", "来3份五花肉，第二个"),
    ],
)
def test_only_counts_are_put_into_digits(text, language, expected):
    assert counts_in_digits(text, language) == expected


def stock(item_id: int, env: Literal["production", "card"] = "card", copies: int = 1):
    """Stock an item."""


@pytest.mark.parametrize(
    ("message", "args", "sound"),
    [
        ("put item 7 on prod", {"item_id": 7, "env": "production"}, True),
        ("put item 7 on non-prod", {"item_id": 7, "env": "production"}, False),
        ("stock 7 as well", {"item_id": 7}, True),
        ("把订单42退款", {"item_id": 42}, True),
        ("stock 7 pens", {"item_id": 7}, False),
        ("来三份饺子", {"item_id": 3}, False),
    ],
)
def test_a_short_word_or_a_count_gives_only_what_it_plainly_means(message, args, sound):
    schema = check_tools([stock], None)["stock"].schema
    view = StepInput(question=message, tools={"stock": schema}, model=FACTS)
    assert (not gaps(Request(tool="stock", args=args), schema, view)) == sound
