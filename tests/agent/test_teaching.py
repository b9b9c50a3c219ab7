import json
import tomllib
from pathlib import Path

import pytest

from helpers import action, scripted, sent
from surestep import UsageError, build_agent

TOOLS = '''
def depth(lake: str) -> int:
    """Sounding of a lake."""
    return {"Como": 425, "Garda": 346}[lake]
'''


def depth(lake: str) -> int:
    """Sounding of a lake."""
    return {"Como": 425, "Garda": 346, "LM-1": 372}[lake]


def area(lake: str) -> int:
    return 146


def test_an_example_is_kept_in_a_readable_file_and_shown_for_questions_like_it():
    path = scripted([depth, area]).teach("How far down does Como go?", ['depth("Como")'])
    scripted([depth, area]).teach("What expanse has Como?", ['area(lake="Como")'])
    kept = tomllib.loads(path.read_text())["example"][0]
    assert kept == {"question": "How far down does Como go?", "calls": ['depth(lake="Como")']}
    agent = scripted([depth, area], action("depth", lake="Garda"), "Answer: 346")
    agent.chat("How far down does Garda go?")
    assert ["down does Como" in agent.llm.prompts[0], "expanse" in agent.llm.prompts[0]] == [1, 0]


def test_another_agent_does_not_see_them():
    scripted([depth], name="lakes").teach("How deep is Como?", ['depth(lake="Como")'])
    others = [scripted([depth], name="rivers"), scripted([depth]), scripted([depth], name="lakes")]
    assert [len(agent.taught_examples()) for agent in others] == [0, 0, 1]


def test_teaching_a_question_again_takes_the_place_of_the_first_lesson():
    agent = scripted([depth])
    agent.teach("Is Como nice?", ['depth(lake="Como")'])
    agent.teach("Is Como nice?", [])
    assert [example.calls for example in agent.taught_examples()] == [()]


def test_an_example_s_value_never_gets_into_a_call():
    copy = action("depth", lake="Como")
    agent = scripted([depth], copy, copy)
    agent.teach("How far down does Como go?", ['depth(lake="Como")'])
    reply = agent.chat("How far down does it go?")
    assert (reply.calls, "lake" in reply.text) == ([], True)


def test_a_code_that_an_example_teaches_for_a_name_may_be_used():
    agent = scripted([depth], action("depth", lake="LM-1"), "Answer: 372")
    agent.teach("Sounding of Maggiore", ['depth(lake="LM-1")'])
    assert agent.chat("What sounding has Maggiore?").calls[0].result == 372


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        (["deep(lake='Como')"], "no tool"),
        (["depth()"], "lake"),
        (["use depth"], "is not a call"),
        ('depth(lake="Como")', "not a list"),
    ],
)
def test_a_call_that_would_not_work_is_not_taught(calls, message):
    agent = scripted([depth])
    with pytest.raises(UsageError, match=message):
        agent.teach("How deep?", calls)
    assert not agent.examples_file.exists()


def test_a_file_that_was_edited_keeps_its_comments_and_a_broken_one_is_named():
    path = Path("mine.toml")
    path.write_text("# Mine\r\n[[Examples]]\r\nQuestion = 'Hi'\r\ncalls = []\r\n", "utf-8-sig")
    agent = scripted([depth], examples="mine.toml")
    agent.teach('It\'s "Como"\nagain', ['depth(lake="Como")'])
    assert [e.question for e in agent.taught_examples()] == ["Hi", 'It\'s "Como"\nagain']
    assert path.read_text().startswith("# Mine")
    path.write_text("[[example]\n")
    with pytest.raises(UsageError, match=r"mine\.toml is not valid TOML"):
        agent.chat("Hi")


def test_the_last_turn_is_taught_in_the_repl_and_eval_reports_with_and_without(cli, ollama):
    Path("lakes.py").write_text(TOOLS)
    ollama.script("Answer: No idea.")
    ran = cli("-t", "lakes.py", stdin='How far down does Como go?\n/teach depth(lake="Como")\n')
    assert 'Taught: depth(lake="Como")' in ran.out

    def taught_or_not(body):
        if "Observation: 346" in sent(body):
            return "Answer: 346"
        return action("depth", lake="Garda") if "Como" in sent(body) else "Answer: No idea."

    ollama.script(*[taught_or_not] * 3)
    Path("tasks.csv").write_text("question,answer_has\nHow far down does Garda go?,346\n")
    results = json.loads(cli("eval", "tasks.csv", "-t", "lakes.py", "--json").out)["results"]
    scores = {result["protocol"]: result["right"] for result in results}
    assert scores == {"auto (react)": 1, "auto (react), without examples": 0}


def test_a_kept_task_names_its_agent_and_is_not_asked_of_another(cli, ollama):
    Path("surestep.toml").write_text('[agents.sums]\ntools = ["demo"]\n[agents.plain]\n')
    cli("trust")
    ollama.script(action("add", a=1, b=2), "Answer: 3")
    cli("--agent", "sums", stdin="1+2?\n/keep\n")
    assert json.loads(Path("kept/tasks.jsonl").read_text())["agent"] == "sums"
    assert "for other agents" in cli("eval", "kept/tasks.jsonl", "--agent", "plain").err


@pytest.mark.parametrize(
    ("buoy", "shore", "runs"),
    [
        ("B0077", "S-GAR", True),
        ("B0412", "S-GAR", False),
        ("B0078", "S-GAR", False),
    ],
)
def test_an_example_teaches_the_form_of_a_code(judge, buoy, shore, runs):
    def swell(buoy: str, shore: str) -> int:
        return 2

    call = action("swell", buoy=buoy, shore=shore)
    judge.script(call, "Answer: Which one, 2?")
    agent = build_agent([swell], "local:8b", profile="small")
    agent.teach("How rough is it at marker 412 off Como?", ['swell(buoy="B0412", shore="S-COM")'])
    assert bool(agent.chat("Are there waves at marker 77 off Garda?").calls) == runs
