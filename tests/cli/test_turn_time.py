import pytest

from helpers import action
from surestep import events
from surestep.cli import turn_time
from surestep.types import Call, Completion, Message, Prompt, Request

START = "Some long instructions. " * 200


def model_call(at, seconds, text, judges="", **done):
    prompt = Prompt(messages=(Message(role="user", content=text),))
    about = {"model": "m", "provider": "p", "protocol": "react", "queue": "server"}
    completion = Completion(prompt_tokens=len(text) // 4, completion_tokens=11, **done)
    return [
        events.ModelCalled(at=at, prompt=prompt, judges=judges, **about),
        events.ModelReplied(at=at + seconds, completion=completion),
    ]


def test_a_turn_s_seconds_are_split_by_what_they_went_on():
    both = [Request(tool="t", args={}, id=name) for name in "ab"]
    log = [
        *model_call(0, 2, "?", judges="orders"),
        *model_call(2, 10, START, reading_seconds=9),
        *(events.ToolStarted(at=12, request=request) for request in both),
        *(events.ToolFinished(at=15, call=Call(**dict(request))) for request in both),
    ]
    assert turn_time.spent(log) == "reading prompts 9.0 s, tools 3.0 s, checks 2.0 s, writing 1.0 s"


@pytest.mark.parametrize(
    ("done", "lines"),
    [
        ({"cached_tokens": 1200, "reading_seconds": 0.1}, []),
        ({"reading_seconds": 0.1}, []),
        ({"cached_tokens": 0, "reading_seconds": 30}, ["read about 1,200 tokens again"]),
        ({"reading_seconds": 30}, ["seems to have read about 1,200 tokens again"]),
    ],
)
def test_a_start_that_was_read_again_is_named(done, lines):
    now = model_call(50, done["reading_seconds"] + 1, f"{START}More", **done)
    found = turn_time.lost_caches(now, before=model_call(0, 31, START))
    assert list(found) == [f"model call 1 {line}, in 30.0 s" for line in lines]
    assert list(turn_time.lost_caches(now)) == []


def test_traces_shows_the_time(cli, ollama, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef wait():\n    time.sleep(0.2)\n")
    ollama.script(action("wait"), "Answer: Done.")
    cli("ask", "-t", "slow.py", "Wait")
    assert "tools " in cli("traces").out.partition("time: ")[2]
