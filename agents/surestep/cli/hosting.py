"""The agents of `serve`, `ui` and `worker`: the one that flags describe, or all in the config."""

import argparse
from typing import TYPE_CHECKING

from surestep.cli import options

if TYPE_CHECKING:
    from surestep.agent.base import Agent

_UNNAMED = "agent"


def add_server_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs SURESTEP_API_KEY"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 for any (default: 8000)")
    parser.add_argument(
        "--max-turns", type=options.positive, default=64, metavar="N", help="at once (default: 64)"
    )
    parser.add_argument(
        "--max-body", type=options.positive, default=2**20, metavar="BYTES", help="(default: 1 MB)"
    )


def add_flags(parser: argparse.ArgumentParser, in_flight: str) -> None:
    options.add_agent_flags(parser)
    parser.add_argument("--name", help=f"for the agent that flags describe (default: {_UNNAMED})")
    parser.add_argument(
        "--preapprove",
        action="append",
        default=[],
        metavar="TOOL",
        help="let it run without approval; may be repeated",
    )
    add_grace_flag(parser, in_flight)


def add_grace_flag(parser: argparse.ArgumentParser, in_flight: str) -> None:
    parser.add_argument(
        "--grace",
        type=options.seconds,
        default=300,
        metavar="SECONDS",
        help=f"for {in_flight} in flight to finish when it stops (default: 300)",
    )


def agents_from(args: argparse.Namespace, *, unattended: bool = True) -> "dict[str, Agent]":
    from surestep.agent.react_agent import build_agent
    from surestep.agent.toolbox import check_tools, set_approval
    from surestep.errors import UsageError
    from surestep.tools.loading import load_tools

    flags = options.agent_options(vars(args)) | ({"llm": args.model} if args.model else {})
    team = options.team_from(args)
    options.start_tracing(args)
    if team is None:
        name = args.name or _UNNAMED
        tools = check_tools(load_tools(args.tools), args.tool_timeout or 60)
        set_approval(tools, args.preapprove, name, needed=False)
        return {name: build_agent(list(tools.values()), name=name, **flags)}
    if args.name or args.preapprove or args.tools:
        raise UsageError(
            f"--name, --tools and --preapprove do not go with {team.path.name}.\n"
            "Write the agent's tools and preapproved there."
        )
    team.unattended, team.flags = unattended, flags
    names = [team.name(args.agent), *(() if args.agent else team.config.names)]
    if local := [name for name in names if not team.is_remote(name)]:
        return {name: team.build(name) for name in local}
    raise UsageError(
        f'"{names[0]}" runs elsewhere, as it has a url. Choose an agent that has none.'
    )
