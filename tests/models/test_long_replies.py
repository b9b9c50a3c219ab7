"""Replies that reach the cap, or would."""

import pytest

from fakes import Say
from helpers import action, sent
from surestep import ModelError, build_agent
from surestep.models.repetition import LoopWatch
from surestep_tools.demo import add

LAP = "I should think about which tool to use here. "


@pytest.mark.parametrize(
    "reply", [Say(thinking="Let me see", end="length"), Say("<think>Let me see", end="length")]
)
def test_a_model_that_only_thinks_is_asked_once_and_the_cap_is_named(openai, reply):
    openai.script(reply, "Answer: 3")
    with pytest.raises(ModelError, match=r"cap of 1,024 tokens.*\n.*--max-tokens"):
        build_agent([add], "openai:thinker").chat("1+2?")
    assert build_agent([add], "openai:thinker", max_tokens=3000).chat("1+2?").text == "3"
    assert [chat["max_tokens"] for chat in openai.chats] == [1024, 3000]


def test_a_loop_is_broken_off_as_it_streams_and_is_not_shown_again(ollama):
    ollama.script(Say(f"Thought: {LAP * 2000}", delay=0.001), action("add", a=1, b=2), "Answer: 3")
    assert build_agent([add]).chat("1+2?").text == "3"
    assert ollama.hung_up.wait(10)
    assert sent(ollama.chats[1]).count(LAP) < 10


def test_a_long_list_is_no_loop():
    watch = LoopWatch()
    assert not any(watch.sees_one(f"{n}. The item is in stock.\n") for n in range(2000))


@pytest.mark.parametrize(("model", "route"), [("gpt-5.5", "chat"), ("gpt-5.6-terra", "responses")])
def test_tools_go_by_the_route_on_which_the_model_takes_them(openai, model, route):
    openai.script("Answer: Hello.")
    build_agent([add], f"openai:{model}").chat("Hi")
    assert openai.bodies(f"/v1/{route}")[0]["tools"]
