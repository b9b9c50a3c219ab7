"""Write a commented surestep.toml to start from."""

import argparse
from importlib.resources import files
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="(default: here)")


def run(args: argparse.Namespace) -> None:
    from surestep.cli.output import say
    from surestep.config import file
    from surestep.errors import UsageError, writing
    from surestep.system.home import write_atomically

    with writing(args.folder):
        args.folder.mkdir(parents=True, exist_ok=True)
    if found := file.find(args.folder):
        raise UsageError(f"{found} is already there. Edit it, or move it away first.")
    path = args.folder / file.NAME
    write_atomically(path, files("surestep.config").joinpath("start.toml").read_text("utf-8"))
    say(f"Wrote {path}. Edit it, and run `surestep` in that folder.")
