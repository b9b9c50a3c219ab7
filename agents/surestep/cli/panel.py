"""Ask several models at once, and see who agrees."""

import argparse
import sys
from pathlib import Path

from surestep.cli import ask, options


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
        "--rounds", type=options.positive, default=1, metavar="N", help="of debate (default: 1)"
    )
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=300,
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


def run(args: argparse.Namespace) -> None:
    from surestep.calling.loading import load_tools
    from surestep.cli.line_input import read_lines
    from surestep.cli.panel_view import PanelView
    from surestep.cli.session import approver, open_store
    from surestep.core.console import note
    from surestep.history.saving import SavedChat
    from surestep.panel.panel import build_panel

    in_turn = not args.question and sys.stdin.isatty()
    question = "" if in_turn else ask.read_question(args.question)
    view = PanelView(as_json=args.json, quiet=args.quiet, markdown=args.markdown)
    tools, store = load_tools(args.tools), open_store(args)
    options.start_tracing(args)
    panel = build_panel(
        ",".join(args.model or ["local"]),
        args.summarizer,
        rounds=args.rounds,
        timeout=args.timeout,
        tools=tools,
        **options.agent_options(vars(args) | approver()),
    )
    chat = SavedChat(panel, store)
    if in_turn:
        note(f"surestep · {', '.join(member.name for member in panel.members)}", "bold")
        view.converse(chat, read_lines(["/quit"], remember=args.save))
    else:
        view.ask(chat, question)
