import json
from pathlib import Path

import pytest

from fakes import Fail
from helpers import action, sent

RIGHT = (action("add", a=1, b=2), "3")


@pytest.fixture(autouse=True)
def tasks(isolated):
    Path("t.csv").write_text("question,answer_has\nOne and two?,3\nTwo and two?,4\n")


def test_the_report_gives_the_score_and_why_each_miss_missed(cli, ollama):
    ollama.script(*RIGHT, "4")
    ran = cli("eval", "t.csv", "-t", "demo")
    assert ran.code == 0
    assert "line 3: Two and two?\n    why:    4 is in the answer, but no tool gave it" in ran.out
    assert ran.out.split()[-9:-2] == ["plain:8b", "auto", "(react)", "1/2", "9%-91%", "0", "0"]
    assert "One and two?" not in sent(ollama.chats[-1])


@pytest.mark.parametrize(("threshold", "code"), [("0.5", 0), ("51%", 3), ("80", 3), ("lots", 2)])
def test_a_threshold_can_fail_a_job(cli, ollama, threshold, code):
    ollama.script(*RIGHT, "4")
    assert cli("eval", "t.csv", "-t", "demo", "--fail-under", threshold).code == code


def test_every_model_is_run_with_every_protocol(cli, ollama):
    ollama.add("other")
    ollama.script(*["Answer: no"] * 8)
    flags = ["-m", "plain:8b", "-m", "other", "--protocol", "react", "--protocol", "guided"]
    results = json.loads(cli("eval", "t.csv", "-t", "demo", "--json", *flags).out)["results"]
    assert [(r["model"], r["protocol"], r["total"], r["tokens_per_task"]) for r in results] == [
        (model, protocol, 2, 110)
        for model in ("plain:8b", "other")
        for protocol in ("react", "guided")
    ]


def interrupted(cli, ollama, *flags):
    ollama.script(*RIGHT, Fail(500, {"error": "crashed"}))
    assert cli("eval", "t.csv", *flags).code == 1


def test_an_interrupted_run_carries_on_and_a_finished_one_starts_again(cli, ollama):
    interrupted(cli, ollama, "-t", "demo")
    [journal] = Path("home/evals").iterdir()
    journal.write_text(journal.read_text() + '{"key": "cut sh')
    ollama.script(action("add", a=2, b=2), "4")
    assert "2/2" in cli("eval", "t.csv", "-t", "demo").out
    ollama.script("No", "No")
    assert "0/2" in cli("eval", "t.csv", "-t", "demo").out


def test_it_does_not_carry_on_after_the_tools_have_changed(cli, ollama):
    Path("t.py").write_text("def add(a: int, b: int): return a + b")
    interrupted(cli, ollama, "-t", "t.py")
    Path("t.py").write_text("def add(a: int, b: int): return a - b")
    ollama.script(*RIGHT, "No")
    assert "0/2" in cli("eval", "t.csv", "-t", "t.py").out


def test_a_follow_up_is_asked_in_the_same_conversation(cli, ollama):
    Path("t.jsonl").write_text('{"earlier": "I have 1.", "question": "Add 2.", "answer_has": 3}')
    ollama.script("Noted.", *RIGHT)
    assert "1/1" in cli("eval", "t.jsonl", "-t", "demo").out
    assert "I have 1." in sent(ollama.chats[-1])


def test_a_bad_file_is_refused_before_a_model_is_touched(cli, ollama):
    assert "Give them with --tools" in cli("eval", "t.csv").err
    assert "cannot read no.csv" in cli("eval", "no.csv").err
    assert ollama.log == []
