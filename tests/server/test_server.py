import asyncio
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai as sdk
import pytest

from fakes import Fail, Say
from helpers import action, scripted, sent
from serving import eventually, process, running
from surestep import ScriptedLLM, UsageError, build_agent, build_panel, create_app, tool
from surestep_tools.demo import add

KEY = "server-key-0123456789"
CHAT = "/v1/chat/completions"
SUM = (action("add", a=20, b=8), "Answer: It is 28.")
LONG = "word " * 40


def asking(question="Hi", model="Agent", **more):
    return {"model": model, "messages": [{"role": "user", "content": question}], **more}


def client(url, key="none"):
    return sdk.OpenAI(base_url=f"{url}/v1", api_key=key)


def streamed(url):
    chunks = client(url).chat.completions.create(**asking(stream=True))
    return [chunk.choices[0].delta.content for chunk in chunks if chunk.choices[0].delta.content]


class Hold:
    """A tool that runs until it is released or cancelled."""

    def __init__(self):
        self.started, self.cancelled, self.released = (threading.Event() for _ in range(3))

    async def hold(self) -> str:
        self.started.set()
        try:
            while not self.released.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return "done"


def test_the_official_client_lists_agents_and_panels_and_asks_them(served):
    panel = build_panel([ScriptedLLM("Paris"), ScriptedLLM("Lyon")], ScriptedLLM("They differ."))
    api = client(served([scripted([add], *SUM, name="数学"), panel]))
    assert [model.id for model in api.models.list()] == ["数学", "panel"]
    assert api.models.retrieve("数学").owned_by == "surestep"
    done = api.chat.completions.create(**asking("20+8?", "数学"), temperature=1, max_tokens=5)
    assert (done.choices[0].message.content, done.choices[0].finish_reason) == ("It is 28.", "stop")
    assert done.surestep["calls"][0]["observation"] == "28"
    text = api.chat.completions.create(**asking(model="PANEL")).choices[0].message.content
    assert "Paris" in text
    assert "Lyon" in text


def test_a_stream_has_a_role_the_steps_the_answer_and_then_the_usage(served, ollama):
    ollama.script(*SUM)
    api, options = client(served(build_agent([add]))), {"include_usage": True}
    *chunks, last = api.chat.completions.create(**asking(stream=True, stream_options=options))
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert deltas[0].role == "assistant"
    assert deltas[1].reasoning_content == "add(a=20, b=8) -> 28\n"
    assert "".join(delta.content or "" for delta in deltas) == "It is 28."
    assert [chunk.choices[0].finish_reason for chunk in chunks][-2:] == [None, "stop"]
    assert (last.choices, last.usage.total_tokens) == ([], 220)
    assert len({chunk.id for chunk in (*chunks, last)}) == 1


def test_a_long_answer_arrives_in_pieces_with_no_part_of_a_key(served, ollama, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-0123-4567-89")
    ollama.script(Say(f"Answer: {LONG}shop-0123-4567-89 end", delay=0.02))
    pieces = streamed(served(build_agent()))
    assert len(pieces) > 1
    assert "".join(pieces) == f"{LONG}[redacted] end"


def test_talk_before_a_call_and_an_answer_that_strict_refuses_are_not_streamed(served, openai):
    call = Say("Let me add those.", calls=[("add", {"a": 20, "b": 8})], delay=0.01)
    openai.script(call, "28", call, Say(f"{LONG} 29", delay=0.01), "28")
    assert streamed(served(build_agent([add], "openai:gpt-4o"))) == ["28"]
    assert streamed(served(build_agent([add], "openai:gpt-4o", strict=True))) == ["28"]


def test_history_and_orders_come_from_the_request_and_go_no_further(served, ollama):
    ollama.script("Ana", "No idea")
    api = client(served(build_agent(instructions="Be kind.")))
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "I am Ana."}]},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Think hard."},
        {"role": "user", "content": "Who am I?"},
    ]
    api.chat.completions.create(model="Agent", messages=messages)
    api.chat.completions.create(**asking("Who am I?"))
    first, second = map(sent, ollama.chats)
    assert all(part in first for part in ("Be kind.", "Be brief.", "I am Ana.", "Think hard."))
    assert "Ana" not in second
    assert "Be brief." not in second


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"{", "not a JSON object"),
        (b"\xff\xfe\xfd", "not a JSON object"),
        (b"[" * 100_000, "not a JSON object"),
        ({"model": "Agent"}, "messages: Field required"),
        ({"model": "Agent", "messages": []}, "messages"),
        ({"model": "Agent", "messages": ["hi"]}, "messages[0]"),
        ({"model": "Agent", "messages": [{"role": "assistant", "content": "x"}]}, "no question"),
        (asking(" "), "no question"),
        (asking(5), "messages[0].content"),
        (asking([{"type": "image_url", "image_url": {"url": "x"}}]), "only text"),
        (asking(stream="yes"), "stream"),
        (asking(n=2), "n:"),
        (asking("long " * 50_000), "context"),
        (asking("long " * 50_000, stream=True), "context"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_request_gets_a_400_in_openai_s_shape(served, body, named):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = httpx.post(served(scripted([])) + CHAT, content=content)
    assert response.status_code == 400
    assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    assert named in response.json()["error"]["message"]


def test_an_unknown_model_or_route_is_a_404_that_names_the_right_one(served):
    url = served(scripted([], name="maths"))
    with pytest.raises(sdk.NotFoundError, match="maths"):
        client(url).chat.completions.create(**asking(model="math"))
    assert "/v1/models" in httpx.get(f"{url}/models").json()["error"]["message"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_turn_is_an_error_that_the_client_does_not_send_again(served, ollama, stream):
    ollama.script(SUM[0], Fail(400, {"error": "the model broke"}))
    api = client(served(build_agent([add])))
    with pytest.raises(sdk.APIError, match="the model broke"):
        list(api.chat.completions.create(**asking(stream=stream)))
    assert len(ollama.chats) == 2


def test_with_a_key_only_the_cards_and_health_are_open(served, monkeypatch):
    monkeypatch.setenv("SURESTEP_API_KEY", KEY)
    url, card = served(scripted([], "Hello")), "/.well-known/agent-card.json"
    for path in ("/health", card, f"/agents/Agent{card}"):
        assert httpx.get(url + path, headers={"Host": "team.example"}).status_code == 200
    for headers in ({}, {"Authorization": "Bearer no"}, {"Authorization": b"Bearer \xe9"}):
        for path in (CHAT, "/", "/agents/Agent", f"/agents/Agent{card}"):
            assert httpx.post(url + path, json=asking(), headers=headers).status_code == 401
        for path in ("/v1/models", f"/v1/models{card}"):
            assert httpx.get(url + path, headers=headers).status_code == 401
    assert (
        client(url, KEY).chat.completions.create(**asking()).choices[0].message.content == "Hello"
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example"}, 403),
        ({"Host": "evil.example@localhost"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "LOCALHOST:1", "Origin": "http://[::1]:3000"}, 200),
    ],
)
def test_without_a_key_only_this_machine_is_let_in(served, headers, status):
    url = served(scripted([], "Hello"))
    assert httpx.post(url + CHAT, json=asking(), headers=headers).status_code == status


def test_a_large_body_is_refused_with_or_without_a_stated_length(served):
    url = served(scripted([]), max_body=1000)
    assert httpx.post(url + CHAT, content=b"x" * 1001).status_code == 413
    assert httpx.post(url, content=iter([b"x" * 600] * 2)).status_code == 413


def test_one_turn_too_many_gets_a_429_on_both_apis(served):
    held = Hold()
    url = served(scripted([held.hold], action("hold"), "Done", "Next"), max_turns=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(httpx.post, url + CHAT, json=asking(), timeout=60)
        assert held.started.wait(30)
        for path, body in ((CHAT, asking()), ("/", {"method": "SendMessage"})):
            refused = httpx.post(url + path, json=body)
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert httpx.get(f"{url}/health").json() == {"status": "ok", "turns": 1}
        held.released.set()
        assert first.result().status_code == 200
    assert httpx.post(url + CHAT, json=asking()).status_code == 200


def rpc(method, text="Hi", **params):
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}
    message |= params.pop("message", {})
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message, **params}}


def call(url, body):
    return httpx.post(url, json=body, headers={"A2A-Version": "1.0"}, timeout=60).json()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *((CHAT, asking(stream=stream)) for stream in (False, True)),
        *(("/", rpc(method)) for method in ("SendMessage", "SendStreamingMessage")),
    ],
)
def test_a_client_that_leaves_cancels_its_turn(served, path, body):
    held = Hold()
    url = served(scripted([held.hold], action("hold")))

    async def leave():
        async with httpx.AsyncClient(timeout=60, headers={"A2A-Version": "1.0"}) as http:
            request = asyncio.ensure_future(http.post(url + path, json=body))
            assert await asyncio.to_thread(held.started.wait, 30)
            request.cancel()
            await asyncio.wait([request])

    asyncio.run(leave())
    assert held.cancelled.wait(30)
    eventually(lambda: httpx.get(f"{url}/health").json()["turns"] == 0)


def test_an_a2a_context_has_a_memory_of_its_own(served, ollama):
    ollama.script("Hello", "Ana", "No idea")
    url = served(build_agent())
    task = call(url, rpc("SendMessage", "I am Ana"))["result"]["task"]
    assert task["status"]["state"] == "TASK_STATE_COMPLETED"
    assert task["artifacts"][0]["parts"] == [{"text": "Hello"}]
    call(url, rpc("SendMessage", "Who?", message={"contextId": task["contextId"]}))
    call(url, rpc("SendMessage", "Who?"))
    assert ["I am Ana" in sent(chat) for chat in ollama.chats] == [True, True, False]
    listing = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
    assert not call(url, listing)["result"]["tasks"]


def test_an_a2a_task_can_run_on_after_its_request_and_be_cancelled(served):
    held = Hold()
    url = served(scripted([held.hold], action("hold")))
    task = call(url, rpc("SendMessage", configuration={"returnImmediately": True}))["result"][
        "task"
    ]
    assert held.started.wait(30)
    assert httpx.get(f"{url}/health").json()["turns"] == 1
    cancel = {"jsonrpc": "2.0", "id": 2, "method": "CancelTask", "params": {"id": task["id"]}}
    assert call(url, cancel)["result"]["status"]["state"] == "TASK_STATE_CANCELED"
    assert held.cancelled.wait(30)


def test_a_client_of_a2a_0_3_is_understood(served):
    message = {"messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "Hi"}]}
    body = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}
    result = httpx.post(served(scripted([], "Hello")), json=body).json()["result"]
    assert result["artifacts"][0]["parts"][0]["text"] == "Hello"


def test_a_tool_that_needs_approval_is_denied(served):
    @tool(needs_approval=True)
    def pay() -> str:
        raise AssertionError

    done = httpx.post(served(scripted([pay], action("pay"), "No.")) + CHAT, json=asking()).json()
    assert done["surestep"]["calls"][0]["refused"]


def test_two_agents_of_one_name_are_refused():
    with pytest.raises(UsageError, match="two agents"):
        create_app([scripted([]), scripted([])])


def test_another_address_needs_a_key_and_a_busy_port_is_named(cli, ollama):
    ran = cli("serve", "--host", "0.0.0.0")
    assert (ran.code, "SURESTEP_API_KEY" in ran.err) == (1, True)
    assert "another --port" in cli("serve", "--port", ollama.url.rpartition(":")[2]).err
    assert "Check --host and --port" in cli("serve", "--port", 70000).err


def test_the_command_serves_a_config_and_lets_turns_finish_when_it_is_stopped(ollama):
    Path("surestep.toml").write_text(
        '[agents.open]\ntools = "demo"\nneeds_approval = "add"\npreapproved = "add"\n'
        '[agents.shut]\ntools = "demo"\nneeds_approval = "add"\n'
        '[agents.far]\nurl = "http://127.0.0.1:9"\n[panels.jury]\nmembers = ["open", "shut"]'
    )
    slow = Say("Answer: " + LONG, delay=0.05)
    ollama.script(*SUM, *SUM, slow, slow)
    with process("serve", "--port", 0, "--trust") as server, ThreadPoolExecutor() as pool:
        url = server.stdout.readline().strip()
        api = client(url)
        assert [model.id for model in api.models.list()] == ["open", "shut", "jury"]
        done = [api.chat.completions.create(**asking(model=name)) for name in ("open", "shut")]
        assert [each.surestep["calls"][0]["refused"] for each in done] == [False, True]
        plain = pool.submit(api.chat.completions.create, **asking(model="open"))
        options = {"json": rpc("SendStreamingMessage"), "headers": {"A2A-Version": "1.0"}}
        over_a2a = pool.submit(httpx.post, url, timeout=60, **options)
        eventually(lambda: len(ollama.chats) == 6)
        server.send_signal(signal.SIGTERM)
        assert plain.result().choices[0].message.content == LONG.strip()
        assert "TASK_STATE_COMPLETED" in over_a2a.result().text
        assert server.wait(30) == 0
        assert "Traceback" not in server.stderr.read()


def test_a_turn_that_outlasts_the_grace_gets_a_503_that_is_not_sent_again():
    held = Hold()
    with ThreadPoolExecutor() as pool:
        with running(lambda _: create_app(scripted([held.hold], action("hold")))) as url:
            asked = pool.submit(httpx.post, url + CHAT, json=asking(), timeout=60)
            assert held.started.wait(30)
        response = asked.result()
    assert (response.status_code, response.headers["x-should-retry"]) == (503, "false")


@pytest.mark.parametrize("body", [b"{", b'{"id": "\\ud800"}'])
def test_a2a_answers_broken_json_with_its_own_error(served, body):
    assert httpx.post(served(scripted([])), content=body).json()["error"]["code"] == -32700
