"""Values that only a tool's own description connects with the user's words."""

from typing import Annotated

import pytest

from surestep import build_agent, tool
from surestep.evidence import codes
from surestep.protocols.relevance import words


@pytest.mark.parametrize(
    ("description", "message", "code"),
    [
        ("1 for cleaning, 2 for ironing, and 3 for deep cleaning.", "I need ironing", "2"),
        ("1 for cleaning, 2 for ironing, and 3 for deep cleaning.", "a deep clean", "3"),
        ("1 for cleaning, 2 for ironing, and 3 for deep cleaning.", "just a clean", "1"),
        ("How urgent: 1 = low, 2 = normal or 3 = high", "make it high", "3"),
        ("The shift (0: morning; 1: night)", "put me on nights", "1"),
        ("状态：1 表示待付款，2 表示已发货", "改成已发货", "2"),
        ("1 means small, 2 means large", "by all means", None),
        ("1 for small, 2 for large", "small or large, whichever", None),
        ("For example 10 minutes, 20 minutes", "a few minutes", None),
        ("The order's id, e.g. 1234", "my order", None),
        ("Days, minimum 1, maximum 14", "the minimum temperature", None),
        ("Stars from 1 to 5", "give it stars", None),
    ],
)
def test_a_code_is_named_by_its_meaning(description, message, code):
    assert codes.named(description, words(message)) == code


@pytest.fixture
def booked(judge):
    calls = []

    @tool(read_only=False)
    def book(service_id: Annotated[int, "1 for cleaning, 2 for ironing"], email: str) -> str:
        """Book a service."""
        calls.append((service_id, email))
        return "ok"

    @tool(read_only=True)
    def list_services() -> list:
        """List the prices of services, and the email of each cleaner."""
        return []

    def chat(code, *more, message="Book ironing"):
        call = f'Action: book\nAction Input: {{"service_id": {code}, "email": "kim@example.org"}}'
        judge.script(call, *more)
        build_agent([book, list_services], "local:8b").chat(f"{message} for kim@example.org")
        return calls

    judge.believe("orders")
    judge.believe("means")
    return chat


def test_an_explained_code_and_an_address_need_no_look_up(booked):
    assert booked(2, "Answer: It is booked.") == [(2, "kim@example.org")]


def test_a_code_that_is_named_only_to_refuse_it_is_not_written(booked):
    replies = ["Answer: Which service?"] * 2
    assert booked(2, *replies, message="Not ironing, book the other") == []


def test_the_code_of_another_meaning_is_not_written(booked):
    assert booked(1, "Answer: Which service?") == []


@pytest.mark.parametrize(
    ("message", "shift"),
    [("Who is on nights?", 3), ("Who is not on nights?", 2), ("Who is on evenings or nights?", 2)],
)
def test_a_small_model_s_filter_gets_the_code_that_the_message_names(judge, message, shift):
    @tool(read_only=True)
    def rota(shift: Annotated[int, "1 = morning, 2 = evening, 3 = night"]) -> str:
        """Who works when."""
        return "Kim"

    judge.script(" I look.\nAction: rota(shift=2)", " Done.", " Kim.")
    assert build_agent([rota], "small:2b").chat(message).calls[0].args == {"shift": shift}
