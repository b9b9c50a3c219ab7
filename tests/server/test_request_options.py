import json

import httpx
import pytest

from fakes import Say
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
    url = served(build_agent([], "plain:8b"))
    assert said(ask(url, "Count", max_tokens=3, stream=stream)) == ("one two three", "length")
    assert said(ask(url, "Count", stop=[" END"], stream=stream)) == (text[:-9], "stop")


def test_a_picture_is_refused_in_the_question_and_passed_over_in_the_history(served, ollama):
    ollama.script("Yes.")
    url, content = served(build_agent()), [{"type": "text", "text": "A cat?"}, PICTURE]
    assert ask(url, content).status_code == 400
    assert said(ask(url, content, "I cannot see it.", "Do cats purr?")) == ("Yes.", "stop")
    assert "A cat?" in sent(ollama.chats[0])


def first_words(url, question):
    body = {"model": "Agent", "messages": [{"role": "user", "content": question}], "stream": True}
    response = httpx.post(f"{url}/v1/chat/completions", json=body, timeout=60)
    lines = [line[6:] for line in response.text.splitlines() if line.startswith("data: {")]
    deltas = (json.loads(line)["choices"][0]["delta"].get("content") for line in lines)
    return next(filter(None, deltas))


def test_an_answer_that_no_check_would_send_back_flows_from_its_first_words(served, judge):
    answer = "The sum of those two numbers is 3, which is what the tool gave for them."
    judge.script(action("add", a=1, b=2), Say(f"Answer: {answer}", delay=0.05))
    first = first_words(served(build_agent([add], "local:8b")), "What is 1 and 2 added up?")
    assert answer.startswith(first)
    assert len(first) < len(answer)


def test_a_draft_in_the_wrong_language_is_never_sent(served, judge):
    draft = Say("Answer: The sum of those two numbers is 3, as the tool says.", delay=0.02)
    judge.script(action("add", a=1, b=2), draft, "Answer: 结果是 3。")
    assert (
        first_words(served(build_agent([add], "local:8b", profile="small")), "请问 1 加 2 是多少？")
        == "结果是 3。"
    )
