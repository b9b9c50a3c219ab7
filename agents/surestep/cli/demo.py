"""Set up a local model and Phoenix, ask two questions, and stay to chat."""

import argparse
import sys

from surestep.cli import options

_QUESTIONS = ("What is 20+(2*4)?", "纽约天气怎么样?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_agent_flags(parser)
    options.add_saving_flags(parser, resumable=False)
    parser.add_argument("--no-trace", dest="trace", action="store_false", help="start no Phoenix")
    parser.set_defaults(trace=True, tools=["demo"])


def run(args: argparse.Namespace) -> int:
    from surestep.cli.repl import Repl
    from surestep.system.console import note

    repl = Repl(args)
    repl.introduce()
    note("A model's first answer is its slowest: it has to load, and read the whole prompt.")
    for question in _QUESTIONS:
        note(f"\n> {question}", "bold")
        repl.ask(question)
    return repl.loop() if sys.stdin.isatty() and sys.stdout.isatty() else 0
