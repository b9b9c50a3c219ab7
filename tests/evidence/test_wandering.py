"""A small model stops once it has what was asked for, and no sooner."""

import pytest

from helpers import sent
from surestep import build_agent, tool

DONE = " That answers the question."
SHOW, CLOSE = ' I look.\nAction: show(hire_id="H-5")', '\nAction: close(hire_id="H-5")'


@pytest.fixture
def agent(judge):
    @tool(read_only=True)
    def show(hire_id: str) -> dict:
        """Show a hire."""
        return {"hire_id": hire_id, "driver": "Ann"}

    @tool(read_only=True)
    def tariffs() -> dict:
        """List the daily rates."""
        return {"van": 80}

    @tool(read_only=False)
    def close(hire_id: str) -> str:
        """End a hire. Releases the $250 deposit."""
        return "ok"

    @tool(read_only=False)
    def extend(hire_id: str) -> str:
        """Add a week to a hire."""
        return "ok"

    def build(*replies):
        judge.believe("orders", "Close", "close it", "Don't")
        judge.blind_to = {"means"}
        judge.script(*replies)
        return build_agent([show, tariffs, close, extend], "small:2b")

    return build


def called(reply):
    return [call.tool for call in reply.calls]


def test_an_order_that_is_done_gets_no_further_look_up(agent):
    reply = agent('"close"', CLOSE, " I need more.\nAction: tariffs()", " Closed.").chat(
        "Close H-5"
    )
    assert (called(reply), reply.text) == (["close"], "Closed.")


def test_a_look_up_that_the_order_also_asks_for_runs(agent):
    chat = agent('"close"', CLOSE, " Now.\nAction: tariffs()", DONE, " Closed. A van is 80.")
    assert called(chat.chat("Close H-5 and tell me the daily rates")) == ["close", "tariffs"]


def test_a_second_write_needs_words_of_its_own(agent):
    chat = agent('"close"', CLOSE, ' Now.\nAction: extend(hire_id="H-5")', " Closed.")
    assert called(chat.chat("Close hire H-5")) == ["close"]


def test_a_write_that_is_named_only_to_be_ruled_out_does_not_run(agent):
    chat = agent('"close"', '\nAction: extend(hire_id="H-5")', CLOSE[8:], DONE, " Closed.")
    assert called(chat.chat("Don't extend H-5, just close it")) == ["close"]


@pytest.mark.parametrize(
    ("thought", "tools"),
    [("Ann drives it.", ["show"]), ("I still need the price.", ["show", "tariffs"])],
)
def test_a_list_is_not_fetched_for_a_thought_that_is_the_answer(agent, thought, tools):
    chat = agent(SHOW, f" {thought}\nAction: tariffs()", *[DONE] * (len(tools) - 1), " Ann.")
    assert called(chat.chat("Who has H-5?")) == tools


def test_a_question_about_a_write_is_answered_from_its_description(agent, judge):
    judge.believe("claims")
    answer = "The $250 deposit will be released."
    chat = agent(SHOW, f" Now.{CLOSE}", f" {answer}")
    reply = chat.chat("What happens to the deposit when H-5 is ended?")
    assert (called(reply), reply.text, reply.unsupported) == (["show"], answer, [])
    assert "says of close: End a hire. Releases the $250 deposit." in sent(judge.steps[-1])


def test_a_write_that_the_question_is_not_about_is_not_described(agent, judge):
    agent(SHOW, f" Now.{CLOSE}", " Ann.").chat("Who has H-5?")
    assert "says of close" not in sent(judge.steps[-1])
