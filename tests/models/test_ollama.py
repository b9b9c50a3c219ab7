import asyncio

import pytest
from llama_index.llms.ollama import Ollama

from fakes import Fail, Say
from helpers import action, sent
from surestep import ServiceError, SurestepError, UsageError, build_agent, get_local_ollama
from surestep_tools.demo import add


@pytest.mark.parametrize("own", [False, True], ids=["spec", "the user's own Ollama"])
def test_requests_carry_a_fixed_context_a_stop_and_a_cap(ollama, own):
    ollama.script(action("add", a=1, b=2), "Answer: 3")
    llm = Ollama("plain:8b", base_url=ollama.url) if own else "ollama:plain:8b"
    reply = build_agent([add], llm).chat("1+2?")
    for chat in ollama.chats:
        options = chat["options"]
        assert (options["num_ctx"], options["num_predict"]) == (8192, 1024)
        assert options["stop"] == ["\nObservation:"]
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (200, 20)


@pytest.mark.parametrize(
    ("size", "capabilities", "protocol"),
    [
        ("1.7B", ["completion"], "guided"),
        ("361.82M", ["completion", "tools"], "guided"),
        ("4.7B", ["completion", "tools"], "native"),
        ("12B", ["completion"], "react"),
    ],
)
def test_auto_suits_the_model(ollama, size, capabilities, protocol):
    ollama.add("m", size, capabilities)
    called = next(e for e in build_agent([add], "m").stream("Hi") if e.type == "model_called")
    assert called.protocol == protocol


def test_native_calls_go_and_come_back(ollama):
    ollama.add("able", capabilities=["completion", "tools"])
    ollama.script(Say(calls=[("add", {"a": "1", "b": 2}), ("add", {"a": 3, "b": 4})]), "3 and 7")
    reply = build_agent([add], "able").chat("Two sums")
    assert [call.result for call in reply.calls] == [3, 7]
    assert ollama.chats[0]["tools"][0]["function"]["parameters"]["properties"]["a"] == {
        "type": "number"
    }
    results = [m["content"] for m in ollama.chats[1]["messages"] if m["role"] == "tool"]
    assert results == ["3", "7"]


def test_an_answer_that_hits_the_cap_says_so(ollama):
    ollama.script(Say("Answer: Once upon a", end="length"))
    assert build_agent([add]).chat("A story").status == "truncated"


def test_a_call_that_hits_the_cap_does_not_run(ollama):
    ollama.script(Say("Action: add\nAction Input: a=1, b=2", end="length"), "Sorry")
    assert build_agent([add]).chat("1+25?").calls == []


def test_a_model_stuck_on_one_token_is_not_a_broken_server(ollama):
    ollama.script(Say("Answer: Ha" + " ha" * 31, end="silence"))
    assert build_agent([add]).chat("Laugh").status == "truncated"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Say("Answer: It is", end="drop"), "cut off half way"),
        (Say("Answer: It is", end="silence"), "cut off half way"),
        (Say("Answer: It is", end="error"), "cut off half way.*runner stopped"),
        (Fail(500, {"error": "model requires more system memory"}), "smaller model"),
        (Fail(404, {"error": "model 'plain:8b' not found"}), "ollama pull plain:8b"),
    ],
)
def test_a_fault_is_explained_and_not_retried_and_the_conversation_survives(ollama, fault, message):
    ollama.script("Hello.", fault, "Back.")
    agent = build_agent([add])
    agent.chat("First")
    with pytest.raises(SurestepError, match=message):
        agent.chat("Second")
    assert agent.chat("Third").text == "Back."
    assert "First" in sent(ollama.chats[-1])


def test_a_busy_server_is_tried_again(ollama):
    ollama.script(Fail(503, {"error": "server busy, please try again."}), "Here.")
    assert build_agent([add]).chat("Hi").text == "Here."


def test_native_on_a_model_without_tools_says_what_to_do(ollama):
    with pytest.raises(SurestepError, match=r"does not support tools.\nTry another protocol"):
        build_agent([add], protocol="native").chat("Hi")


def test_a_dead_ollama_host_is_named(dead_url):
    with pytest.raises(ServiceError, match=rf"{dead_url[7:]} \(from OLLAMA_HOST\)"):
        build_agent([add])


def test_options_reach_the_llm_and_unknown_ones_are_refused(ollama):
    assert get_local_ollama(context_window=2048).context_window == 2048
    with pytest.raises(UsageError, match="Did you mean temperature"):
        get_local_ollama(temprature=1)


def test_an_ollama_that_is_too_old_for_a_model_is_named(ollama):
    error = {"error": "pull model manifest: 412: it requires a newer version of Ollama"}
    ollama._pull = lambda http, _: ollama._lines(http, [error])
    with pytest.raises(UsageError, match=r"Ollama 0\.24\.0 at .* is too old for next:4b"):
        build_agent([], "next:4b")
    ollama.script(Fail(500, {"error": "unknown model architecture: 'next'"}))
    with pytest.raises(UsageError, match="too old for plain:8b"):
        build_agent([], "plain:8b").chat("Hi")


def test_no_schema_is_counted_on_where_this_release_would_ignore_it(ollama):
    ollama.add("thinker:4b", capabilities=("completion", "thinking"))
    found = [asyncio.run(build_agent([], m).model.facts()) for m in ("plain:8b", "thinker:4b")]
    assert [facts.schemas for facts in found] == [True, False]
