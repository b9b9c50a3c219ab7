import json
from pathlib import Path

import pytest

from helpers import action
from surestep import build_agent

TOOLS = '''from pathlib import Path

def wipe(path, day1: int, day2: int):
    Path("ran").touch()

def user_name(id: int):
    """Look up the user by id."""

def user_email(id: int):
    """Look up a user by id."""
'''


def protocol_of(model):
    return next(e for e in build_agent([], model).stream("Hi") if e.type == "model_called").protocol


def test_a_healthy_set_up(cli, ollama, collector):
    ran = cli("doctor", "-t", "demo", "--json")
    found = {f["topic"]: f for f in json.loads(ran.out)["findings"]}
    assert ran.code == 0
    assert set(found) == {
        "home",
        "ollama",
        "model",
        "context",
        "memory",
        "keys",
        "phoenix",
        "tools",
        "reads",
    }
    assert found["model"]["text"] == "plain:8b; auto uses react"
    assert (found["tools"]["level"], found["phoenix"]["level"]) == ("ok", "ok")


def test_faults_are_named_and_nothing_is_fetched(cli, ollama, monkeypatch, dead_url):
    assert "absent:1b is not in Ollama yet" in cli("doctor", "-m", "absent:1b").out
    assert ollama.bodies("/api/pull") == []
    assert "OPENAI_API_KEY is not set" in cli("doctor", "-m", "openai:gpt-6-luna").out
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    ran = cli("doctor")
    assert ran.code == 1
    assert "no Ollama server answers" in ran.out
    assert "! phoenix  nothing answers" in ran.out


def test_tools_that_will_be_misused_are_pointed_at(cli, ollama):
    Path("t.py").write_text(TOOLS)
    out = cli("doctor", "-t", "t.py").out
    assert "wipe has no docstring" in out
    assert "wipe has no type for path" in out
    assert "look-alike parameters day1 and day2" in out
    assert "user_name and user_email are described almost alike" in out


def test_tuning_without_tasks_never_offers_the_user_s_tools(cli, ollama):
    Path("t.py").write_text(TOOLS)
    ollama.script(*[action("wipe", path="x", day1=0, day2=0), "Answer: Rome"] * 40)
    assert cli("doctor", "--tune", "-t", "t.py").code == 0
    assert not Path("ran").exists()


@pytest.fixture
def tuned(cli, ollama):
    Path("t.csv").write_text("question,answer_has\nSum of 1 and 2?,3\n")
    ollama.script("Answer: 3", " Sum.\nAction: add(1, 2)", " Done.", " 3")
    return cli("doctor", "--tune", "-t", "demo", "--tasks", "t.csv")


def test_the_winner_is_remembered_by_the_model_s_digest(tuned, ollama):
    assert "auto now uses guided for plain:8b" in tuned.out
    ollama.models["alias"] = dict(ollama.models["plain:8b"])
    ollama.models["plain:8b"]["digest"] = "new weights"
    assert (protocol_of("alias"), protocol_of("plain:8b")) == ("guided", "react")


@pytest.mark.parametrize("content", ["{", '{"version": 2}'])
def test_a_bad_tuning_file_stops_no_chat_and_is_not_overwritten(tuned, cli, capsys, content):
    Path("home/tuned.json").write_text(content)
    assert protocol_of("plain:8b") == "react"
    assert "Delete it" in capsys.readouterr().err
    assert cli("doctor", "--tune").code == 1
    assert Path("home/tuned.json").read_text() == content


def test_a_tool_that_runs_any_sql_is_pointed_at(cli, ollama):
    Path("db.py").write_text('def load(query: str):\n    """Run an SQL query."""\n')
    assert "load runs any SQL" in " ".join(cli("doctor", "-t", "db.py").out.split())


def test_a_config_s_servers_and_indexes_are_left_alone_unless_asked_for(cli, ollama):
    Path("surestep.toml").write_text('[agents.a]\ntools = ["mcp:touch started", "documents:."]')
    assert "--load starts or fetches" in " ".join(cli("doctor", "--trust").out.split())
    assert not Path("started").exists()
    cli("doctor", "--trust", "--load")
    assert Path("started").exists()


def test_a_model_whose_server_is_down_does_not_pass(cli, monkeypatch, dead_url):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{dead_url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    ran = cli("doctor", "-m", "openai:any")
    assert (ran.code, "✓ model" in ran.out, dead_url in ran.out) == (1, False, True)
