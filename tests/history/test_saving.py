import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from fakes import Fail
from helpers import action, scripted, sent
from surestep import History, ScriptedLLM, UsageError, build_agent, events
from surestep.history import database
from surestep_tools.demo import add

SUM = (action("add", a=20, b=8), "Answer: It is 28.")
FILE = Path("home/history.db")
WRITER = """
import itertools, sys
from surestep import History, ScriptedLLM, build_agent
chat = History().start(build_agent([], ScriptedLLM(*["ok"] * 5000)))
for n in range(int(sys.argv[1])):
    chat.chat(f"question {n}")
    print(n, flush=True)
"""


def listed(cli, *words):
    return json.loads(cli("history", *words, "--json").out)


def test_continue_carries_on_with_the_same_model_tools_and_memory(cli, ollama):
    ollama.add("other:8b")
    ollama.script(*SUM, "Answer: Sure.")
    cli("ask", "-t", "demo", "-m", "other:8b", "--instructions", "Be brief.", "20+8?")
    assert cli("chat", "--continue", stdin="Sure?\n").out == "Sure.\n"
    assert ollama.chats[2]["model"] == "other:8b"
    assert all(
        part in sent(ollama.chats[2]) for part in ("Be brief.", "multiply(", "Observation: 28")
    )
    assert [each["turns"] for each in listed(cli)] == [2]


def test_resume_takes_the_start_of_an_id_and_reset_starts_another(cli, ollama):
    ollama.script("one", "two", "three")
    cli(stdin="First\n/reset\nSecond\n")
    cli("ask", "--resume", listed(cli)[1]["id"][:8].upper(), "Third")
    assert ("First" in sent(ollama.chats[2]), "Second" in sent(ollama.chats[2])) == (True, False)
    assert "no saved conversation has" in cli("--resume", "zz").err


def test_nothing_is_saved_unless_wanted(cli, ollama):
    ollama.script("one")
    cli("ask", "--no-save", "Hi")
    scripted([], "two").chat("Hi")
    assert not FILE.exists()


def test_the_files_are_private_and_hold_no_key(monkeypatch):
    key = 'sk-"odd"\\0123456789'
    monkeypatch.setenv("MY_API_KEY", key)
    history = History()
    history.start(scripted([], f"It is {key}")).chat(f'See http://a","b":"c@d and {key}')
    turn = history.turn()
    assert turn.answer == "It is [redacted]"
    assert "0123456789" not in history.details(turn).model_dump_json()
    for path in Path("home").glob("history.db*"):
        assert (path.stat().st_mode & 0o077, b"0123456789" in path.read_bytes()) == (0, False)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("天气", 1),
        ("约", 1),
        ("天纽", 0),
        ("WEATH ｎｙ", 1),
        ("add", 1),
        ('28 OR "x', 0),
        ("28*", 1),
    ],
)
def test_search_finds_words_and_chinese(query, count):
    history = History()
    history.start(scripted([add], *SUM)).chat("纽约天气 weather in NY")
    assert len(history.search(query)) == count


def test_export_and_delete(cli, ollama):
    ollama.script(*SUM, "stays")
    cli("ask", "-t", "demo", "20+8, xylophone?")
    cli("ask", "Another")
    first = listed(cli)[1]["id"]
    assert "add(a=20, b=8) -\\> 28" in cli("history", "export", first).out
    cli("history", "export", first, "-o", "out.JSON")
    assert "Observation: 28" in str(json.loads(Path("out.JSON").read_text())["turns"][0]["events"])
    assert cli("history", "delete", first, "nonesuch").code == 1
    assert len(listed(cli, "search", "xylophone")) == 1
    assert cli("history", "delete", first).code == 0
    assert [each["title"] for each in listed(cli)] == ["Another"]
    assert not any(b"xylophone" in path.read_bytes() for path in Path("home").glob("history.db*"))


def test_a_failed_turn_is_saved_but_not_remembered(cli, ollama):
    ollama.script(SUM[0], Fail(500, {"error": "boom"}), "Answer: ok")
    cli("ask", "-t", "demo", "Doomed")
    tree = cli("traces").out
    assert ("result: 28" in tree, "boom" in tree) == (True, True)
    cli("ask", "-c", "Next")
    assert "Doomed" not in sent(ollama.chats[-1])


def test_a_turn_that_is_stopped_after_a_tool_ran_is_on_record():
    history = History()
    for event in history.start(scripted([add], *SUM)).stream("20+8?"):
        if isinstance(event, events.ToolFinished):
            break
    assert (history.turn().status, history.turn().calls[0].observation) == ("cancelled", "28")


def test_a_deleted_conversation_is_not_brought_back_by_a_chat_that_is_still_open(capsys):
    history = History()
    chat = history.start(scripted([], "one", "two"))
    chat.chat("secret")
    history.delete(chat.id)
    assert (chat.chat("more").text, history.conversations()) == ("two", [])
    assert "has been deleted" in capsys.readouterr().err


def holed(path):
    History(path).close()
    data = path.read_bytes()
    path.write_bytes(data[:-8192] + b"\xff" * 8192)


def newer(path):
    History(path).close()
    with sqlite3.connect(path) as db:
        db.execute("PRAGMA user_version = 99")
    db.close()


def foreign(path):
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE notes (text)")
    db.close()


def torn(path):
    History(path).close()
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b"x"), "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 500), "damaged"),
        (torn, "damaged"),
        (holed, "damaged"),
        (newer, "newer release"),
        (foreign, "other program"),
    ],
)
def test_an_unusable_file_is_an_error_and_is_left_as_it_is(cli, ollama, spoil, words):
    FILE.parent.mkdir()
    spoil(FILE)
    before = FILE.read_bytes()
    for command in (["ask", "Hi"], ["history"], ["traces"]):
        ran = cli(*command)
        assert (ran.code, words in ran.err) == (1, True)
    assert (FILE.read_bytes(), ollama.chats) == (before, [])


def test_an_answer_is_given_even_if_it_cannot_be_saved(capsys):
    history = History()
    history._connection.execute("PRAGMA query_only = ON")
    assert history.start(scripted([], "Hello.")).chat("Hi").text == "Hello."
    assert "was not saved" in capsys.readouterr().err


@pytest.fixture
def version_1():
    return shutil.copy(Path(__file__).parents[1] / "data/history-v1.db", "old.db")


def test_a_file_of_version_1_opens_whole_after_a_migration(version_1, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "CREATE TABLE later (x)"])
    history = History(version_1)
    turn = history.search("纽约")[0]
    assert [str(call) for call in turn.calls] == ['get_weather(city="NY") -> 20']
    assert history.details(turn).reply.receipts[0].value == "20"
    agent = scripted([], "Yes.")
    history.resume(agent).chat("Sure?")
    assert "It is 28." in agent.llm.prompts[0]


def test_a_migration_that_fails_changes_nothing(version_1, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            database, "MIGRATIONS", [*database.MIGRATIONS, "DROP TABLE turns; DROP TABLE x"]
        )
        with pytest.raises(UsageError):
            History(version_1)
    assert History(version_1).find().turns == 2


def test_processes_write_at_once_and_a_killed_one_loses_no_finished_turn():
    def writer(count):
        return subprocess.Popen([sys.executable, "-c", WRITER, count], stdout=subprocess.PIPE)

    with writer("5000") as killed, writer("60") as one, writer("60") as two:
        for _ in range(70):
            killed.stdout.readline()
        killed.kill()
        finished = 70 + len(killed.stdout.readlines())
        assert (one.wait(), two.wait()) == (0, 0)
    *whole, cut = sorted(each.turns for each in History().conversations())
    assert (whole, cut - finished in (0, 1)) == ([60, 60], True)


def test_a_conversation_longer_than_the_context_says_what_it_no_longer_sees():
    history = History()
    chat = history.start(scripted([], *["word " * 150] * 12))
    for number in range(12):
        chat.chat(f"Question {number}")
    agent = build_agent([], ScriptedLLM("ok", context_window=1024))
    notices = [e.text for e in history.resume(agent).stream("And?") if isinstance(e, events.Notice)]
    assert "no longer fit" in notices[0]
    assert "Question 11" in agent.llm.prompts[0]
