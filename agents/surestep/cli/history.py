"""List, search, export, delete and rerun saved conversations."""

import argparse
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from surestep.cli import options

if TYPE_CHECKING:
    from surestep.history.records import SavedTurn
    from surestep.history.store import Store

_ID = "a conversation's id, or the start of it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    parser.set_defaults(action=_list, limit=20, json=False)
    parsers = {}
    for action in (_list, _search, _show, _export, _delete, _rerun):
        name = action.__name__.lstrip("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
    parsers["search"].add_argument("words", nargs="+")
    parsers["delete"].add_argument("ids", nargs="+", metavar="ID", help=_ID)
    for name in ("show", "export", "rerun"):
        parsers[name].add_argument(
            "id", nargs="?", metavar="ID", help=f"{_ID} (default: the latest)"
        )
    for each in (parser, parsers["list"], parsers["search"]):
        each.add_argument("-n", "--limit", type=options.positive, default=argparse.SUPPRESS)
    for each in (parser, *(p for name, p in parsers.items() if name != "delete")):
        each.add_argument("--json", action="store_true", default=argparse.SUPPRESS)
    parsers["export"].add_argument("-o", "--output", type=Path, metavar="FILE")
    parsers["rerun"].add_argument("-m", "--model", metavar="SPEC", help=options.MODEL_HELP)
    options.add_protocol_flag(parsers["rerun"])
    parsers["rerun"].set_defaults(protocol="auto")


def run(args: argparse.Namespace) -> None:
    from surestep.history.store import Store

    args.action(Store(), args)


def when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _list(store: "Store", args: argparse.Namespace) -> None:
    """List the latest conversations (the default)."""
    from surestep.cli import output

    found = store.conversations(args.limit)
    if args.json:
        output.show_json([conversation.model_dump() for conversation in found])
        return
    for each in found:
        turns = f"{each.turns:>3} turn{' ' if each.turns == 1 else 's'}"
        output.say(f"{each.id[:8]}  {when(each.updated)}  {turns}  {each.title}")
    if not found:
        print("No conversation has been saved yet.", file=sys.stderr)


def _show_turns(turns: "list[SavedTurn]", as_json: bool, width: int) -> None:
    from surestep.cli import output
    from surestep.text.formatting import one_line

    if as_json:
        output.show_json([turn.model_dump(mode="json") for turn in turns])
        return
    for turn in turns:
        status = "" if turn.status == "answered" else f"  {turn.status}"
        output.say(f"turn {turn.id} of {turn.conversation[:8]}  {when(turn.at)}{status}")
        output.say(f"  > {one_line(turn.question, width)}\n  {one_line(turn.answer, width)}")


def _search(store: "Store", args: argparse.Namespace) -> None:
    """Find the turns whose question, answer or calls have all these words."""

    _show_turns(found := store.search(" ".join(args.words), args.limit), args.json, 200)
    if not found:
        print("No saved turn has those words.", file=sys.stderr)


def _show(store: "Store", args: argparse.Namespace) -> None:
    """List a conversation's turns."""
    _show_turns(store.turns(store.find(args.id).id), args.json, 2000)


def _export(store: "Store", args: argparse.Namespace) -> None:
    """Write a conversation as Markdown, or as JSON with every prompt."""
    from surestep.cli import output
    from surestep.history import export
    from surestep.system.home import write_atomically

    found = store.find(args.id).id
    if args.json or (args.output and args.output.suffix.lower() == ".json"):
        text = output.json_text(export.as_data(store, found)) + "\n"
    else:
        text = export.as_markdown(store, found)
    if args.output:
        write_atomically(args.output, text)
    else:
        output.say(text.rstrip("\n"))


def _delete(store: "Store", args: argparse.Namespace) -> None:
    """Delete conversations for good."""
    from surestep.system.console import note

    found = [store.find(start) for start in args.ids]
    store.delete(*(each.id for each in found))
    for each in found:
        note(f"Deleted {each.id[:8]}: {each.title}")


def _rerun(store: "Store", args: argparse.Namespace) -> None:
    """Run a conversation on another model, with the recorded tool results, and show both."""
    from surestep.cli import rerun_view

    rerun_view.show(store, store.find(args.id).id, args.model, args.protocol, as_json=args.json)
