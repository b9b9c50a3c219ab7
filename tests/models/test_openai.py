import pytest
from llama_index.llms.openai import OpenAI

from fakes import Say, openai_error
from helpers import action
from surestep import SurestepError, UsageError, build_agent
from surestep_tools.demo import add

AT_ONCE = {"retry-after-ms": "1"}


def test_an_id_that_llama_index_lacks_works_and_is_sent_nothing_it_refuses(openai):
    openai.script(action("add", a=1, b=2) + "\nObservation: 9", "Answer: 3")
    reply = build_agent([add], "openai:gpt-6.3-astra", protocol="react").chat("1+2?")
    assert (reply.calls[0].result, reply.usage.tokens) == (3, 220)
    assert not {"temperature", "stop", "tools", "max_tokens"} & set(openai.chats[0])
    assert openai.chats[0]["max_completion_tokens"] == 16384


def test_a_compatible_server_needs_no_key_and_gets_a_stop_and_a_cap(openai, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    openai.script("Hi.")
    assert build_agent([add], "openai:my/model").chat("Hi").text == "Hi."
    assert (openai.chats[0]["stop"], openai.chats[0]["max_tokens"]) == (["\nObservation:"], 1024)


def test_a_field_that_the_server_refuses_is_left_out_from_then_on(openai):
    openai.script(openai_error(400, "no", "unsupported_value", "temperature"), "One", "Two")
    agent = build_agent([add], "openai:new-model")
    assert [agent.chat("Hi").text for _ in range(2)] == ["One", "Two"]
    assert ["temperature" in chat for chat in openai.chats] == [True, False, False]


@pytest.mark.parametrize("own", [False, True], ids=["spec", "the user's own OpenAI"])
def test_every_native_call_is_answered_by_its_id(openai, own):
    same = ("add", {"a": 1, "b": 2})
    openai.script(Say(calls=[same, same], end="tool_calls"), "3", "Yes")
    llm = OpenAI("gpt-4.1", api_base=f"{openai.url}/v1") if own else "openai:gpt-4.1"
    agent = build_agent([add], llm)
    assert [call.result for call in agent.chat("1+2?").calls] == [3]
    agent.chat("Sure?")
    for chat in openai.chats[1:]:
        asked = [call["id"] for m in chat["messages"] for call in m.get("tool_calls", ())]
        assert asked == [m["tool_call_id"] for m in chat["messages"] if m["role"] == "tool"] != []


def test_a_tool_may_have_a_name_that_the_provider_would_refuse(openai):
    def 加法(a: int, b: int):  # noqa: N802
        return a + b

    def call_it(body):
        name = body["tools"][0]["function"]["name"]
        return Say(calls=[(name, {"a": 1, "b": 2})] * name.isascii())

    openai.script(call_it, "3")
    assert str(build_agent([加法], "openai:gpt-4.1").chat("1+2?").calls) == "[加法(a=1, b=2) -> 3]"


def test_native_arguments_that_were_cut_off_do_not_run(openai):
    openai.script(Say(calls=[("add", '{"a": 1, "b": 2')], end="length"), "Sorry")
    assert build_agent([add], "openai:gpt-4.1").chat("1+25?").calls == []
    assert "cut off" in openai.chats[1]["messages"][-1]["content"]


def test_a_passing_fault_is_retried(openai):
    openai.script(*(openai_error(code, "later", headers=AT_ONCE) for code in (429, 503)), "Here.")
    assert build_agent([], "openai:gpt-4.1").chat("Hi").text == "Here."


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        (openai_error(401, "Bad key sk-test-0123456789"), 1, "Check that OPENAI_API_KEY"),
        (openai_error(404, "No such model", "model_not_found"), 1, "does not know the model"),
        (openai_error(429, "Spent", "insufficient_quota"), 1, "no quota left"),
        (openai_error(429, "Slow down", headers=AT_ONCE), 3, "rate limit"),
        (openai_error(429, "Slow down", headers={"retry-after": "90"}), 1, "Wait 90 s"),
        (openai_error(500, "sk-test-0123456789 broke", headers=AT_ONCE), 3, "HTTP 500"),
        (Say("It is", end="drop"), 1, "cut off half way"),
        (Say("It is", end="silence"), 1, "cut off half way"),
        (Say("It is", end="error"), 1, "cut off half way"),
        (Say("No.", end="refusal"), 1, "refused to answer"),
    ],
)
def test_each_fault_is_named_in_two_lines_without_the_key(openai, fault, requests, message):
    openai.script(*[fault] * 5)
    with pytest.raises(SurestepError, match=message) as raised:
        build_agent([], "openai:gpt-5.4").chat("Hi")
    assert len(openai.chats) == requests
    assert "sk-test" not in str(raised.value)
    assert str(raised.value).count("\n") <= 1


def test_a_missing_key_is_named():
    with pytest.raises(UsageError, match="OPENAI_API_KEY is not set"):
        build_agent([], "openai:gpt-6-luna")


def test_a_dead_server_is_named(monkeypatch, dead_url):
    monkeypatch.setenv("OPENAI_BASE_URL", dead_url)
    with pytest.raises(SurestepError, match=f"no server answers at {dead_url}"):
        build_agent([], "openai:m").chat("Hi")


def test_a_key_alone_never_moves_a_question_off_the_machine(openai, ollama):
    ollama.script("Local.")
    assert build_agent([]).chat("Hi").text == "Local."
    assert openai.log == []
