import json
import time

import pytest
import sqlalchemy as sa

from fakes import Fail
from helpers import action, scripted
from surestep import Runs, UsageError, Worker, build_agent

DOWN = Fail(500, {"error": "the runner stopped"})


def test_a_run_waits_for_a_model_that_is_down(runs, ollama):
    ollama.script(DOWN, DOWN, "Hello")
    with Worker(build_agent()):
        assert runs.wait(runs.submit("Hi"), 60).answer == "Hello"


def test_runs_that_failed_are_retried_together_and_then_pruned(runs, ollama, cli):
    with Worker(build_agent(), patience=0.1):
        assert [runs.wait(runs.submit(q), 60).status for q in "ab"] == ["failed"] * 2
        ollama.script("Hello", "Hello")
        assert cli("runs", "retry", "--status", "failed").code == 0
        assert [runs.wait(run, 60).answer for run in runs.list()] == ["Hello"] * 2
    queued = runs.submit("c")
    assert runs.prune(1) == 0
    assert json.loads(cli("runs", "prune", "--older-than", 0, "--json").out) == {"deleted": 2}
    assert [run.id for run in runs.list()] == [queued.id]
    with pytest.raises(UsageError, match="can be pruned"):
        runs.prune(0, "queued")


@pytest.mark.parametrize("seconds", [1.5, 3], ids=["within its patience", "past it"])
def test_a_run_ends_though_the_database_takes_no_writes_for_a_while(runs, seconds):
    until, ran = [0.0], []

    def refuse(connection, cursor, statement, *_):
        if time.monotonic() < until[0] and statement.lstrip().upper().startswith(
            ("INSERT", "UPDATE")
        ):
            raise sa.exc.OperationalError(statement, None, OSError("disk I/O error"))

    def work() -> str:
        until[0] = until[0] or time.monotonic() + seconds
        ran.append(1)
        return "done"

    sa.event.listen(sa.Engine, "before_cursor_execute", refuse)
    try:
        agent = scripted([work], action("work"), "Answer: Done.")
        with Worker(agent, patience=10 if seconds < 2 else 0.1):
            assert runs.wait(runs.submit("Work"), 60).answer == "Done."
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", refuse)
    assert len(ran) == (1 if seconds < 2 else 2)


def test_a_database_that_is_not_there_is_made_with_a_warning(postgres, capsys):
    url = postgres.fresh_url() + "typo"
    for warned in (True, False):
        with Runs(url):
            assert ("is being created" in capsys.readouterr().err) is warned
