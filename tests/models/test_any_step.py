"""Any model can take over any step, and each gets back what it has signed."""

import io

import pytest
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from PIL import Image

from fakes import Say, openai_error
from surestep import UsageError, build_agent
from surestep_tools.demo import add

ADD = Say(calls=[("add", {"a": 1, "b": 2})])


@pytest.mark.parametrize(
    ("provider", "name"),
    [("anthropic", "claude-9"), ("gemini", "gemini-9"), ("openai", "gpt-5.4"), ("openai", "gpt-9")],
)
def test_a_fallback_takes_over_after_a_native_call_by_ollama(ollama, request, provider, name):
    hosted = request.getfixturevalue(provider)
    ollama.add("native:8b", capabilities=("completion", "tools"))
    ollama.script(*[ADD] * 4)
    hosted.script("It is 3.")
    reply = build_agent([add], "native:8b", fallback=f"{provider}:{name}").chat("Add 1 and 2")
    assert (reply.text, reply.fallback) == ("It is 3.", name)
    assert provider == "gemini" or str(hosted.log[-1][1]).count(reply.calls[0].id) == 2


def test_a_model_that_needs_responses_gets_its_reasoning_back_and_nothing_is_stored(openai):
    openai.script(ADD, "It is 3.")
    reply = build_agent([add], "openai:gpt-6.3-astra").chat("Add 1 and 2")
    last = openai.bodies("/v1/responses")[-1]
    kinds = [item.get("type", "message") for item in last["input"]]
    assert kinds[-3:] == ["reasoning", "function_call", "function_call_output"]
    assert (reply.text, last["store"], reply.usage.prompt_tokens >= 200) == (
        "It is 3.",
        False,
        True,
    )


def test_a_gateway_with_no_responses_is_asked_by_chat(openai):
    openai.script(openai_error(404, "no such route"), ADD, "It is 3.")
    assert build_agent([add], "openai:gpt-6-luna").chat("Add 1 and 2").text == "It is 3."
    assert openai.chats[-1]["reasoning_effort"] == "none"


def test_what_precedes_claude_s_thinking_stays_as_it_was_and_is_cached(anthropic):
    def picture():
        Image.new("RGB", (2, 2)).save(data := io.BytesIO(), "PNG")
        return ImageBlock(image=data.getvalue())

    def chart(n: int):
        """Draw a chart."""
        return picture()

    anthropic.script(*(Say(calls=[("chart", {"n": n})], thinking="") for n in (1, 2)), "Alike.")
    question = ChatMessage(blocks=[TextBlock(text="Are charts 1 and 2 like this?"), picture()])
    agent = build_agent([chart], "anthropic:claude-9")
    assert list(agent.conversation().stream(question))[-1].reply.text == "Alike."
    first, second, third = (chat["messages"] for chat in anthropic.chats)
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert str(third).count("'image'") == 3
    assert anthropic.chats[0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("spec", ["openai:gpt-4", "openai:o1", "anthropic:claude-sonnet-4-5"])
def test_a_model_that_its_sdk_lists_as_closed_is_refused(spec):
    with pytest.raises(UsageError, match=f"retired.\nUse {spec.partition(':')[0]}:"):
        build_agent([], spec)


def test_continue_keeps_the_fallback_and_the_limits(cli, ollama, anthropic):
    ollama.script("Hello.", *[""] * 6)
    anthropic.script("Hello again.")
    cli("ask", "--fallback", "anthropic:claude-9", "--context-window", 4000, "Hi")
    assert cli("ask", "-c", "Hi again").out == "Hello again.\n"
    assert ollama.chats[-1]["options"]["num_ctx"] == 4000
