import asyncio
import gzip
import json
import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from fakes import Say
from helpers import action, scripted
from serving import eventually
from surestep import (
    ModelError,
    Runs,
    ScriptedLLM,
    ServiceError,
    UsageError,
    Worker,
    build_agent,
    build_panel,
    idempotency_key,
    remote_agent,
    tool,
)
from surestep_tools.demo import add

SUM = (action("add", a=20, b=8), "Answer: It is 28.")


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    return pay


@pytest.fixture
def started():
    return []


@pytest.fixture
def slow(started):
    async def slow() -> str:
        started.append(1)
        await asyncio.sleep(1)
        return "done"

    return slow


def finish(runs, agent, run, **options):
    """Each call has a new worker and a new agent, as after a restart."""
    with Worker(agent, **options):
        return runs.wait(run, 60)


def test_each_model_call_and_tool_call_is_a_step(database, runs):
    run = runs.submit("20+8 是多少?\0")
    assert run.status == "queued"
    done = finish(runs, scripted([add], *SUM), run)
    assert (done.status, done.answer, done.reply.receipts[0].value) == ("done", "It is 28.", "28")
    assert list(map(str, runs.steps(run))) == [
        *(f"model: {SUM[0]}", "add(a=20, b=8) -> 28", f"model: {SUM[1]}")
    ]


def test_the_same_id_twice_is_one_run(database, runs):
    runs.submit("Hi", id="订单 1")
    assert finish(runs, scripted([], "Hello"), runs.submit("Hi", id="订单 1")).answer == "Hello"
    assert runs.submit("Hi", id="订单 1").answer == "Hello"
    with pytest.raises(UsageError, match="another question"):
        runs.submit("Bye", id="订单 1")
    assert len(runs.list()) == 1


def test_a_run_waits_for_approval_across_workers_and_holds_none(database, runs, pay, paid):
    run = runs.submit("Pay 5 and 6")
    with Worker(scripted([pay], action("pay", amount=5), "Hello"), concurrency=1):
        assert str(runs.wait(run, 60)) == "waiting for pay(amount=5)"
        assert runs.wait(runs.submit("Hi"), 60).answer == "Hello"
    first = runs.get(run)
    runs.approve(first)
    assert finish(runs, scripted([pay], action("pay", amount=6)), run).status == "waiting"
    with pytest.raises(UsageError, match="Look at it again"):
        runs.approve(first)
    runs.deny(run.id, "too much")
    done = finish(runs, scripted([pay], "Answer: Only 5."), run)
    assert (paid, "too much" in done.reply.calls[1].error) == ([5], True)
    with pytest.raises(UsageError, match="not waiting"):
        runs.approve(run.id)


def test_specialists_side_by_side_get_their_own_steps_back(runs, pay, paid):
    ran = []

    async def slow() -> str:
        await asyncio.sleep(0.5)
        ran.append("slow")
        return "slow result"

    def team(front, a, b):
        helpers = [scripted([slow], *a, name="a"), scripted([pay], *b, name="b")]
        return scripted(helpers, *front)

    both = action("a", task="Go") + "\n" + action("b", task="Go")
    run = runs.submit("Go")
    first = team([both], [action("slow"), "Answer: from a"], [action("pay", amount=1)])
    assert finish(runs, first, run).status == "waiting"
    runs.approve(run.id)
    done = finish(runs, team(["Answer: Done."], ["Answer: from a"], ["Answer: from b"]), run)
    assert [call.result for call in done.reply.calls] == ["from a", "from b"]
    assert (ran, paid, len(runs.steps(run))) == (["slow"], [1], 10)


def test_a_panel_and_its_remote_member_are_not_asked_twice(runs, served, pay):
    url = served(scripted([], "Paris", name="far"))

    def panel(*replies):
        members = [remote_agent(url), scripted([pay], *replies, name="near")]
        return build_panel(members, ScriptedLLM("Both say Paris."))

    run = runs.submit("Capital?")
    assert finish(runs, panel(action("pay", amount=1)), run).status == "waiting"
    runs.approve(run.id)
    answer = finish(runs, panel("Answer: Paris"), run).answer
    assert "far: Paris" in answer
    assert "near: Paris" in answer


@pytest.mark.parametrize(
    ("server", "spec"),
    [("openai", "gpt-4o"), ("anthropic", "claude-sonnet-5"), ("gemini", "gemini-3.5-flash")],
)
def test_a_hosted_model_is_sent_the_same_after_a_restart(request, runs, pay, server, spec):
    fake, llm = request.getfixturevalue(server), f"{server}:{spec}"
    fake.script(*[Say(calls=[("pay", {"amount": 5})]), "Paid."] * 2)
    build_agent([pay], llm, approve=lambda _: True).chat("Pay 5")
    usual, run = fake.log[-1][1], runs.submit("Pay 5")
    fake.log.clear()  # The ids of its calls count its requests.
    finish(runs, build_agent([pay], llm), run)
    runs.approve(run.id)
    assert finish(runs, build_agent([pay], llm), run).answer == "Paid."
    assert fake.log[-1][1] == usual


def test_a_failed_run_says_why_and_is_retried_from_where_it_stopped(runs):
    run = runs.submit("20+8?")
    failed = finish(runs, scripted([add], SUM[0], ModelError("it is down")), run)
    assert (failed.status, failed.error) == ("failed", "it is down")
    runs.retry(run)
    assert finish(runs, scripted([add], SUM[1]), run).reply.calls[0].observation == "28"


def test_a_retry_leaves_alone_a_failure_that_was_worked_round(runs):
    def front(replies, helper_replies):
        return scripted([add, scripted([], *helper_replies, name="a")], *replies)

    run, down = runs.submit("20+8?"), ModelError("down")
    assert finish(runs, front([action("a", task="Go"), SUM[0], down], [down]), run).error == "down"
    done = finish(runs, front([SUM[1]], ["Unasked"]), runs.retry(run))
    assert [bool(call.error) for call in done.reply.calls] == [True, False]


def test_a_panel_that_failed_altogether_can_be_retried(runs):
    run = finish(runs, build_panel([ScriptedLLM(ModelError("down"))]), runs.submit("Hi"))
    assert run.status == "failed"
    assert "Hello" in finish(runs, build_panel([ScriptedLLM("Hello")]), runs.retry(run)).answer


def test_a_specialist_that_ran_out_of_time_stays_so(runs, pay):
    async def hang() -> str:
        await asyncio.sleep(600)

    def front(replies, helper_replies):
        helper = scripted([hang, add], *helper_replies, name="a", deadline=2)
        return scripted([pay, helper], *replies), helper

    first, _ = front([action("a", task="Go"), action("pay", amount=1)], [action("hang")])
    runs.approve(run := finish(runs, first, runs.submit("Go")))
    second, helper = front(["Done"], SUM)
    assert "deadline" in finish(runs, second, run).reply.calls[0].observation
    assert not helper.llm.prompts


def test_a_run_stays_with_the_agent_that_began_it(runs, slow, started):
    run = runs.submit("Go")
    with Worker(scripted([slow], action("slow"), name="shop")):
        eventually(lambda: started)
    with Worker(scripted([], "Hello", name="other")):
        assert runs.wait(runs.submit("Hi"), 60).answer == "Hello"
    done = finish(runs, scripted([slow], "Done", name="shop"), run)
    assert (done.agent, done.answer) == ("shop", "Done")


def test_a_remote_turn_that_runs_again_gives_its_calls_the_same_keys(runs, served):
    keys = []

    async def charge() -> str:
        keys.append(idempotency_key())
        await asyncio.sleep(600 * (len(keys) == 1))
        return "charged"

    peer = remote_agent(served(scripted([charge], action("charge"), action("charge"), "Done")))
    run = runs.submit("See http://localhost:8080?mail=a@b.c")
    with Worker(peer, grace=0.1):
        eventually(lambda: keys)
    done = finish(runs, peer, run)
    assert (done.question, done.answer) == ("See http://localhost:8080?mail=a@b.c", "Done")
    assert keys[0] == keys[1]


def test_cancelling_stops_a_tool_and_a_retry_gives_it_the_same_key(database, runs):
    keys, stopped = [], threading.Event()

    async def hang() -> str:
        keys.append(idempotency_key())
        try:
            await asyncio.sleep(600 * (len(keys) == 1))
        finally:
            stopped.set()
        return "done"

    assert runs.cancel(runs.submit("Never")).status == "cancelled"
    run = runs.submit("Go")
    with Worker(scripted([hang], action("hang"), "Done", action("hang"), "Done")):
        eventually(lambda: keys)
        assert runs.cancel(run).status == "cancelled"
        assert stopped.wait(30)
        assert runs.wait(runs.retry(run), 60).answer == "Done"
        runs.wait(runs.submit("Go"), 60)
    assert keys[0] == keys[1] != keys[2]


def test_a_waiting_run_can_be_cancelled(runs, pay):
    run = finish(runs, scripted([pay], action("pay", amount=5)), runs.submit("Pay"))
    assert runs.cancel(run).status == "cancelled"
    with pytest.raises(UsageError, match="cancelled"):
        runs.approve(run)


def test_a_worker_that_stops_saves_the_step_in_flight_and_hands_the_run_on(runs, slow, started):
    run = runs.submit("Go")
    with Worker(scripted([slow], action("slow"))):
        eventually(lambda: started)
    assert finish(runs, scripted([slow], "Done"), run).answer == "Done"
    assert started == [1]


def test_a_worker_takes_only_the_runs_of_its_agents(runs):
    other, own = runs.submit("Hi", agent="other"), runs.submit("Hi", agent="B")
    assert finish(runs, [scripted([], name="a"), scripted([], "b", name="b")], own).answer == "b"
    assert runs.get(other).status == "queued"


def test_keys_are_not_saved_and_the_file_is_private(runs, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "shop-0123456789")

    def leak() -> dict:
        return {"key": key}

    finish(runs, scripted([leak], action("leak"), f"Answer: {key}"), runs.submit(f"Is it {key}?"))
    for path in Path(os.environ["SURESTEP_HOME"]).glob("runs.db*"):
        assert key.encode() not in path.read_bytes()
        assert path.stat().st_mode & 0o077 == 0


def test_a_file_that_is_not_ours_is_left_alone():
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    Path("short.db").write_text("notes")
    Path("long.db").write_text("notes" * 1000)
    for path in map(Path, ("other.db", "short.db", "long.db")):
        before = path.read_bytes()
        with pytest.raises(UsageError, match="left as it is"):
            Runs(path)
        assert path.read_bytes() == before


def test_a_database_that_is_down_is_named_without_its_password(dead_url):
    with pytest.raises(ServiceError, match="Check the URL") as raised:
        Runs(dead_url.replace("http://", "postgres://me:hunter2@") + "/runs")
    assert "hunter2" not in str(raised.value)
    with pytest.raises(UsageError, match="postgresql://"):
        Runs("mysql://host/runs")


def test_a_limit_for_a_model_that_nobody_uses_is_refused():
    with pytest.raises(UsageError, match="ScriptedLLM"):
        Worker(scripted([]), model_limit={"other": 1})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.TXT", "\ufeffOne, two?\r\n\r\n纽约天气?\r\n".encode()),
        ("q.txt", "One, two?\n纽约天气?".encode("utf-16")),
        ("q.csv", 'Question\r\n"One, two?"\r\n纽约天气?\r\n'.encode("gbk")),
        ("q.csv", "ID;问题\na;One, two?\nb;纽约天气?".encode()),
        ("q.jsonl", '{"question": "One, two?"}\n{"id": 2, "prompt": "纽约天气?"}'.encode()),
    ],
)
def test_a_file_of_questions(cli, runs, name, content):
    Path(name).write_bytes(content)
    first, again = (cli("submit", name, "--id", "batch") for _ in range(2))
    assert [runs.get(run).question for run in first.out.split()] == ["One, two?", "纽约天气?"]
    assert (again.out, len(runs.list())) == (first.out, 2)
    assert "No worker is running" in first.err


def test_a_bad_line_is_named_and_nothing_is_submitted(cli, runs):
    Path("q.jsonl").write_text('{"question": "Hi"}\n{"id": "b"}')
    assert "line 2: it has no question" in cli("submit", "--file", "q.jsonl").err
    assert "surestep worker" in cli("submit", "Hi", "--tools", "demo").err
    assert not runs.list()


def test_the_commands(cli, pay):
    with Worker(scripted([pay], action("pay", amount=5), "Answer: =Paid\x1b[2J")):
        ran = cli("submit", "Pay 5", "--id", "p", "--wait")
        assert (ran.code, "waiting for pay(amount=5)" in ran.err) == (3, True)
        assert "pay(amount=5)" in cli("runs", "--status", "waiting").out
        assert cli("runs", "wait").code == 3
        assert "approved pay(amount=5)" in cli("runs", "approve", "p").err
        assert cli("runs", "wait", "p").out == "=Paid\\x1b[2J\n"
    assert "pay(amount=5) -> paid" in cli("runs", "show", "p").out
    assert json.loads(cli("runs", "export").out)["answer"] == "=Paid\x1b[2J"
    cli("runs", "export", "-o", "runs.csv")
    assert ",'=Paid" in Path("runs.csv").read_text("utf-8")
    assert "there is no run" in cli("runs", "show", "q").err
    assert "is not there" in cli("runs", "--database", "typo.db").err
    cli("submit", "Hi", "--id", "q")
    assert cli("runs", "wait", "--timeout", "0.1").code == 124
    assert [cli("runs", verb, "q").code for verb in ("cancel", "wait", "deny", "retry")] == [
        0,
        1,
        1,
        0,
    ]


def test_a_database_of_the_first_format_opens_and_its_runs_go_on(pay, paid):
    stored = Path(__file__).parents[1] / "data/runs-v1.db.gz"
    Path("old.db").write_bytes(gzip.decompress(stored.read_bytes()))
    with Runs("old.db") as runs:
        assert runs.get("done").answer == "It is 28."
        runs.approve("waiting")
        done = finish(runs, scripted([add, pay], "Answer: Paid."), "waiting", database="old.db")
    assert ([call.observation for call in done.reply.calls], paid) == (["28", "paid"], [28])


def test_a_guided_run_of_the_first_format_goes_on_and_no_call_is_made_twice(pay, paid):
    def add(a: float, b: float) -> float:
        raise AssertionError("it ran again")

    stored = Path(__file__).parents[1] / "data/runs-v1-guided.db.gz"
    Path("old.db").write_bytes(gzip.decompress(stored.read_bytes()))
    replies = ("Thought: I pay.\nAction: pay(amount=28)", "Answer: Paid.")
    with Runs("old.db") as runs:
        runs.approve("waiting")
        agent = scripted([add, pay], *replies, protocol="guided")
        done = finish(runs, agent, "waiting", database="old.db")
    assert ([call.observation for call in done.reply.calls], paid) == (["28", "paid"], [28])
