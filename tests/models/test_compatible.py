"""Finding out what a server for open models offers."""

import asyncio
import json
import math

import pytest

from fakes import FakeOpenAI, openai_error
from surestep import build_agent
from surestep.types import Message, Prompt

LLAMA = {"id": "m", "owned_by": "llamacpp", "meta": {"n_params": 2e9, "n_ctx": 4096, "size": 1}}


class LlamaServer(FakeOpenAI):
    """It fills in a template and completes plain text, as llama-server does."""

    listed = LLAMA
    honours = ("prompt", "logprobs", "json_schema")

    def handle(self, http):
        if http.path == "/apply-template":
            http.send({"prompt": "".join(f"<{m['content']}>" for m in http.body["messages"])})
        elif http.path == "/v1/completions":
            asked = {key for key in self.honours if http.body.get(key)}
            text = '"zebra"' if "json_schema" in asked else " 4," if "prompt" in asked else "1, 2"
            top = [{"token": " 4", "logprob": math.log(0.75)}]
            odds = {"content": [{"token": text, "top_logprobs": top}]}
            choice = {"text": text, "index": 0, "finish_reason": "stop"}
            choice["logprobs"] = odds if "logprobs" in asked else None
            data = (json.dumps({"choices": [choice]}), "[DONE]")
            http.stream((f"data: {item}\n\n" for item in data), "text/event-stream")
        else:
            super().handle(http)


@pytest.fixture
def llama(monkeypatch):
    with LlamaServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        yield server


def facts():
    return asyncio.run(build_agent([], "openai:m").model.facts())


def offers(found):
    return found.continues, found.token_probs, found.schemas


def test_llama_server_is_probed_once_and_its_small_model_is_guided(llama):
    found = facts()
    assert (offers(found), found.small, found.context_window) == ((True, True, True), True, 4096)
    assert facts() == found
    assert len(llama.bodies("/v1/completions")) == 3


def test_a_field_that_is_taken_and_ignored_does_not_count(llama):
    llama.honours = ("prompt",)
    assert offers(facts()) == (True, False, False)


def test_a_started_reply_follows_the_server_s_own_template_and_has_its_odds(llama):
    messages = (Message(role="user", content="Count."), Message(role="assistant", content="3,"))
    model = build_agent([], "openai:m").model
    done = asyncio.run(model.complete(Prompt(messages=messages, odds_after=""), lambda _: None))
    assert llama.bodies("/v1/completions")[-1]["prompt"] == "<Count.>3,"
    assert done.odds == {" 4": pytest.approx(0.75)}


def test_every_stop_is_sent(llama):
    messages = (Message(role="user", content="Count."), Message(role="assistant", content="3,"))
    prompt = Prompt(messages=messages, stop=tuple("abcdef"))
    asyncio.run(build_agent([], "openai:m").model.complete(prompt, lambda _: None))
    assert llama.bodies("/v1/completions")[-1]["stop"] == list("abcdef")


def test_an_agent_asks_for_the_list_of_models_once(openai):
    openai.script("Answer: Hello.", "Answer: Hello.")
    agent = build_agent([], "openai:m")
    agent.chat("Hi")
    agent.chat("Hi")
    assert len(openai.bodies("/v1/models")) == 1


def test_a_server_that_refuses_every_probe_still_answers(openai):
    openai.listed = {"id": "m", "owned_by": "vllm"}
    openai.script(*[openai_error(400, "unknown field")] * 3, "Answer: Hello.")
    assert build_agent([], "openai:m").chat("Hi").text == "Hello."
    assert "continue_final_message" not in openai.chats[-1]


def test_a_hosted_service_is_not_probed(openai):
    assert (facts().self_hosted, openai.chats) == (False, [])


@pytest.mark.parametrize(
    ("loaded", "context"), [([], 4096), ([{"model": "m", "context_length": 2048}], 2048)]
)
def test_ollama_s_own_context_is_kept_to_on_its_v1(openai, monkeypatch, loaded, context):
    usual = openai.handle
    openai.listed = {"id": "m", "owned_by": "library"}
    openai.handle = lambda http: (
        http.send({"models": loaded}) if http.path == "/api/ps" else usual(http)
    )
    openai.script("1", "1", "1")
    assert facts().context_window == context


def test_a_router_is_told_whose_template_to_fill_in(llama):
    facts()
    assert llama.bodies("/apply-template")[0]["model"] == "m"
