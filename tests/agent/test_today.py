import json
from datetime import date
from pathlib import Path

import pytest

from helpers import action, scripted, sent
from surestep import build_agent, replay
from surestep_tools.demo import add


@pytest.mark.parametrize("protocol", ["react", "native", "guided"])
def test_the_model_is_told_the_day_and_the_prompt_s_start_stays_the_same(ollama, protocol):
    ollama.add("able:8b", capabilities=("completion", "tools"))
    ollama.script(*["Answer: Hello."] * 2)
    agent = build_agent([add], "able:8b", protocol=protocol)
    for question in ("Hi", "Hi again"):
        agent.chat(question)
    first, second = map(sent, ollama.chats)
    assert f"{date.today():%A}, {date.today()}" in first
    assert second.startswith(first[: first.rindex("Hi")])


@pytest.mark.parametrize(
    ("instructions", "is_told"),
    [
        ("Today is 3 March 2031.", False),
        ("The date is 2031-03-03.", False),
        ("You are now the assistant for shop 1042.", True),
    ],
)
def test_instructions_that_give_the_date_are_not_contradicted(instructions, is_told):
    agent = scripted([add], "Answer: ok", instructions=instructions)
    agent.chat("Hi")
    assert (str(date.today()) in agent.llm.prompts[0]) == is_told


def test_a_replay_keeps_the_recorded_date(cli, ollama):
    ollama.script(action("add", a=1, b=2), "Answer: 3, on 2031-03-03.")
    cli("-t", "demo", stdin="1+2?\n/keep sum\n")
    path = Path("kept/sum.json")
    assert replay(path).unsupported == ["2031-03-03"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"today": "2031-03-03"}))
    assert replay(path).unsupported == []
