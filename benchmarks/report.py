"""Scoring what is in results/, and writing the table and the plot in docs/."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bfcl
import suite
from surestep.evals.results import Result
from surestep.evals.running import Journal
from surestep.evals.scoring import interval
from surestep.evals.tasks import Task

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results"
CACHE = ROOT / "benchmarks/.cache"
PAGE = ROOT / "docs/benchmarks.md"
PEERS = {
    "stock": "stock LlamaIndex",
    "langgraph": "LangGraph",
    "pydantic-ai": "pydantic-ai",
    "smolagents": "smolagents",
}
OURS = "surestep"
SAMPLE = "20 set aside"
# The runs whose seconds are compared. They need an otherwise idle machine.
TIMED = ("held-out", "peer-stock")
HEADER = ("Model", "Tasks", "Agent", "Right", "95% interval", "Chains", "Stray", "Broken", "s/task")


@dataclass
class Row:
    model: str
    tasks: str
    agent: str
    right: int
    total: int
    chains: str = ""
    stray: str = ""
    broken: str = ""
    seconds: str = ""

    def cells(self) -> tuple[str, ...]:
        low, high = interval(self.right, self.total)
        right = f"{self.right}/{self.total} ({self.right / self.total:.0%})"
        details = (self.chains, self.stray, self.broken, self.seconds)
        return (self.model, self.tasks, self.agent, right, f"{low:.0%}-{high:.0%}", *details)


def finished(path: Path, tasks: list[Task]) -> Result | None:
    """A run of the suite is reported only when it is whole."""
    attempts = Journal(path).attempts
    if all(task.id in attempts for task in tasks):
        return Result.of("", "", tasks, [attempts[task.id] for task in tasks])
    print(f"{path.relative_to(RESULTS)}: {len(attempts)} of {len(tasks)} tasks so far")
    return None


def suite_row(result: Result, model: str, tasks: str, agent: str, *, timed: bool) -> Row:
    chains = [row.score.miss is None for row in result.tasks if row.task.kind == "chain"]
    return Row(
        *(model, tasks, agent, result.right, result.total),
        chains=f"{sum(chains)}/{len(chains)}",
        stray=str(result.turns_with_stray_calls),
        broken=str(result.broken_turns),
        seconds=f"{result.seconds_per_task:.0f}" if timed else "",
    )


def unfinished_peer(folder: Path, name: str, model: str, agent: str) -> Iterator[Row]:
    """The tasks that a slow peer has done so far, and ours on just those."""
    done = Journal(folder / f"{name}.jsonl").attempts
    tasks = [task for task in suite.for_peers() if task.id in done]
    for run, who in (("held-out", OURS), (name, agent)):
        if tasks and (result := finished(folder / f"{run}.jsonl", tasks)):
            yield suite_row(result, model, f"{len(tasks)} of the {SAMPLE}", who, timed=False)


def suite_rows(folder: Path, model: str) -> Iterator[Row]:
    aside, sample = suite.tasks(suite.HELD_OUT), suite.for_peers()
    without = [path.stem for path in sorted(folder.glob("without-*.jsonl"))]
    compared = any(folder.glob("peer-*.jsonl"))
    runs = [
        ("held-out", OURS, "set aside", aside),
        *((name, f"{OURS} {name.replace('-', ' ')}", "set aside", aside) for name in without),
        *[("held-out", OURS, SAMPLE, sample)] * compared,
        *((f"peer-{key}", name, SAMPLE, sample) for key, name in PEERS.items()),
        ("tuning", OURS, "tuning", suite.tasks(suite.TUNING)),
        ("built-in", OURS, "built-in sets", suite.tasks(suite.BUILT_IN)),
    ]
    for name, agent, label, tasks in runs:
        path = folder / f"{name}.jsonl"
        if not path.exists():
            continue
        if not (result := finished(path, tasks)):
            yield from unfinished_peer(folder, name, model, agent) if label == SAMPLE else ()
            continue
        yield suite_row(result, model, label, agent, timed=name in TIMED)
        if (agent, label) == (OURS, SAMPLE):
            # The peers are stopped at this many model calls, and guided's drafts can pass it.
            rows = (row for row in result.tasks if row.attempt.usage.model_calls <= suite.CALL_CAP)
            right = sum(row.score.miss is None for row in rows)
            yield Row(model, label, f"{OURS} within {suite.CALL_CAP} calls", right, result.total)


def bfcl_rows(folder: Path, model: str) -> Iterator[Row]:
    path = folder / "bfcl.jsonl"
    done = Journal(path).attempts
    everything = bfcl.load(CACHE) if done else []
    # The categories are interleaved, so the cases so far are a fair part of the sample.
    cases = [case for case in everything if case.task.id in done]
    if not (cases and (result := finished(path, [case.task for case in cases]))):
        return
    label = "BFCL" if cases == everything else f"BFCL, first {len(cases)} of {len(everything)}"
    right = [case.is_right(row.attempt) for case, row in zip(cases, result.tasks, strict=True)]
    yield Row(model, label, OURS, sum(right), len(right), broken=str(result.broken_turns))
    for kind in bfcl.CATEGORIES:
        part = [ok for case, ok in zip(cases, right, strict=True) if case.task.kind == kind]
        if part:
            yield Row(model, f"of which {kind}", OURS, sum(part), len(part))


def plot(rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    rows = [row for row in reversed(rows) if row.tasks.endswith(("set aside", "BFCL"))]
    figure = Figure(figsize=(9, 1.2 + 0.34 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for position, row in enumerate(rows):
        share = 100 * row.right / row.total
        low, high = (100 * end for end in interval(row.right, row.total))
        colour = "#2a6fb0" if row.agent == OURS else "#a9c5de" if OURS in row.agent else "#b0b0b0"
        axes.barh(position, share, height=0.65, color=colour)
        axes.plot([low, high], [position] * 2, color="#222222", linewidth=1)
        axes.text(high + 1.5, position, f"{row.right}/{row.total}", va="center", fontsize=9)
    axes.set_yticks(range(len(rows)), [f"{row.model}, {row.tasks}: {row.agent}" for row in rows])
    axes.set(xlim=(0, 108), xlabel="Right answers, % (lines are 95% intervals)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/images/accuracy.png", dpi=110)


def write() -> None:
    rows = []
    for folder in sorted(RESULTS.iterdir()):
        model = folder.name.removesuffix("-Instruct")
        rows += [*suite_rows(folder, model), *bfcl_rows(folder, model)]
    lines = [HEADER, ("---",) * len(HEADER), *(row.cells() for row in rows)]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    print(table)
    page = PAGE.read_text(encoding="utf-8")
    before, after = page[: page.index("<!-- table -->")], page[page.index("<!-- /table -->") :]
    PAGE.write_text(f"{before}<!-- table -->\n\n{table}\n\n{after}", encoding="utf-8")
    plot(rows)
