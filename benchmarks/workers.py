"""Durable runs on a real Postgres: four workers beside one, and workers killed at random.

make bench-services
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from dbos import DBOSClient, DBOSPortableJSONSerializer

from mock_model import AGENT, SURESTEP, answer, mock_model, question
from surestep import Runs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from postgres import Postgres

CONCURRENCY = 4
RUNS_A_WORKER = 40
CHAOS_RUNS, KILLS = 500, 20
STEPS = ("decide", "tool", "answer")


def start_worker(stack: ExitStack, url: str) -> subprocess.Popen[bytes]:
    """Each has a home of its own, as on another machine, so only the heartbeat finds it dead."""
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    command = [*SURESTEP, "worker", *AGENT, "--database", url, "--concurrency", str(CONCURRENCY)]
    with (home / "log").open("w") as log:
        child = subprocess.Popen(command, env=os.environ | {"SURESTEP_HOME": str(home)}, stderr=log)
    stack.callback(child.wait)
    stack.callback(child.kill)
    while "Working as" not in (said := (home / "log").read_text()):
        if child.poll() is not None:
            raise SystemExit(said)
        time.sleep(0.1)
    return child


def submit(runs: Runs, count: int) -> None:
    for ticket in range(count):
        runs.submit(question(ticket), id=str(ticket))


def right(runs: Runs, count: int) -> int:
    return sum(runs.wait(str(ticket), 300).answer == answer(ticket) for ticket in range(count))


def rate(url: str, workers: int) -> float:
    with mock_model(1), ExitStack() as stack, Runs(url) as runs:
        for _ in range(workers):
            start_worker(stack, url)
        time.sleep(2)
        count, started = RUNS_A_WORKER * workers, time.perf_counter()
        submit(runs, count)
        if right(runs, count) != count:
            raise SystemExit("a run went wrong")
        return count / (time.perf_counter() - started)


def chaos(url: str, log: Path) -> None:
    os.environ.update(BENCH_LOG=str(log), BENCH_TOOL_SECONDS="1")
    dice, kills = random.Random(0), []  # noqa: S311
    with mock_model(1), ExitStack() as stack, Runs(url) as runs:
        workers = [start_worker(stack, url) for _ in range(4)]
        submit(runs, CHAOS_RUNS)
        for _ in range(KILLS):
            time.sleep(dice.uniform(0, 1))
            victim = dice.randrange(len(workers))
            workers[victim].kill()
            kills.append(bool(runs.list("queued", 1)))
            workers[victim] = start_worker(stack, url)
        print(f"{right(runs, CHAOS_RUNS)} of {CHAOS_RUNS} right; {sum(kills)} kills under load")
    starts = defaultdict(list)
    for ticket, step, at in map(str.split, log.read_text().splitlines()):
        starts[ticket, step].append(float(at))
    client = DBOSClient(system_database_url=url, serializer=DBOSPortableJSONSerializer())
    repeated = 0
    for ticket in map(str, range(CHAOS_RUNS)):
        saved = client.list_workflow_steps(ticket)
        repeated += len(saved) - len(STEPS)
        for step, row in zip(STEPS, saved, strict=False):
            repeated += sum(at * 1000 > row["completed_at_epoch_ms"] for at in starts[ticket, step])
    client.destroy()
    cut_off = sum(len(times) - 1 for times in starts.values())
    print(f"finished steps repeated: {repeated}; steps cut off and run again: {cut_off}")


def takeover(url: str, log: Path) -> None:
    os.environ.update(BENCH_LOG=str(log), BENCH_TOOL_SECONDS="600")
    log.touch()

    def until_started(times: int) -> float:
        while log.read_text().count("tool") < times:
            time.sleep(0.05)
        return time.perf_counter()

    with mock_model(0), ExitStack() as stack, Runs(url) as runs:
        doomed = start_worker(stack, url)
        submit(runs, 1)
        until_started(1)
        start_worker(stack, url)
        doomed.kill()
        killed = time.perf_counter()
        print(f"a live worker took over after {until_started(2) - killed:.0f} s")


if __name__ == "__main__":
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        one, four = (rate(postgres.fresh_url(), workers) for workers in (1, 4))
        print(f"runs per second: {one:.2f} on one, {four:.2f} on four, ratio {four / one:.2f}")
        chaos(postgres.fresh_url(), Path(folder) / "chaos")
        takeover(postgres.fresh_url(), Path(folder) / "takeover")
