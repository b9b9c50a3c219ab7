import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import action
from surestep import ReplayError, UsageError, replay
from surestep_tools import demo

TOOLS = '''
def price(item: str, count: int = 1):
    """Get a price."""
    open("ran", "a").write("x")
    return {"tea": 7, "jam": 9}[item] * count
'''
TEA = (action("price", item="tea", count="two"), action("price", item="tea"), "Answer: It is 7.")


@pytest.fixture
def kept(cli, ollama):
    Path("shop.py").write_text(TOOLS)
    ollama.script("Answer: Hello.", *TEA)
    ran = cli("-t", "shop.py", stdin="Hi\nHow much is tea?\n/keep\n")
    assert ran.code == 0
    Path("ran").unlink()
    return Path("kept/how-much-is-tea.json")


def test_a_kept_turn_passes_under_pytest_after_the_project_is_moved(kept, ollama):
    Path("moved").mkdir()
    for name in ("kept", "shop.py"):
        shutil.move(name, "moved")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:phoenix", "moved/kept"]
    assert b"1 passed" in subprocess.run(command, capture_output=True, check=False).stdout
    assert (Path("ran").read_text(), len(ollama.chats)) == ("x", 4)


def test_a_kept_turn_is_a_task_that_eval_can_pass_or_fail(kept, cli, ollama):
    ollama.script("Answer: Hello.", *TEA, "Answer: Hello.", "Answer: It is 7.")
    assert "1/1" in cli("eval", "kept/tasks.jsonl", "-t", "shop.py").out
    assert "0/1" in cli("eval", "kept/tasks.jsonl", "-t", "shop.py").out


def test_recorded_results_need_no_tools(kept):
    Path("shop.py").unlink()
    assert (replay(kept, real_tools=False).text, Path("ran").exists()) == ("It is 7.", False)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ('"tea": 7', '"tea": 8', "step 2.\n  recorded: price gives 7\n  now: +price gives 8"),
        ("def price", "def cost", 'step 1.\n.*calls price.*\n.*\n.*no tool "price"'),
    ],
)
def test_a_replay_that_diverges_shows_the_first_differing_step(kept, before, after, shown):
    Path("shop.py").write_text(TOOLS.replace(before, after))
    with pytest.raises(ReplayError, match=shown):
        replay(kept)


def test_a_replay_never_runs_a_tool_that_needs_approval(kept):
    Path("shop.py").write_text(f"{TOOLS}\nprice.surestep_options = {{'needs_approval': True}}")
    assert (replay(kept).text, Path("ran").exists()) == ("It is 7.", False)


def test_a_tool_that_does_not_run_still_has_its_arguments_checked(kept):
    changed = TOOLS.replace("item: str", "item: str, shop: str")
    Path("shop.py").write_text(f"{changed}\nprice.surestep_options = {{'needs_approval': True}}")
    with pytest.raises(ReplayError, match="shop"):
        replay(kept)


def test_a_wrong_turn_is_kept_as_a_task_with_the_right_value(kept, cli):
    assert cli("traces", "--keep", "../tea", "--expect", "14").code == 0
    task = json.loads(Path("kept/tasks.jsonl").read_text().splitlines()[1])
    assert (task["id"], task["answer_has"], task["earlier"]) == ("tea", ["14"], ["Hi"])
    assert list(Path().rglob("tea.json")) == []


def test_keeping_again_overwrites_nothing(kept, cli):
    cli("traces", "--keep")
    assert replay("kept/how-much-is-tea-2.json").text == replay(kept).text


def test_a_guided_turn_replays(cli, ollama):
    ollama.add("tiny", "1.7B")
    ollama.script(" I need it.\nAction: add(1, 1)", " I have it.", " It is 2.")
    cli("-t", "demo", "-m", "tiny", "--no-save", stdin="1 and 1?\n/keep sum\n")
    reply = replay("kept/sum.json")
    assert (str(reply.calls), reply.text) == ("[add(a=1, b=1) -> 2]", "It is 2.")


def test_a_recording_of_version_1_replays():
    path = Path(__file__).parents[1] / "data/recording-v1.json"
    assert replay(path, [demo.add, demo.multiply, demo.get_weather]).calls[0].result == 20


def test_a_guided_recording_of_version_1_replays_though_the_prompts_have_changed():
    kept = json.loads((Path(__file__).parents[1] / "data/recording-v1.json").read_bytes())
    kept["setup"]["protocol"] = "guided"
    kept["completions"] = [{"text": " none"}, {"text": ' get_weather(city="NY")'}, {"text": "度"}]
    Path("r.json").write_text(json.dumps(kept))
    reply = replay("r.json", [demo.get_weather])
    assert (str(reply.calls), reply.text) == ('[get_weather(city="NY") -> 20]', "20 度")


@pytest.mark.parametrize(
    ("text", "words"), [('{"version": 2}', "newer"), ("[]", "not a recording")]
)
def test_a_file_that_is_no_recording_is_named(text, words):
    Path("r.json").write_text(text)
    with pytest.raises(UsageError, match=words):
        replay("r.json")


def test_another_model_gets_the_recorded_results_and_no_tool_runs(kept, cli, ollama):
    ollama.add("other:8b")
    replies = (action("price", item="jam"), action("price", item="Tea", count=1), "Answer: Seven.")
    ollama.script("Answer: Hey.", *replies)
    shown = cli("history", "rerun", "-m", "other:8b").out
    parts = ["saved: plain:8b", "now: other:8b", "It is 7.", "Seven.", "no result", "count=1) -> 7"]
    assert [part for part in parts if part not in shown] == []
    assert not Path("ran").exists()
