"""Each maker's real SDK, against a loopback server."""

import sys
import types

import pytest

from fake_hosted import anthropic_error, gemini_error
from fakes import Say, openai_error
from helpers import action
from surestep import ModelError, ServiceError, UsageError, build_agent
from surestep.models.providers import access
from surestep_tools.demo import add, multiply

SPECS = {"anthropic": "anthropic:claude-next-9", "gemini": "gemini:gemini-9-next"}
ERRORS = {
    "anthropic": {
        "key": anthropic_error(401, "authentication_error", "invalid key sk-ant-test-0123456789"),
        "model": anthropic_error(404, "not_found_error", "model: claude-next-9"),
        "busy": anthropic_error(429, "rate_limit_error", "Slow down", {"retry-after": "0"}),
        "limit": anthropic_error(429, "rate_limit_error", "Slow down", {"retry-after": "37"}),
    },
    "gemini": {
        "key": gemini_error(400, "INVALID_ARGUMENT", "API key not valid."),
        "model": gemini_error(404, "NOT_FOUND", "models/gemini-9-next is not found"),
        "busy": gemini_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded", "0s"),
        "limit": gemini_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded", "37s"),
    },
}


@pytest.fixture(params=SPECS)
def hosted(request):
    server = request.getfixturevalue(request.param)
    server.spec, server.errors = SPECS[request.param], ERRORS[request.param]
    return server


def test_an_unknown_id_makes_parallel_native_calls_and_remembers_the_turn(hosted):
    both = [("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4})]
    hosted.script(Say("Adding.", both), Say(calls=[("multiply", {"a": 3, "b": 7})]), "21.", "Yes.")
    agent = build_agent([add, multiply], hosted.spec)
    reply = agent.chat("(1+2)*(3+4)?")
    assert ([call.result for call in reply.calls], reply.text) == ([3, 7, 21], "21.")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (300, 30)
    assert agent.chat("Sure?").text == "Yes."
    assert "(1+2)*(3+4)?" in str(hosted.chats[-1])


def test_a_tool_is_described_whole_even_with_a_dict(hosted):
    def label(tags: dict[str, int]):
        """Attach tags.

        They are kept for a week.
        """

    hosted.script("No.")
    build_agent([label], hosted.spec).chat("Hello")
    offered = str(hosted.chats[0]["tools"])
    assert all(part in offered for part in ("Attach tags.", "a week", "'tags'"))


def test_react_sends_its_stop_sequence(hosted):
    hosted.script(action("add", a=1, b=2), "Answer: 3")
    assert build_agent([add], hosted.spec, protocol="react").chat("1+2?").calls[0].result == 3
    assert "['\\nObservation:']" in str(hosted.chats[0])


def test_a_short_rate_limit_is_waited_out(hosted):
    hosted.script(hosted.errors["busy"], "Hello.")
    assert build_agent([], hosted.spec).chat("Hi").text == "Hello."


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("key", UsageError, "refused the key.*\n.*API_KEY"),
        ("model", UsageError, "does not know the model"),
        ("limit", ServiceError, "rate limit.*\nWait 37 s"),
        (Say("Half an", end="drop"), ServiceError, "cut off"),
        (Say("Half an", end="silence"), ServiceError, "cut off"),
        (Say("Half an", end="error"), ServiceError, "cut off.*verloaded"),
        (Say(end="refusal"), ModelError, "refused to answer"),
    ],
)
def test_a_fault_is_one_request_and_a_clear_error(hosted, fault, kind, words):
    hosted.script(hosted.errors[fault] if isinstance(fault, str) else fault)
    with pytest.raises(kind, match=words) as raised:
        build_agent([], hosted.spec).chat("Hi")
    assert len(hosted.chats) == 1
    assert "0123456789" not in str(raised.value)


def test_an_answer_that_reaches_the_cap_is_kept(hosted):
    hosted.script(Say("A long ans", end="length"))
    reply = build_agent([], hosted.spec).chat("Hi")
    assert (reply.text, reply.status) == ("A long ans", "truncated")


def test_a_call_that_claude_did_not_finish_is_not_run(anthropic):
    anthropic.script(Say(calls=[("add", '{"a": 1, "b": 20')], end="length"), "I cannot.")
    assert build_agent([add], SPECS["anthropic"]).chat("1+2000?").calls == []


def test_an_overload_before_any_text_is_tried_again(anthropic):
    anthropic.script(Say(end="error"), "Hello.")
    assert build_agent([], SPECS["anthropic"]).chat("Hi").text == "Hello."


def test_a_bearer_token_works_in_place_of_a_key(anthropic, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-0123456789")
    anthropic.script("Hello.")
    build_agent([], SPECS["anthropic"]).chat("Hi")
    headers = {name.lower(): value for name, value in anthropic.log[0][2].items()}
    assert (headers["authorization"], headers.get("x-api-key")) == ("Bearer token-0123456789", None)


def test_a_prompt_that_gemini_blocks_is_a_refusal(gemini):
    gemini.script(Say(end="blocked"))
    with pytest.raises(ModelError, match="refused"):
        build_agent([], SPECS["gemini"]).chat("Hi")


def test_a_stop_sequence_that_gemini_refuses_is_left_out(gemini):
    gemini.script(gemini_error(400, "INVALID_ARGUMENT", "stop_sequences: unsupported"), "Answer: 3")
    assert build_agent([add], SPECS["gemini"], protocol="react").chat("1+2?").text == "3"
    assert "stopSequences" not in gemini.chats[1]["generationConfig"]


@pytest.mark.parametrize(
    ("spec", "successor"),
    [
        ("anthropic:claude-3-5-sonnet-20240620", "anthropic:claude-sonnet"),
        ("anthropic:claude-3-haiku-20240307", "anthropic:claude-haiku"),
        ("gemini:gemini-1.5-pro-002", "gemini:gemini-4"),
        ("gemini:models/gemini-1.5-flash-latest", "flash-lite"),
        ("openai:gpt-3.5-turbo", "openai:gpt-6"),
    ],
)
def test_a_retired_id_names_its_successor(spec, successor):
    with pytest.raises(UsageError, match=f"retired.\nUse .*{successor}"):
        build_agent([], spec)


def test_a_compatible_server_may_use_a_retired_name_until_it_says_otherwise(openai):
    openai.script("Hello.", openai_error(404, "no such model"))
    agent = build_agent([], "openai:gpt-3.5-turbo")
    assert agent.chat("Hi").text == "Hello."
    with pytest.raises(UsageError, match="retired"):
        agent.chat("Hi")


@pytest.mark.parametrize("provider", SPECS)
def test_a_missing_extra_names_the_install_command(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, f"surestep.models.{provider}", None)
    with pytest.raises(UsageError, match=r"pip install .*llama-index-llms-"):
        build_agent([], SPECS[provider])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_comes_from_a_dotenv_file(gemini, monkeypatch, tmp_path, encoding):
    monkeypatch.delenv("GEMINI_API_KEY")
    text = 'export GEMINI_API_KEY="from-file-0123"\r\n# 密钥\r\nnot a setting\r\n'
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    gemini.script("Hello.")
    build_agent([], SPECS["gemini"]).chat("Hi")
    assert "from-file-0123" in gemini.log[0][2].values()


def test_a_dotenv_file_can_direct_its_own_key_but_not_the_environment_s(monkeypatch, tmp_path):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=file-key\nOPENAI_BASE_URL=http://localhost:1/v1")
    assert access("openai").url == "http://localhost:1/v1"
    monkeypatch.setenv("OPENAI_API_KEY", "real-key")
    assert (access("openai").key, access("openai").at_home) == ("real-key", True)


def test_a_key_comes_from_colab_s_secrets(monkeypatch):
    colab = types.ModuleType("google.colab")
    colab.userdata = types.SimpleNamespace(get={"GEMINI_API_KEY": "from-colab"}.__getitem__)
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    assert (access("gemini").key, access("openai").key) == ("from-colab", "")


def test_gemini_s_own_call_ids_go_back_with_the_results_and_its_thinking_is_counted(gemini):
    gemini.gives_ids = True
    gemini.script(Say(calls=[("add", {"a": 1, "b": 2})]), Say("3", thinking="one two three"))
    reply = build_agent([add], SPECS["gemini"]).chat("1+2?")
    assert gemini.chats[1]["contents"][-1]["parts"][0]["functionResponse"]["id"] == "call_4162770"
    assert reply.usage.completion_tokens == 23


def test_claude_s_signed_thinking_goes_back_though_it_has_no_text(anthropic):
    anthropic.script(Say(calls=[("add", {"a": 1, "b": 2})], thinking=""), "3")
    build_agent([add], SPECS["anthropic"]).chat("1+2?")
    block = anthropic.chats[1]["messages"][1]["content"][0]
    assert (block["type"], block["thinking"], block["signature"]) == ("thinking", "", "signed")
