"""Score models and protocols on a file of tasks."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from surestep.cli import options

if TYPE_CHECKING:
    from surestep.agent.react_agent import ReActAgent
    from surestep.evals.results import Result
    from surestep.evals.tasks import Task

UNDER_THRESHOLD = 3


def _share(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = -1
    value = value / 100 if text.endswith("%") or value > 1 else value
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.8 or 80%")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tasks", type=Path, help="a JSONL or CSV file")
    options.add_agent_flags(parser, several=True)
    parser.add_argument(
        "--fail-under", type=_share, metavar="SHARE", help="exit with 3 if any score is below this"
    )
    parser.add_argument("--fresh", action="store_true", help="do not carry on an interrupted run")
    parser.add_argument("--json", action="store_true", help="print every task's result as JSON")


def read_tasks_for(args: argparse.Namespace) -> "list[Task]":
    """Read before any model is fetched, so that a bad line costs no wait."""
    from surestep.agent.toolbox import check_tools
    from surestep.errors import UsageError
    from surestep.evals.task_files import read_tasks

    tools = [tool.schema for tool in check_tools(options.tools_from(args), None).values()]
    tasks = read_tasks(args.tasks, tools, options.declared(args).get("name"))
    if not tools and any(task.uses_tools for task in tasks):
        raise UsageError(f"the tasks in {args.tasks} need tools. Give them with --tools.")
    return tasks


def measure(
    args: argparse.Namespace, agents: "list[ReActAgent]", tasks: "list[Task]"
) -> "list[Result]":
    from surestep.evals.comparing import compare
    from surestep.tools.loading import source_stamps

    team = options.team_from(args)
    sources = [*source_stamps(args.tools), *([team.config.model_dump_json()] if team else [])]
    try:
        return compare(agents, tasks, sources=sources, fresh=args.fresh)
    except KeyboardInterrupt:
        print("\nThe same command carries on from here.", end="", file=sys.stderr)
        raise


def run(args: argparse.Namespace) -> int:
    from surestep.cli import output, scores
    from surestep.evals.comparing import UNTAUGHT
    from surestep.system.console import note

    tasks = read_tasks_for(args)
    agents = [
        options.agent_from(args, model=model, protocol=protocol)
        for model in dict.fromkeys(args.model or [None])
        for protocol in dict.fromkeys(args.protocol or [None])
    ]
    for agent in [agent for agent in agents if agent.taught_examples()]:
        agents.append(
            options.agent_from(args, model=agent.llm, protocol=agent.protocol, examples=False)
        )
    results = measure(args, agents, tasks)
    if args.json:
        output.show_json({"results": [result.model_dump(mode="json") for result in results]})
    else:
        scores.show_misses(results)
        scores.show_table(results)
    low = [result for result in results if result.share < (args.fail_under or 0)]
    low = [result for result in low if not result.protocol.endswith(UNTAUGHT)]
    for result in low:
        name = f"{result.model}, {result.protocol}"
        note(f"{name} scored {result.share:.1%}, which is under {args.fail_under:.1%}.", "red")
    return UNDER_THRESHOLD if low else 0
