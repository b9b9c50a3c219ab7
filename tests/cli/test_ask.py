import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fakes import Say
from helpers import SURESTEP, action, sent
from surestep.cli.main import main


def test_only_the_answer_goes_to_stdout(cli, ollama):
    Path("t.py").write_text("print('loading')\ndef noisy():\n    print('working')\n    return 7\n")
    ollama.script(action("noisy"), "Answer: 7")
    ran = cli("ask", "--tools", "t.py", "What", "is", "it?")
    assert (ran.code, ran.out) == (0, "7\n")
    assert "noisy() -> 7" in ran.err
    assert "300 tokens in, 30 out" in ran.err
    assert sent(ollama.chats[0]).endswith("What is it?")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_piped_question_is_read_as_it_was_saved(cli, ollama, encoding):
    ollama.script("好")
    assert cli("ask", stdin="纽约\r\n天气\r\n".encode(encoding)).out == "好\n"
    assert ollama.chats[0]["messages"][-1]["content"] == "纽约\n天气"


def test_a_dash_reads_stdin_only_at_an_end(cli, ollama):
    ollama.script("a", "b")
    cli("ask", "5", "-", "3", stdin="unread")
    cli("ask", "Sum", "up:", "-", stdin="notes")
    assert [chat["messages"][-1]["content"] for chat in ollama.chats] == [
        "5 - 3",
        "Sum up:\n\nnotes",
    ]


def test_what_a_tool_s_child_process_prints_stays_off_stdout(ollama, capfd):
    Path("t.py").write_text("import os\ndef noisy():\n    return os.system('echo chatter')\n")
    ollama.script(action("noisy"), "Done")
    main(["ask", "-t", "t.py", "Go"])
    shown = capfd.readouterr()
    assert (shown.out, "chatter" in shown.err) == ("Done\n", True)


def test_json_holds_the_whole_reply(cli, ollama):
    ollama.script(action("add", a=1, b=2), "Answer: 3\x9b")
    reply = json.loads(cli("ask", "-t", "demo", "--json", "1+2?").out)
    assert (reply["text"], reply["status"], reply["calls"][0]["result"]) == ("3\x9b", "answered", 3)


def test_a_model_s_text_cannot_drive_the_terminal(cli, ollama):
    ollama.script(
        "Thought: [/bold]\x1b[2J\n" + action("get_weather", city="[red]"), "\x1b]0;x\x07[b]"
    )
    ran = cli("ask", "-t", "demo", "Hi")
    assert ran.out == "\\x1b]0;x\\x07[b]\n"
    assert "\x1b" not in ran.err
    assert '[/bold]\\x1b[2J\n  ✓ get_weather(city="[red]")' in ran.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-t", "~nobody-at-all/missing.py", "Hi"], "no tools file"),
        (["-t", "demo", "-t", "surestep_tools.demo:add", "Hi"], "two tools are named"),
        (["-m", "openai:gpt-6-luna", "Hi"], "OPENAI_API_KEY"),
        (["--max-steps", "0", "Hi"], "above 0"),
        (["word " * 20_000], "does not fit"),
        ([], "question is empty"),
        (["Hi"], "cut off half way"),
    ],
)
def test_an_error_is_two_lines_at_most(cli, ollama, words, cause):
    ollama.script(Say("Answer: It", end="drop"))
    ran = cli("ask", *words)
    assert ran.code != 0
    assert ran.out == ""
    assert ran.err.startswith("error: ")
    assert cause in ran.err
    assert len(ran.err.splitlines()) <= 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error_not_a_traceback(ollama):
    ollama.script("Hello")
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run(
            [*SURESTEP, "ask", "-q", "Hi"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert ran.returncode == 1
    assert ran.stderr.startswith("error: the disk is full")
    assert len(ran.stderr.splitlines()) == 2


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "surestep", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "demo" in ran.stdout
    assert not [name for name in ("llama_index", "pydantic", "rich") if name in ran.stderr]


def test_the_demo_asks_both_questions_and_links_their_traces(cli, ollama, collector):
    ollama.script(action("multiply", a=2, b=4), action("add", a=20, b=8), "28")
    ollama.script(action("get_weather", city="NY"), "20 度")
    ran = cli("demo")
    assert (ran.code, ran.out) == (0, "28\n20 度\n")
    assert ran.err.count(f"trace: {collector.url}/redirects/traces/") == 2
    assert 'get_weather(city="NY") -> 20' in ran.err


def test_a_question_that_is_far_too_long_is_refused_and_not_saved_whole(cli, ollama, tmp_path):
    ran = cli("ask", stdin="word " * 200_000 + "茶" * 1_000_000)
    tokens = int(re.search(r"about ([\d,]+)", ran.err)[1].replace(",", ""))
    assert (ran.code, tokens > 2_000_000, ollama.chats) == (1, True, [])
    assert sum(file.stat().st_size for file in tmp_path.glob("home/history*")) < 500_000
