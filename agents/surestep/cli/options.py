"""The flags that commands share, and the agent that they describe."""

import argparse
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from pydantic import BaseModel

    from surestep.agent.base import Agent
    from surestep.agent.react_agent import ReActAgent
    from surestep.config.team import Team

PROTOCOL_NAMES = ("auto", "react", "guided", "native")
CHECK_NAMES = ("asked", "values", "claims", "sources", "persist", "wording")
MODEL_HELP = (
    "NAME or ollama:NAME, hf:REPO, openai:ID, anthropic:ID or gemini:ID "
    "(default: SURESTEP_MODEL, or a local model)"
)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or float(text) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


class _SetCheck(argparse.Action):
    def __call__(self, _: Any, args: argparse.Namespace, name: Any, flag: Any = None) -> None:
        names = CHECK_NAMES if name == "all" else [name]
        args.checks = (args.checks or {}) | dict.fromkeys(names, self.const)


def add_tools_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-t",
        "--tools",
        action="append",
        default=[],
        help="a set (calculator, clock, weather, web, demo, documents:FOLDER, tables:PATH, "
        "openapi:URL, mcp:COMMAND), a .py file, or module:name; may be repeated",
    )
    parser.add_argument("--agent", metavar="NAME", help="one that surestep.toml declares, or a URL")
    parser.add_argument("--config", metavar="FILE", help="(default: surestep.toml, if it is here)")
    parser.add_argument("--trust", action="store_true", help="let the config start programs")


def add_turn_flags(parser: argparse.ArgumentParser) -> None:
    add_step_flags(parser, 10)
    parser.add_argument("--tool-timeout", type=seconds, metavar="SECONDS", help="(default: 60)")
    parser.add_argument(
        "--examples", metavar="FILE", help="where taught examples are (default: in SURESTEP_HOME)"
    )


def add_step_flags(parser: argparse.ArgumentParser, max_steps: int) -> None:
    """Those that hold whoever runs the tools."""
    parser.add_argument("--instructions", metavar="TEXT", help="standing orders for the agent")
    parser.add_argument(
        "--max-steps", type=positive, metavar="N", help=f"steps in a turn (default: {max_steps})"
    )
    parser.add_argument(
        "--max-tools", type=positive, metavar="N", help="tools shown in a turn (default: 12 or 20)"
    )
    parser.add_argument("--deadline", type=seconds, metavar="SECONDS", help="for a whole turn")
    parser.add_argument(
        "--context-window", type=positive, metavar="TOKENS", help="(default: 8192 on Ollama)"
    )
    parser.add_argument(
        "--max-tokens", type=positive, metavar="TOKENS", help="in one reply, thinking included"
    )
    parser.add_argument("--trace", action="store_true", help="record every step in Phoenix")
    parser.add_argument("--langsmith", action="store_true", help="record every step in LangSmith")
    add_content_flag(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        default=None,
        help="send back an answer with a value that has no source",
    )
    for flag, on in (("--check", True), ("--no-check", False)):
        parser.add_argument(
            flag,
            dest="checks",
            action=_SetCheck,
            const=on,
            type=str.lower,
            choices=(*CHECK_NAMES, "all"),
            metavar="NAME",
            help=f"run a check in full, on any model: {', '.join(CHECK_NAMES)} or all"
            if on
            else "turn a check off; may be repeated",
        )
    parser.add_argument(
        "--confirm-writes",
        type=str.lower,
        choices=("doubtful", "always", "never"),
        help="which writes wait for a yes (default: doubtful)",
    )
    parser.add_argument(
        "--profile",
        type=str.lower,
        choices=("auto", "small", "strong"),
        help="how far the checks rely on the model (default: by its size)",
    )
    parser.add_argument(
        "--fallback",
        metavar="SPEC",
        help="a model to take a step when the first is unsure or stuck",
    )


def add_content_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hide-content",
        dest="trace_content",
        action="store_false",
        help="keep prompts, answers and results out of traces",
    )


def add_saving_flags(parser: argparse.ArgumentParser, *, resumable: bool = True) -> None:
    parser.add_argument("--no-save", dest="save", action="store_false", help="keep no history")
    parser.set_defaults(latest=False, resume=None, conversation=None)
    if resumable:
        which = parser.add_mutually_exclusive_group()
        which.add_argument(
            "-c",
            "--continue",
            dest="latest",
            action="store_true",
            help="carry on the last conversation",
        )
        which.add_argument(
            "--conversation", metavar="NAME", help="carry on the one of this name, or start it"
        )
        which.add_argument("--resume", metavar="ID", help="carry on one from `surestep history`")


def add_schema_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--schema", metavar="FILE", help="answer as JSON of this JSON Schema, a file or the text"
    )


def output_class_from(args: argparse.Namespace) -> "type[BaseModel] | None":
    import json

    from surestep.agent.output_schema import output_class
    from surestep.errors import UsageError
    from surestep.system.files import expanded, read_text

    if (given := args.schema) is None:
        return None
    text = given if given.lstrip().startswith("{") else read_text(expanded(given), 2**20)
    try:
        return output_class(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--schema is not JSON ({error}). Fix that.") from None


def add_database_flag(parser: argparse.ArgumentParser, default: object = None) -> None:
    parser.add_argument(
        *("--database", "--db"),
        metavar="URL",
        default=default,
        help="Postgres, or a file (default: SURESTEP_DATABASE_URL, or a file in SURESTEP_HOME)",
    )


def add_protocol_flag(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    parser.add_argument(
        "--protocol",
        action="append" if several else "store",
        type=str.lower,
        choices=PROTOCOL_NAMES,
        help="how the model writes its steps (default: auto)" + "; may be repeated" * several,
    )


def add_agent_flags(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    action, again = ("append", "; may be repeated") if several else ("store", "")
    parser.add_argument("-m", "--model", action=action, metavar="SPEC", help=MODEL_HELP + again)
    add_tools_flag(parser)
    add_protocol_flag(parser, several=several)
    add_turn_flags(parser)


def start_tracing(args: argparse.Namespace) -> None:
    if args.trace or args.langsmith:
        from surestep.tracing.setup import trace

        trace(phoenix=args.trace, langsmith=args.langsmith or None, content=args.trace_content)


def agent_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    limits = ("max_steps", "max_tools", "tool_timeout", "deadline", "context_window", "max_tokens")
    names = (
        "examples",
        "protocol",
        "instructions",
        "strict",
        "checks",
        "profile",
        "confirm_writes",
        "fallback",
        "approve",
        *limits,
    )
    return {name: settings[name] for name in names if settings.get(name) is not None}


def team_from(args: argparse.Namespace) -> "Team | None":
    """A config in the working folder is used unless the flags give tools instead."""
    from surestep.config import file

    if "team" not in args:
        args.team = None
        if args.agent or args.config or (not args.tools and file.find()):
            from surestep.config.team import Team

            args.team = Team(args.config, trusted=args.trust)
    return cast("Team | None", args.team)


def declared(args: argparse.Namespace) -> dict[str, Any]:
    """What the config says of the chosen agent."""
    from surestep.errors import UsageError

    if (team := team_from(args)) is None:
        return {}
    if (name := team.name(args.agent)) in team.config.panels:
        raise UsageError(f'"{name}" is a panel. Ask it with: surestep panel --agent {name}')
    if team.is_remote(name):
        raise UsageError(f'"{name}" runs elsewhere, as it has a url. Use this command there.')
    return team.options(name)


def remote_from(args: argparse.Namespace) -> "Agent | None":
    """The agent in another process that --agent names, by its URL or in the config."""
    from surestep.config.file import is_url
    from surestep.errors import UsageError

    team = None if is_url(args.agent or "") else team_from(args)
    if not (is_url(args.agent or "") or (team and team.is_remote(team.name(args.agent)))):
        return None
    if args.model or args.tools or agent_options(vars(args)):
        raise UsageError(
            "a remote agent has its own model, tools and limits. Leave those flags out."
        )
    from surestep.remote.remote_agent import remote_agent

    args.team = team
    start_tracing(args)
    return team.build(team.name(args.agent)) if team else remote_agent(args.agent)


def tools_from(args: argparse.Namespace) -> list[object]:
    """They are loaded once, since loading can start a server."""
    from surestep.tools.loading import load_tools

    if "loaded" not in args:
        name, team = declared(args).get("name"), team_from(args)
        args.loaded = [*(team.tools(name) if team and name else ()), *load_tools(args.tools)]
    return list(args.loaded)


def agent_from(
    args: argparse.Namespace, tools: Sequence[object] | None = None, **overrides: Any
) -> "ReActAgent":
    from surestep.agent.react_agent import build_agent
    from surestep.checks.options import merged

    flags = vars(args) | overrides
    tools = tools_from(args) if tools is None else tools
    start_tracing(args)
    model = {"llm": flags["model"]} if flags["model"] else {}
    options = declared(args) | agent_options(flags) | model
    options["checks"] = merged(declared(args).get("checks"), flags.get("checks"))
    return build_agent(tools, **options)
