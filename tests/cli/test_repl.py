import os
from pathlib import Path

import pexpect

from fakes import Fail, Say
from helpers import SURESTEP, action, sent


def test_prompt_shows_what_the_server_received(cli, ollama):
    ollama.script(action("add", a=1, b=2), "Answer: 3")
    ran = cli("--tools", "demo", stdin="1+2?\n/prompt\n")
    assert sent(ollama.chats[1]) in ran.out
    assert "Model call 2 of 2" in ran.err


def test_switching_the_model_keeps_the_conversation_and_reset_forgets_it(cli, ollama):
    ollama.add("other:8b")
    ollama.script("A", "B", "C")
    cli(stdin="First\n/model other:8b\nSecond\n/reset\nThird\n/quit\nNever\n")
    assert [chat["model"] for chat in ollama.chats] == ["plain:8b", "other:8b", "other:8b"]
    assert ["First" in sent(chat) for chat in ollama.chats] == [True, True, False]


def test_errors_do_not_end_the_chat(cli, ollama):
    ollama.script(Fail(500, {"error": "crashed"}), "Back")
    ran = cli(stdin="/tols\n/model nonesuch\n/prompt\nOne\n/etc/hosts is what?\n")
    assert ran.err.count("error: ") == 4
    assert "Did you mean /tools?" in ran.err
    assert (ran.code, ran.out) == (1, "Back\n")


def test_help_tools_and_trace(cli, ollama, collector):
    ollama.script("Hi")
    out = cli("-t", "demo", stdin="/help\n/tools\n/trace\nHi\n/trace\n").out
    assert all(f"/{name} " in out for name in ("help", "tools", "model", "prompt", "reset", "quit"))
    assert "add(a: float, b: float): Add two numbers." in out
    assert out.splitlines()[-1].startswith(f"{collector.url}/redirects/traces/")


def test_in_a_terminal_paste_history_and_ctrl_c_work(ollama, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2hunter2")
    ollama.script("Pasted.", Say("Answer: " + "endless " * 3000, delay=0.02), "Recalled.")
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "LC_ALL": "C.UTF-8"}
    ready = r"\x1b\[\?2004h"  # The prompt turns bracketed paste on.
    with pexpect.spawn(SURESTEP[0], SURESTEP[1:], env=env, encoding="utf-8", timeout=120) as child:
        child.expect(ready)
        child.send("\x1b[200~第一行\nhunter2hunter2\x1b[201~\r")
        child.expect(f"Pasted.*tokens in.*{ready}")
        child.send("Go on\r")
        child.expect("endless endless")
        child.sendintr()
        child.expect(f"Stopped.*{ready}")
        child.send("Again\r")
        child.expect(f"Recalled.*{ready}")
        child.sendeof()
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0
    assert ollama.chats[0]["messages"][-1]["content"] == "第一行\nhunter2hunter2"
    assert "Go on" not in sent(ollama.chats[2])
    history = Path("home/repl_history")
    assert "+第一行\n+[redacted]" in history.read_text(encoding="utf-8")
    assert history.stat().st_mode & 0o077 == 0
