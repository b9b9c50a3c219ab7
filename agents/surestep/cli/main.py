"""The `surestep` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from surestep.cli import (
    ask,
    chat,
    demo,
    doctor,
    evaluate,
    history,
    init,
    panel,
    proxy,
    runs,
    serve,
    stop,
    submit,
    traces,
    ui,
    worker,
)

_COMMANDS = {
    "chat": chat,
    "ask": ask,
    "ui": ui,
    "panel": panel,
    "history": history,
    "traces": traces,
    "serve": serve,
    "proxy": proxy,
    "worker": worker,
    "submit": submit,
    "runs": runs,
    "init": init,
    "demo": demo,
    "eval": evaluate,
    "doctor": doctor,
    "stop": stop,
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}.\nSee `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="surestep",
        description="Chat with a tool-using agent on a local or hosted model.",
        epilog="With no command, `chat` runs. `surestep COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "chat")
    args = build_parser().parse_args(words)
    if args.version:
        from importlib.metadata import version

        print(version("surestep"))
        return 0
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Not every terminal can show Chinese.
    try:
        return _run(args)
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return _INTERRUPTED


def _run(args: argparse.Namespace) -> int:
    from surestep.cli.output import show_error
    from surestep.errors import SurestepError, disk_error

    try:
        code = int(args.run(args) or 0)
        sys.stdout.flush()
    except SurestepError as error:
        show_error(error)
        return 1
    except OSError as error:
        # Python flushes stdout again as it exits, and would report the same failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            show_error(disk_error(error, "the output"))
        return 1
    return code
