"""A local model reads its prompt before the first question."""

import threading

import pytest

from fakes import Fail
from helpers import sent
from surestep import build_agent
from surestep.agent.warming import WarmUp


def warm_up(agent, judge, reply):
    """As for a person who is slow to type."""
    read = threading.Event()
    judge.script(lambda _: read.set() or reply)
    warming = WarmUp(agent)
    assert read.wait(60)
    warming.finish()


@pytest.mark.parametrize(
    "reply", [' So.\nAction: scrap(sku="BX-20")', Fail(400, {"error": "full"})]
)
def test_the_first_question_extends_what_was_read(stock_judge, room, reply):
    agent = build_agent(room.tools, "small:2b", instructions="Be brief.")
    warm_up(agent, stock_judge, reply)
    stock_judge.believe("general")
    stock_judge.script(" I know.", " Paris.")
    assert agent.chat("What is the capital of France?").text == "Paris."
    ahead, first, _ = stock_judge.steps
    assert ahead["options"]["num_predict"] == 1
    start = sent(ahead).rpartition("Hello")[0]
    assert "Be brief." in start
    assert sent(first).startswith(f"{start}What is the capital")
    assert room.writes == []


@pytest.mark.parametrize(("model", "has_tools"), [("local:8b", True), ("small:2b", False)])
def test_a_short_prompt_is_not_read_ahead(judge, room, model, has_tools):
    WarmUp(build_agent(room.tools if has_tools else [], model))._work.result(60)
    assert judge.chats == []
