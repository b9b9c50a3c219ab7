"""List, show, wait for, approve, cancel, retry, export and prune runs."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surestep.cli import options
from surestep.cli.history import when

if TYPE_CHECKING:
    from surestep.durable.records import Run
    from surestep.durable.runs import Runs

_NEEDS_APPROVAL = 3
_TIMED_OUT = 124


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    parser.set_defaults(action=_list, limit=20, json=False, status=None, database=None)
    later: dict[str, Any] = {"default": argparse.SUPPRESS}  # Or it would undo an earlier flag.
    parsers = {"": parser}
    for action in (_list, _show, _wait, _approve, _deny, _cancel, _retry, _export, _prune):
        name = action.__name__.lstrip("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
    for name, each in parsers.items():
        options.add_database_flag(each, **later)
        each.add_argument("--json", action="store_true", **later)
        if name in ("", "list"):
            each.add_argument("-n", "--limit", type=options.positive, **later)
        if name in ("", "list", "export", "retry", "prune"):
            each.add_argument("--status", type=str.lower, help="such as waiting or failed", **later)
        if name not in ("", "list", "prune"):
            needed = "*" if name in ("wait", "export", "retry") else "+"
            each.add_argument("ids", nargs=needed, metavar="ID")
    parsers["prune"].add_argument("--older-than", type=float, required=True, metavar="DAYS")
    parsers["wait"].add_argument("--timeout", type=options.seconds, metavar="SECONDS")
    parsers["deny"].add_argument("--reason", default="", help="what the model is told")
    parsers["export"].add_argument("-o", "--output", type=Path, metavar="FILE")


def run(args: argparse.Namespace) -> int:
    from surestep.durable.runs import Runs
    from surestep.errors import UsageError
    from surestep.system.files import expanded

    if args.database and "://" not in args.database and not expanded(args.database).exists():
        raise UsageError("the file that --database names is not there. Check the path.")
    with Runs(args.database) as store:
        return int(args.action(store, args) or 0)


def _data(found: "Run") -> dict[str, Any]:
    return found.model_dump(mode="json") | {"answer": found.answer}


def as_line(found: "Run") -> str:
    from surestep.cli.output import json_text

    return json_text(_data(found), indent=None)


def warn_if_unattended(store: "Runs", found: Sequence["Run"]) -> None:
    from surestep.system.console import note

    offered = store.agents()
    for agent in {each.agent for each in found if not each.settled}:
        if not offered:
            note("No worker is running. `surestep worker` starts one.", "yellow")
        elif agent and agent.lower() not in map(str.lower, offered):
            note(f'No worker has "{agent}". They have: {", ".join(sorted(offered))}.', "yellow")


def wait_for(store: "Runs", found: Sequence["Run"], timeout: float | None, *, as_json: bool) -> int:
    """Print each answer in order, and give the exit code."""
    from surestep.cli import output
    from surestep.system.console import note

    codes, started = [], time.monotonic()
    for each in found:
        now = store.wait(each, timeout and timeout - (time.monotonic() - started))
        if as_json:
            output.say(as_line(now))
        elif now.answer is not None:
            output.say(f"{now.id}: {now.answer}" if len(found) > 1 else now.answer)
        elif now.waiting_for:
            note(f"{now.id} is {now}. `surestep runs approve` or `deny` decides.", "yellow")
            for held in now.pending:
                note(str(held), "")
        else:
            note(f"{now.id} is {now.status}{f': {now.error}' if now.error else '.'}", "red")
        by_status = {"done": 0, "waiting": _NEEDS_APPROVAL, "failed": 1, "cancelled": 1}
        codes.append(by_status.get(now.status, _TIMED_OUT))
    return max(codes, default=0)


def _list(store: "Runs", args: argparse.Namespace) -> None:
    """List the latest runs (the default)."""
    from surestep.cli import output
    from surestep.text.formatting import one_line

    found = store.list(args.status, args.limit)
    if args.json:
        output.show_json(list(map(_data, found)))
        return
    width = max((len(each.id) for each in found), default=0)
    for each in found:
        result = f" -> {one_line(str(each), 60)}" if str(each) != each.status else ""
        start = f"{each.id:{width}}  {when(each.submitted)}  {each.status:9}"
        output.say(f"{start}  {one_line(each.question, 40)}{result}")
    if not found:
        print("There is no such run. `surestep submit` makes one.", file=sys.stderr)


def _show(store: "Runs", args: argparse.Namespace) -> None:
    """Show a run, and the steps that it has finished."""
    from surestep.cli import output
    from surestep.text.formatting import one_line

    for each in map(store.get, args.ids):
        steps = store.steps(each)
        if args.json:
            output.show_json(_data(each) | {"steps": [step.model_dump() for step in steps]})
            continue
        output.say(f"{each.id}  {when(each.submitted)}  {each.status}  {each.agent}".strip())
        output.say(f"> {each.question}")
        for step in steps:
            output.say(f"  {one_line(str(step), 300)}")
        if str(each) != each.status:
            output.say("\n".join(map(str, [each, *each.pending])))
        if each.reply and each.reply.trace_url:
            output.say(f"trace: {each.reply.trace_url}")


def _wait(store: "Runs", args: argparse.Namespace) -> int:
    """Wait for these runs, or for all that are unfinished, and print the answers."""
    from surestep.system.console import note

    found = [store.get(each) for each in args.ids] or store.list(limit=None)[::-1]
    if not args.ids:
        ended = Counter(each.status for each in found if each.settled and not each.waiting_for)
        found = [each for each in found if each.status not in ended]
        counts = ", ".join(f"{count} {status}" for status, count in ended.items())
        note(f"Waiting for {len(found)}." + f" Ended before: {counts}." * bool(ended))
    warn_if_unattended(store, found)
    return wait_for(store, found, args.timeout, as_json=args.json)


def _change(store: "Runs", args: argparse.Namespace, verb: str, change: Any) -> None:
    from surestep.cli import output
    from surestep.system.console import note

    for before in [store.get(each) for each in args.ids]:
        after = change(before)
        calls = "".join(f" {request.text}" for request in before.waiting_for)
        output.say(as_line(after)) if args.json else note(f"{after.id}: {verb}{calls}")


def _approve(store: "Runs", args: argparse.Namespace) -> None:
    """Let the calls that a run waits for go ahead."""
    _change(store, args, "approved", store.approve)


def _deny(store: "Runs", args: argparse.Namespace) -> None:
    """Refuse the calls that a run waits for. The run goes on without them."""
    _change(store, args, "denied", lambda found: store.deny(found, args.reason))


def _cancel(store: "Runs", args: argparse.Namespace) -> None:
    """Stop runs."""
    _change(store, args, "cancelled", store.cancel)


def _retry(store: "Runs", args: argparse.Namespace) -> None:
    """Queue failed or cancelled runs again, from where they stopped."""
    from surestep.errors import UsageError

    if bool(args.ids) == bool(args.status):
        raise UsageError("give either the ids of the runs, or --status failed or cancelled.")
    args.ids = args.ids or store.list(args.status, None)[::-1]
    _change(store, args, "queued again", store.retry)


def _prune(store: "Runs", args: argparse.Namespace) -> None:
    """Delete old runs that have ended."""
    from surestep.cli import output

    count = store.prune(args.older_than, args.status)
    output.show_json({"deleted": count}) if args.json else output.say(f"Deleted {count}.")


def _export(store: "Runs", args: argparse.Namespace) -> None:
    """Write these runs, or all, as lines of JSON; or as a .json or .csv file."""
    from surestep.cli import output
    from surestep.durable.export import as_csv
    from surestep.system.home import write_atomically

    found = [store.get(each) for each in args.ids] or store.list(args.status, None)[::-1]
    suffix = args.output.suffix.lower() if args.output else ""
    if suffix == ".csv":
        text = as_csv(found)
    elif suffix == ".json":
        text = output.json_text(list(map(_data, found))) + "\n"
    else:
        text = "".join(f"{as_line(each)}\n" for each in found)
    if args.output:
        write_atomically(args.output, text)
    elif text:
        output.say(text.rstrip("\n"))
