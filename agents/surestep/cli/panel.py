"""Ask several models at once, and see who agrees."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from surestep.cli import ask, options

if TYPE_CHECKING:
    from surestep.panel.panel import Panel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "question", nargs="*", help="as for ask; on a terminal, leave it out to ask several in turn"
    )
    parser.add_argument(
        *("-m", "--model", "--member", "--preset"),
        action="append",
        metavar="SPEC",
        help="a model spec, or the preset strong, light or local (the default); may be repeated",
    )
    parser.add_argument(
        *("--summarizer", "--summariser"),
        metavar="SPEC",
        help="(default: the first member that answers)",
    )
    parser.add_argument(
        "--rounds", type=options.positive, metavar="N", help="of debate (default: 1)"
    )
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        metavar="SECONDS",
        help="for each member in each round (default: 300)",
    )
    options.add_tools_flag(parser)
    options.add_protocol_flag(parser)
    options.add_turn_flags(parser)
    options.add_saving_flags(parser, resumable=False)
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also save it as Markdown")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not show the steps")


def _panel(args: argparse.Namespace, settings: dict[str, Any]) -> "Panel":
    from surestep.config.team import Team
    from surestep.errors import UsageError
    from surestep.panel.panel import build_panel
    from surestep.tools.loading import load_tools

    flags = {name: getattr(args, name) for name in ("summarizer", "rounds", "timeout")}
    settings |= {name: value for name, value in flags.items() if value is not None}
    members, tools = ",".join(args.model or ()), load_tools(args.tools)
    options.start_tracing(args)
    if not (args.agent or args.config):
        return build_panel(members or "local", tools=tools, **settings)
    team = Team(args.config, trusted=args.trust)
    name = team.name(args.agent or next(iter(team.config.panels), None))
    if name not in team.config.panels:
        raise UsageError(f'"{name}" is not a panel. Declare one as [panels.NAME].')
    settings |= {"members": members.split(",")} if members else {}
    return cast("Panel", team.build(name, tools=[*team.tools(name), *tools], **settings))


def run(args: argparse.Namespace) -> None:
    from surestep.cli.line_input import read_lines
    from surestep.cli.panel_view import PanelView
    from surestep.cli.session import approver, open_store
    from surestep.history.saving import SavedChat
    from surestep.system.console import note

    in_turn = not args.question and sys.stdin.isatty()
    question = "" if in_turn else ask.read_question(args.question)
    view = PanelView(as_json=args.json, quiet=args.quiet, markdown=args.markdown)
    store = open_store(args)
    panel = _panel(args, options.agent_options(vars(args) | approver()))
    chat = SavedChat(panel, store)
    if in_turn:
        note(f"surestep · {', '.join(member.name for member in panel.members)}", "bold")
        view.converse(chat, read_lines(["/quit"], remember=args.save))
    else:
        view.ask(chat, question)
