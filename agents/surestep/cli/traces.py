"""Show a saved turn step by step, open it in Phoenix, or keep it as a test."""

import argparse
import sys
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

from surestep.cli import options

if TYPE_CHECKING:
    from surestep.history.records import SavedTurn
    from surestep.history.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "turn", nargs="?", help="a turn's number, or a conversation's id (default: the last turn)"
    )
    parser.add_argument("--full", action="store_true", help="show prompts and results whole")
    parser.add_argument("--json", action="store_true", help="print every event as JSON")
    parser.add_argument(
        "--open", action="store_true", help="open it in Phoenix, sending it there first if need be"
    )
    parser.add_argument("--send", action="store_true", help="send it to Phoenix even if it was")
    options.add_content_flag(parser)
    parser.add_argument(
        "--keep", nargs="?", const="", metavar="NAME", help="make a task and a recording of it"
    )
    parser.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="VALUE",
        help="keep a wrong turn as a task, with a value that the answer should have held",
    )
    parser.add_argument("--into", type=Path, default=Path("kept"), help="(default: kept)")


def _chosen(store: "Store", word: str | None) -> "SavedTurn":
    if word is None or (word.isdecimal() and len(word) < 8):
        return store.turn(None if word is None else int(word))
    return store.turns(word)[-1]


def run(args: argparse.Namespace) -> None:
    from surestep.cli import output, turn_tree
    from surestep.history.store import Store

    store = Store()
    turn = _chosen(store, args.turn)
    details = store.details(turn)
    earlier = [past for past in store.turns(turn.conversation) if past.id < turn.id]
    if args.keep is not None or args.expect:
        from surestep.cli.drawing import show_kept
        from surestep.history.keeping import keep

        name = args.keep or ""
        show_kept(keep(turn, details, earlier, name=name, expected=args.expect, folder=args.into))
    elif args.json:
        output.show_json(turn.model_dump(mode="json") | details.model_dump(mode="json"))
    elif not (args.open or args.send):
        before = store.details(earlier[-1]).events if earlier else ()
        turn_tree.show(turn, details, before, full=args.full)
    if args.open or args.send:
        from surestep.history.sending import in_phoenix

        url = in_phoenix(store, turn, again=args.send, content=args.trace_content)
        output.say(url)
        if args.open and sys.stdout.isatty():
            webbrowser.open(url)
