"""The Responses API, through the official client."""

import httpx
import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from fakes import Fail, Say
from helpers import action, sent
from serving import running
from surestep import build_agent, create_app
from surestep.proxy.app import create_proxy
from surestep.server import response_requests
from surestep_tools.demo import add

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
ADD = {"type": "function", "name": "add", "parameters": NUMBERS, "strict": False}


@pytest.fixture
def connect(ollama, stack):
    def start(app):
        url = stack.enter_context(running(lambda _: app))
        return openai.OpenAI(base_url=f"{url}/v1", api_key="x", max_retries=0).responses

    return start


@pytest.fixture
def agent(connect):
    return connect(create_app(build_agent([add], "plain:8b", name="agent")))


@pytest.fixture
def proxy(connect):
    return connect(create_proxy(build_agent([], "plain:8b")))


def test_a_conversation_goes_on_by_its_id_with_only_the_latest_instructions(agent, ollama):
    ollama.script(action("add", a=20, b=8), "Answer: 28", "Answer: Yes.", "Answer: Hello.")
    first = agent.create(model="agent", input="Add 20 and 8", instructions="Be brief.")
    assert (Response.model_validate(first.to_dict()).output_text, first.usage.total_tokens > 0) == (
        "28",
        True,
    )
    agent.create(model="agent", input="Sure?", previous_response_id=first.id)
    agent.create(model="agent", input="Hi")
    seen = [("Add 20" in sent(chat), "Be brief." in sent(chat)) for chat in ollama.chats[1:]]
    assert seen == [(True, True), (True, False), (False, False)]


def test_a_response_that_is_not_kept_is_named(agent, ollama, monkeypatch):
    ollama.script("Answer: A.", "Answer: B.")
    unkept = agent.create(model="agent", input="Hi", store=False)
    old = agent.create(model="agent", input="Hi")
    for response in (unkept, old):
        with pytest.raises(openai.BadRequestError, match="is not kept"):
            agent.create(model="agent", input="And?", previous_response_id=response.id)
        monkeypatch.setattr(response_requests, "_KEPT_SECONDS", -1)


def test_a_streamed_call_and_its_output_lead_to_a_streamed_answer(proxy, ollama):
    ollama.script(action("add", a=20, b=8), "Answer: It is 28.")
    with proxy.stream(model="any", input="Add 20 and 8", tools=[ADD]) as stream:
        first = stream.get_final_response()
    [call] = first.output
    assert (call.name, call.arguments) == ("add", '{"a": 20, "b": 8}')
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "28"}
    events = list(
        proxy.create(
            model="any", input=[result], tools=[ADD], previous_response_id=first.id, stream=True
        )
    )
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert "".join(e.delta for e in events if e.type.endswith("text.delta")) == "It is 28."
    assert events[-1].response.output_text == "It is 28."


class Sum(BaseModel):
    total: int


def test_an_answer_is_typed_or_cut_as_asked(agent, ollama):
    ollama.script(action("add", a=20, b=8), "Answer: 28", '{"total": 28}', "Answer: One two three.")
    assert (
        agent.parse(model="agent", input="Add 20 and 8", text_format=Sum).output_parsed.total == 28
    )
    cut = agent.create(model="agent", input="Count", max_output_tokens=2)
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"include": ["message.output_text.logprobs"]}, "include[0]"),
        ({"input": [{"type": "item_reference", "id": "x"}]}, "input[0].type"),
        ({"input": [{"type": "function_call_output", "call_id": "x", "output": "1"}]}, "input"),
        ({"input": [{"role": "user", "content": [{"type": "input_image"}]}]}, "input"),
        ({"input": []}, "input"),
        ({"input": 5}, "input"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(proxy, fields, param):
    url = f"{proxy._client.base_url}responses"
    reply = httpx.post(url, json={"model": "any", "input": "Hi"} | fields)
    assert (reply.status_code, reply.json()["error"]["param"]) == (400, param)


def test_an_agent_refuses_the_client_s_tools(agent):
    with pytest.raises(openai.BadRequestError, match="surestep proxy"):
        agent.create(model="agent", input="Hi", tools=[ADD])


def test_a_failure_has_a_status_or_else_ends_the_stream_with_an_error(agent, ollama):
    ollama.script(
        Fail(500, {"error": "out of order"}), Say("Answer: " + "word " * 9 + "x" * 130, end="error")
    )
    with pytest.raises(openai.InternalServerError, match="out of order"):
        agent.create(model="agent", input="Hi", stream=True)
    with pytest.raises(openai.APIError, match="runner stopped"):
        list(agent.create(model="agent", input="Hi", stream=True))
