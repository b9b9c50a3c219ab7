"""Saving, listing and searching with 100,000 turns. It needs no model."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from surestep import History, ScriptedLLM, build_agent
from surestep_tools.demo import add, get_weather, multiply

TURNS = 100_000
SAMPLE = 1000
REPLIES = ("Action: multiply(2, 4)", "Action: add(20, 8)", "Answer: It is 28.")


def seconds(work: Callable[[], object], times: int) -> list[float]:
    found = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        found.append(time.perf_counter() - started)
    return found


def main() -> None:
    history, rng = History(), random.Random(0)  # noqa: S311
    chat = history.start(build_agent([multiply, add, get_weather], ScriptedLLM(*REPLIES)))
    chat.chat("What is 20+(2*4)?")
    words = [f"word{n}" for n in range(20_000)] + ["the", "天气", "纽约"] * 500
    count = 0

    def save() -> None:
        nonlocal count
        count += 1
        texts = {"question": rng.choices(words, k=10), "answer": rng.choices(words, k=60)}
        changes = {name: " ".join(text) for name, text in texts.items()}
        changes |= {"conversation": f"{count // 10:032x}", "at": time.time()}
        history.add(chat.turns[0].model_copy(update=changes), chat.details)

    last = seconds(save, TURNS)[-SAMPLE:]
    print(f"saving, mean of the last {SAMPLE}: {statistics.mean(last) * 1000:.1f} ms")
    print(f"file: {history.path.stat().st_size / 2**20:.0f} MB")
    for action in (
        ["list"],
        *(["search", word] for word in ("the", "天气", "word19999", "absent")),
    ):
        command = [sys.executable, "-m", "surestep", "history", *action]
        whole = seconds(lambda c=command: subprocess.run(c, check=True, capture_output=True), 5)
        print(f"surestep history {' '.join(action)}: {statistics.median(whole):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SURESTEP_HOME"]:
        main()
