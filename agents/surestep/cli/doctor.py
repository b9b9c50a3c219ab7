"""Check the set-up and your tools, and find the best protocol for a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from surestep.cli import evaluate, options

if TYPE_CHECKING:
    from surestep.evals.results import Result
    from surestep.evals.setup_checks import Finding

_MARKS = {"ok": "✓", "warning": "!", "error": "✗"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--model", metavar="SPEC", help=options.MODEL_HELP)
    options.add_tools_flag(parser)
    options.add_turn_flags(parser)
    parser.add_argument(
        "--tune", action="store_true", help="try each protocol, and remember the best for auto"
    )
    parser.add_argument(
        "--tasks", type=Path, help="tune on these tasks, which runs your tools (default: built-in)"
    )
    parser.add_argument(
        "--fresh", action="store_true", help="do not carry on an interrupted tuning"
    )
    parser.add_argument(
        "--load", action="store_true", help="check a config's tools that start or fetch something"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    from surestep.cli import output, scores
    from surestep.errors import UsageError
    from surestep.evals.setup_checks import check_setup

    if args.tasks and not args.tune:
        raise UsageError("--tasks goes with --tune. Add it, or use `surestep eval` only to score.")
    model = args.model or options.declared(args).get("llm")
    findings = [*check_setup(model, args.context_window)]
    ready = any(finding.topic == "context" for finding in findings)
    findings += _check_tools(args, model_is_ready=ready)
    if not args.json:
        for finding in findings:
            output.say(f"{_MARKS[finding.level]} {finding.topic:8} {finding.text}")
    healthy = all(finding.level != "error" for finding in findings)
    results, best = _tune(args) if args.tune and healthy else ([], None)
    if args.json:
        output.show_json(
            {
                "findings": [finding.model_dump() for finding in findings],
                "results": [result.model_dump(mode="json") for result in results],
                "tuned": best,
            }
        )
    elif results:
        scores.show_table(results)
        name = results[0].model
        output.say(
            f"auto now uses {best} for {name}."
            if best
            else "No protocol got a task right, so auto is unchanged."
        )
    return 0 if healthy else 1


def _check_tools(args: argparse.Namespace, *, model_is_ready: bool) -> "list[Finding]":
    from surestep.agent.toolbox import check_tools
    from surestep.errors import SurestepError
    from surestep.evals.effects import effect_findings
    from surestep.evals.setup_checks import Finding
    from surestep.evals.tool_checks import sql_problems, tool_problems
    from surestep.models.specs import model_for, resolve_llm
    from surestep.system.loops import run_blocking
    from surestep.tools.loading import load_tools

    team, name = options.team_from(args), options.declared(args).get("name")
    costly = team.costly(name) if team and name and not (args.load or args.tune) else []
    try:
        given = (
            [*team.free_tools(name), *load_tools(args.tools)] if team and name and costly else None
        )
        loaded = check_tools(options.tools_from(args) if given is None else given, None)
    except SurestepError as error:
        return [Finding(topic="tools", level="error", text=" ".join(str(error).splitlines()))]
    tools = [tool.schema for tool in loaded.values()]
    asking = [name for name, tool in loaded.items() if tool.options.needs_approval]
    texts = [*tool_problems(tools), *sql_problems(t for t in tools if t.name not in asking)]
    findings = [Finding(topic="tools", level="warning", text=text) for text in texts]
    if not findings and (tools or not costly):
        fine = f"{len(tools)} look fine" if tools else "none given; --tools checks yours"
        findings = [Finding(topic="tools", text=fine)]
    if costly:
        text = f"not loaded: {', '.join(costly)}. --load starts or fetches them, and checks them."
        findings.append(Finding(topic="tools", text=text))
    if not tools:
        return findings
    try:
        spec = args.model or options.declared(args).get("llm")
        model = model_for(resolve_llm(spec, args.context_window)) if model_is_ready else None
        return [*findings, *run_blocking(effect_findings(tools, model))]
    except SurestepError as error:
        text = f"the model could not judge which tools write: {' '.join(str(error).splitlines())}"
        return [*findings, Finding(topic="writes", level="warning", text=text)]


def _tune(args: argparse.Namespace) -> "tuple[list[Result], str | None]":
    from surestep.evals import probe
    from surestep.models import tuning
    from surestep.system.loops import run_blocking

    tuning.check_writable()
    tasks = evaluate.read_tasks_for(args) if args.tasks else probe.TASKS
    tools = None if args.tasks else probe.TOOLS
    agents = [options.agent_from(args, tools, protocol=name) for name in ("react", "guided")]
    model = agents[0].model
    if run_blocking(model.facts()).native_calls:
        agents.insert(0, options.agent_from(args, tools, protocol="native"))
    results = evaluate.measure(args, agents, tasks)
    # On a tie the first wins, which is the one with the least machinery.
    best = max(results, key=lambda result: (result.right, -result.turns_with_stray_calls))
    if not best.right:
        return results, None
    tuning.remember(model.identity(), best.protocol)
    return results, best.protocol
