"""Right answers on a real model: our suite, BFCL, each technique turned off, and the peers.

    make accuracy

Every attempt is appended to results/, and none is made twice, so an interrupted run carries on.
Delete a model's folder there to measure it again.
"""

import argparse
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bfcl
import report
import suite
from surestep import ReActAgent, build_agent
from surestep.calling.loading import load_tools
from surestep.core.console import note, progress_bar
from surestep.core.prompt import Completion, Prompt
from surestep.evals.running import Journal, attempt, fingerprint
from surestep.evals.tasks import Task
from surestep.models.specs import resolve_llm
from surestep.reasoning.protocols.guided import Guided, Techniques

HERE = Path(__file__).parent
MODELS = ("hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", "hf:HuggingFaceTB/SmolLM2-360M-Instruct")
PARTS = ("held-out", "bfcl", "tuning", "built-in", "techniques", "peers")
WITHOUT: dict[str, Any] = {
    "need": Guided(Techniques(need=False)),
    "grounding": Guided(Techniques(grounding=False)),
    "steering": Guided(Techniques(steering=False)),
    "all-three": Guided(Techniques(need=False, grounding=False, steering=False)),
    "guided": "react",
}


class Bench:
    def __init__(self, spec: str) -> None:
        self.llm = resolve_llm(spec)
        self.folder = report.RESULTS / re.sub(r"[^\w.-]+", "-", spec.rpartition("/")[2])
        self.folder.mkdir(parents=True, exist_ok=True)
        self.replies = report.CACHE / "replies" / self.folder.name
        self.replies.mkdir(parents=True, exist_ok=True)

    def agent(self, tools: list[Any], protocol: Any, *, timed: bool) -> ReActAgent:
        """Unless the run is timed, a prompt that was seen before gets the reply that it got then.

        The temperature is 0, so this only saves time.
        """
        agent = build_agent(tools, self.llm, protocol=protocol, max_steps=suite.CALL_CAP)
        complete = agent.model.complete

        async def recording(prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
            path = self.replies / fingerprint(prompt)
            if not timed and path.exists():
                return Completion.model_validate_json(path.read_bytes())
            completion = await complete(prompt, on_text)
            path.write_text(completion.model_dump_json(), encoding="utf-8")
            return completion

        agent.model.complete = recording
        return agent

    def run(self, name: str, work: list[tuple[Task, list[Any]]], protocol: Any = "auto") -> None:
        journal = Journal(self.folder / f"{name}.jsonl")
        with progress_bar(f"{self.folder.name}: {name}") as update:
            for done, (task, tools) in enumerate(work):
                update(total=len(work), completed=done)
                if task.id not in journal.attempts:
                    agent = self.agent(tools, protocol, timed=name == "held-out")
                    journal.add(task.id, attempt(agent, task))

    def peers(self, names: list[str]) -> None:
        command = ["uv", "run", "--no-project", "--isolated", "--with-requirements"]
        command += [str(HERE / "peers/requirements.txt"), str(HERE / "peers/run_peer.py")]
        tasks = [str(suite.FOLDER), *(task.id for task in suite.for_peers())]
        for name in names:
            output = str(self.folder / f"peer-{name}.jsonl")
            subprocess.run(
                [*command, name, self.llm.base_url, self.llm.model, output, *tasks], check=True
            )


def with_tools(sets: tuple[str, ...]) -> Iterator[tuple[Task, list[Any]]]:
    for name in sets:
        tools = load_tools([str(suite.FOLDER / f"{name}.py")])
        yield from ((task, tools) for task in suite.tasks([name]))


def measure(spec: str, parts: list[str], args: argparse.Namespace) -> None:
    bench = Bench(spec)
    if "held-out" in parts:
        bench.run("held-out", list(with_tools(suite.HELD_OUT)))
    if "bfcl" in parts:
        bench.run("bfcl", [(case.task, case.tools()) for case in bfcl.load(report.CACHE)])
    if "tuning" in parts:
        bench.run("tuning", list(with_tools(suite.TUNING)))
    if "built-in" in parts:
        bench.run("built-in", list(with_tools(suite.BUILT_IN)))
    if "techniques" in parts:
        for name, protocol in WITHOUT.items():
            bench.run(f"without-{name}", list(with_tools(suite.HELD_OUT)), protocol)
    if "peers" in parts and hasattr(bench.llm, "base_url"):
        bench.peers(args.peer or list(report.PEERS))
    elif "peers" in parts:
        note(f"The peers are set up for Ollama, so they are not run on {spec}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", action="append", help="a model spec; may be repeated")
    parser.add_argument("--part", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--peer", action="append", choices=report.PEERS, help="may be repeated")
    parser.add_argument("--report", action="store_true", help="only report what has been measured")
    args = parser.parse_args()
    for spec in [] if args.report else args.model or MODELS:
        default = PARTS[:2] if spec == MODELS[1] else PARTS
        measure(spec, args.part or list(default), args)
    report.write()


if __name__ == "__main__":
    main()
