import json

import httpx
import pytest

from helpers import action, scripted, sent
from surestep import build_agent
from surestep_tools.demo import add

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def ask(url, *contents, **more):
    roles = ["user", "assistant"] * len(contents)
    messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]
    body = {"model": "Agent", "messages": messages, **more}
    return httpx.post(f"{url}/v1/chat/completions", json=body, timeout=60)


def said(response):
    if "stream" not in response.headers["content-type"]:
        [choice] = response.json()["choices"]
        return choice["message"]["content"], choice["finish_reason"]
    lines = [line[6:] for line in response.text.splitlines() if line.startswith("data: {")]
    choices = [json.loads(line)["choices"][0] for line in lines]
    return "".join(c["delta"].get("content", "") for c in choices), choices[-1]["finish_reason"]


@pytest.mark.parametrize(
    ("question", "more"),
    [
        ("Send Ann the plan", {"tool_choice": "none"}),
        ("Write a title.\n<chat_history>\nUSER: Send Ann the plan\n</chat_history>", {}),
    ],
)
def test_no_tool_runs_for_tool_choice_none_or_a_request_about_the_chat(served, question, more):
    mailed = []

    def send(to: str):
        mailed.append(to)

    url = served(scripted([send], action("send", to="Ann"), "The plan"))
    assert (ask(url, question, **more).status_code, mailed) == (200, [])


def test_a_choice_of_the_client_s_own_tool_is_refused(served):
    error = ask(served(scripted([add])), "Hi", tool_choice="required").json()["error"]
    assert error["param"] == "tool_choice"


@pytest.mark.parametrize("stream", [False, True])
def test_the_cap_and_the_stop_cut_the_answer(served, ollama, stream):
    text = " ".join(["one", "two", "three", "four"] * 20) + " END five"
    ollama.script(text, text)
    url = served(build_agent())
    assert said(ask(url, "Count", max_tokens=3, stream=stream)) == ("one two three", "length")
    assert said(ask(url, "Count", stop=[" END"], stream=stream)) == (text[:-9], "stop")


def test_a_picture_is_refused_in_the_question_and_passed_over_in_the_history(served, ollama):
    ollama.script("Yes.")
    url, content = served(build_agent()), [{"type": "text", "text": "A cat?"}, PICTURE]
    assert ask(url, content).status_code == 400
    assert said(ask(url, content, "I cannot see it.", "Do cats purr?")) == ("Yes.", "stop")
    assert "A cat?" in sent(ollama.chats[0])
