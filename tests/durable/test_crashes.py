"""Workers as processes, which are killed."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from helpers import action, sent
from serving import eventually, process

TOOLS = """
import time
from pathlib import Path
from surestep import idempotency_key

def _log(name):
    with open("log", "a") as log:
        print(name, idempotency_key(), file=log)

def first() -> str:
    _log("first")
    return "one done"

def second() -> str:
    _log("second")
    while not Path("go").exists():
        time.sleep(0.05)
    return "two done"
"""
on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def log():
    return Path("log").read_text().splitlines() if Path("log").exists() else []


@pytest.fixture
def worker(stack, ollama, database, tmp_path):
    Path("steps.py").write_text(TOOLS)
    ollama.script(action("first"), action("second"), "Answer: Done.")

    def start(*flags, machine="home"):
        env = os.environ | {"SURESTEP_HOME": str(tmp_path / machine)}
        child = stack.enter_context(process("worker", "-t", "steps.py", *flags, env=env))
        assert "Working as agent" in child.stderr.readline()
        return child

    return start


def check_resumed(runs, run, ollama):
    assert runs.wait(run, 120).answer == "Done."
    first, cut_off, again = log()
    assert (first.split()[0], cut_off) == ("first", again)
    assert len(ollama.chats) == 3
    assert "one done" in sent(ollama.chats[-1])


def test_after_kill_9_only_the_step_that_was_cut_off_runs_again(worker, runs, ollama):
    ollama.opine("reads")
    run, doomed = runs.submit("Go"), worker()
    eventually(lambda: len(log()) == 2)
    doomed.kill()
    Path("go").touch()
    survivor = worker()
    check_resumed(runs, run, ollama)
    survivor.send_signal(signal.SIGINT)
    assert survivor.wait(60) == 0
    assert "took over 1 run" in survivor.stderr.read()


def test_a_write_that_was_cut_off_waits_for_a_yes_unless_it_took_its_key(worker, runs, ollama):
    Path("steps.py").write_text(TOOLS.replace("idempotency_key(), file", '"no key", file'))
    ollama.opine("reads")
    run, doomed = runs.submit("Go"), worker()
    eventually(lambda: len(log()) == 2)
    doomed.kill()
    Path("go").touch()
    worker()
    run = runs.wait(run, 120)
    assert ("cut off" in run.pending[0].reason, len(log())) == (True, 2)
    check_resumed(runs, runs.approve(run), ollama)


@on_postgres
def test_a_frozen_worker_elsewhere_is_taken_over_and_can_add_nothing_later(worker, runs, ollama):
    run, frozen = runs.submit("Go"), worker(machine="far")
    eventually(lambda: len(log()) == 2)
    worker()
    assert len(log()) == 2
    frozen.send_signal(signal.SIGSTOP)
    eventually(lambda: len(log()) == 3)
    frozen.send_signal(signal.SIGCONT)
    Path("go").touch()
    check_resumed(runs, run, ollama)
    frozen.terminate()
    assert frozen.wait(60) == 0
    assert (len(ollama.chats), len(runs.steps(run))) == (3, 7)
    assert "Traceback" not in frozen.stderr.read()


@on_postgres
def test_a_worker_outlasts_a_restart_of_the_database(worker, runs, postgres, cli):
    run, child = runs.submit("Go"), worker()
    eventually(lambda: len(log()) == 2)
    postgres.stop()
    try:
        Path("go").touch()
        assert "Trying again" in child.stderr.readline()
    finally:
        postgres.start()
    assert cli("runs", "wait", run.id, "--timeout", 120).out == "Done.\n"
    assert len(log()) == 2


@on_postgres
def test_a_model_s_limit_holds_across_workers(worker, runs, ollama):
    busy, most, lock = [0], [0], threading.Lock()

    def answer(_):
        with lock:
            busy[0] += 1
            most[0] = max(most[0], busy[0])
        time.sleep(0.5)
        with lock:
            busy[0] -= 1
        return "Answer: Hi"

    ollama.replies[:] = [answer] * 12
    for _ in range(2):
        worker("--model-limit", "ollama:plain:8b=2")
    submitted = [runs.submit("Hi") for _ in range(12)]
    assert {runs.wait(run, 120).answer for run in submitted} == {"Hi"}
    assert most == [2]


def test_a_worker_that_is_stopping_takes_no_more_runs(stack, ollama, runs):
    Path("steps.py").write_text(TOOLS)
    ollama.script(action("second"))
    runs.submit("Go")
    child = stack.enter_context(process("worker", "-t", "steps.py"))
    eventually(log)
    child.terminate()
    next(line for line in child.stderr if "stopping" in line)
    time.sleep(1)
    assert runs.wait(runs.submit("Later"), 1).status == "queued"
    child.terminate()
    assert child.wait(60) == 0


@on_postgres
def test_a_worker_stops_though_the_database_is_down(worker, runs, postgres):
    runs.submit("Go")
    child = worker("--grace", 1)
    eventually(lambda: len(log()) == 2)
    postgres.stop()
    try:
        Path("go").touch()
        child.terminate()
        assert child.wait(90) == 0
    finally:
        postgres.start()
