import pytest

from fakes import Fail
from helpers import action, scripted
from surestep import SurestepError, build_agent, trace
from surestep.tracing.setup import flush
from surestep_tools.demo import add


def spans_of(collector, kind=None):
    assert flush() or collector.spans
    return [span for span in collector.spans if kind in (None, span.kind)]


def test_a_turn_is_one_agent_span_over_its_model_and_tool_calls(collector, ollama, asker):
    ollama.script("Thought: Sum them.\n" + action("add", a=1, b=2), "Answer: 3")
    assert trace() == collector.url
    asker(build_agent([add], name="sums"))("1+2?")
    first, tool, second, root = spans_of(collector)
    assert [(span.kind, span.name) for span in (root, first, tool, second)] == [
        *[("AGENT", "sums"), ("LLM", "plain:8b"), ("TOOL", "add"), ("LLM", "plain:8b")]
    ]
    assert {first.parent, tool.parent, second.parent} == {root.id}
    assert (root.attributes["input.value"], root.attributes["output.value"]) == ("1+2?", "3")
    assert tool.attributes["output.value"] == "3"
    assert "Sum them." in first.attributes["llm.output_messages.0.message.content"]
    assert first.attributes["llm.token_count.total"] == 110
    for index, message in enumerate(ollama.chats[1]["messages"]):
        assert (
            second.attributes[f"llm.input_messages.{index}.message.content"] == message["content"]
        )


def test_a_conversation_is_one_session(collector):
    trace()
    agent = scripted([], "a", "b", "c")
    links = [agent.chat("1").trace_url, agent.chat("2").trace_url]
    agent.reset()
    agent.chat("3")
    turns = spans_of(collector, "AGENT")
    sessions = [span.attributes["session.id"] for span in turns]
    assert sessions[0] == sessions[1] != sessions[2]
    assert links == [f"{collector.url}/redirects/traces/{span.trace}" for span in turns[:2]]


def test_errors_are_marked_keys_are_hidden_and_sizes_are_capped(collector, ollama, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2hunter2")

    def dump():
        return "hunter2hunter2 " * 400_000

    def broken():
        raise ValueError("hunter2hunter2")

    ollama.script("Action: dump(), broken()", Fail(500, {"error": "crashed"}))
    trace()
    with pytest.raises(SurestepError):
        build_agent([dump, broken], context_window=1_000_000).chat("Use hunter2hunter2")
    failed = {span.name: span.error for span in spans_of(collector) if span.error}
    assert set(failed) == {"broken", "plain:8b", "Agent"}
    assert "crashed" in failed["Agent"]
    assert b"hunter2" not in collector.raw
    assert len(collector.raw) < 200_000


def test_a_long_prompt_is_kept_whole(collector):
    trace()
    past = [pair for n in range(90) for pair in (("user", f"q{n}"), ("assistant", "a"))]
    scripted([], "Fine").conversation(past).chat("Last")
    [call] = spans_of(collector, "LLM")
    assert call.attributes["llm.input_messages.1.message.content"] == "q0"
    assert call.attributes["llm.input_messages.181.message.content"] == "Last"


def test_a_dead_collector_costs_one_warning(capsys):
    trace()
    agent = scripted([], "a", "b")
    for expected in "ab":
        assert agent.chat("Hi").text == expected
        assert not flush()
    assert capsys.readouterr().err.count("warning:") == 1


def test_the_collector_s_key_is_sent(collector, monkeypatch):
    monkeypatch.setenv("PHOENIX_API_KEY", "phoenix-key-1")
    trace(f"{collector.url}/v1/traces")
    scripted([], "a").chat("Hi")
    spans_of(collector)
    path, _, headers = collector.log[0]
    assert (path, headers["authorization"]) == ("/v1/traces", "Bearer phoenix-key-1")
