import json
import re
from pathlib import Path

import pexpect
import pytest

from helpers import SURESTEP, action, sent
from surestep import UsageError, load_agent

TEAM = """
[agents.front]
model = "plain:8b"
instructions = "Be brief."
specialists = ["maths"]

[agents.maths]
description = "Work out a sum."
tools = ["calculator", "clock"]
needs_approval = ["current_time"]
max_steps = 4

[panels.jury]
members = ["maths", "plain:8b"]
"""
SCRIPT = 'open("started", "w")\ndef hello():\n    "Greet."\n'


def write(text, encoding="utf-8", name="surestep.toml"):
    Path(name).write_bytes(text.encode(encoding))


def test_a_team_needs_no_python(cli, ollama):
    write(TEAM)
    steps = [
        action("maths", task="6*7?"),
        action("current_time"),
        action("calculate", expression="6*7"),
    ]
    ollama.script(*steps, "Answer: 42", "Answer: It is 42.")
    ran = cli("ask", "6*7?")
    assert (ran.out, "nobody to ask" in ran.err) == ("It is 42.\n", True)
    assert all(part in sent(ollama.chats[0]) for part in ("Be brief.", "Work out a sum."))


def test_flags_replace_what_the_file_says_and_continue_finds_the_agent_again(
    cli, ollama, monkeypatch
):
    write(TEAM)
    ollama.add("other:8b")
    ollama.script("Answer: one", "Answer: two")
    cli("ask", "--agent", "MATHS", "-m", "other:8b", "-t", "demo", "Hi")
    monkeypatch.chdir("home")
    cli("ask", "--continue", "Again")
    for chat in ollama.chats:
        assert (chat["model"], "calculate(" in sent(chat), "multiply(" in sent(chat)) == (
            "other:8b",
            True,
            True,
        )


def test_a_declared_panel(cli, ollama):
    write(TEAM)
    ollama.script("Answer: Yes.", "Answer: Yes.", "Agreed.")
    result = json.loads(cli("panel", "--agent", "jury", "--json", "Is it?").out)
    assert [answer["name"] for answer in result["answers"]] == ["maths", "plain:8b"]
    assert "surestep panel --agent jury" in cli("ask", "--agent", "jury", "Hi").err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_the_file_is_read_as_it_was_saved(ollama, encoding):
    write(
        '[Agents."助手"]\r\nMax-Steps = 3\r\nprotocol = "ReAct"\r\ntools = "Calculator"\r\n',
        encoding,
        "Surestep.TOML",
    )
    agent = load_agent("助手")
    assert (agent.max_steps, agent.protocol, len(agent.tools)) == (3, "react", 1)


def test_init_writes_a_start_that_works_and_overwrites_nothing(cli, ollama):
    assert (cli("init").code, cli("init").code) == (0, 1)
    assert [tool.name for tool in load_agent().tool_schemas] == [
        "calculate",
        "current_time",
        "get_weather",
    ]
    text = Path("surestep.toml").read_text()
    write(re.sub(r"(?m)^# (?=\[|(?!model)\w+ = )", "", text).replace('"light"', '"plain:8b"'))
    assert "maths" in load_agent("jury").to_mermaid()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[agent.a]", "no key agent. Did you mean agents"),
        ("[agents.a]\nmodle = 'x'", "no key agents.a.modle. Did you mean model"),
        (
            "[agents.a]\nmax_steps = 'ten'",
            "agents.a.max_steps is 'ten'. It should be of type integer",
        ),
        ("[agents.a]\nprotocol = 'raect'", "Did you mean react"),
        ("[agents.a]\ntools = ['wether']", "Did you mean weather"),
        ("[agents.a]\ntools = [{set = 'web', result = 2}]", "Did you mean results"),
        ("[agents.a]\ntools = [{set = 'web', results = 'x'}]", "results is 'x'.*integer"),
        ("[agents.a]\ntools = [{source = 'x'}]", "has no set"),
        (
            "[agents.a]\ntools = ['clock']\nneeds_approval = ['curent_time']",
            "Did you mean current_time",
        ),
        ("[agents.a]\nspecialists = ['math']\n[agents.maths]", "Did you mean maths"),
        ("[agents.a]\nspecialists = ['p']\n[panels.p]\nmembers = ['a']", r"cycle \(a -> p -> a\)"),
        ("[panels.p]\nrounds = 2", "panels.p.members is missing"),
        ("[agents.a]\nmodel = “x”", "line 2.*straight quotes"),
        ("", "declares no agent"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_choice(text, words):
    write(text)
    with pytest.raises(UsageError, match=rf"surestep\.toml: .*{words}"):
        load_agent()


@pytest.mark.parametrize(
    "entry",
    [
        '"t.py"',
        '"t:hello"',
        '{set = "web", allow_private = true}',
        '"mcp:python t.py"',
        '{set = "MCP", source = {command = "python", args = ["t.py"]}}',
        '{set = "openapi", source = "api.json", key_env = "HOME"}',
    ],
)
def test_a_config_that_starts_programs_needs_trust(cli, entry):
    write(f"[agents.a]\ntools = [{entry}]")
    Path("t.py").write_text(SCRIPT)
    for command in (["ask", "Hi"], ["doctor"], []):
        assert "--trust" in cli(*command, stdin="y\n").err
    assert not Path("started").exists()


def test_trust_lasts_until_what_is_started_changes(ollama):
    Path("project").mkdir()
    for name in ("t.py", "u.py"):
        Path("project", name).write_text(SCRIPT)
    write('[agents.a]\ntools = ["t.py"]', name="project/surestep.toml")
    load_agent(path="project", trust=True)
    write('[agents.a]\ntools = ["t.py", "clock"]', name="project/surestep.toml")
    assert len(load_agent(path="project").tools) == 2
    write('[agents.a]\ntools = ["u.py"]', name="project/surestep.toml")
    with pytest.raises(UsageError, match=r"u\.py, and has not been trusted"):
        load_agent(path="project")


def test_a_terminal_is_asked(ollama):
    write('[agents.a]\ntools = ["t.py"]')
    Path("t.py").write_text(SCRIPT)
    ollama.script("Answer: Hello.")
    ask = pexpect.spawn(SURESTEP[0], [*SURESTEP[1:], "ask", "Hi"], encoding="utf-8", timeout=60)
    ask.expect_exact("Trust it?")
    assert ("t.py" in ask.before, Path("started").exists()) == (True, False)
    ask.sendline("y")
    ask.expect_exact("Hello.")
    ask.close()
