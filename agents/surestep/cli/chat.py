"""Chat in the terminal."""

import argparse

from surestep.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_agent_flags(parser)
    options.add_saving_flags(parser)


def run(args: argparse.Namespace) -> int:
    from surestep.cli.repl import Repl

    return Repl(args).run()
