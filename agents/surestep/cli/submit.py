"""Queue a question, or a file of them, for `surestep worker`. The ids go to stdout."""

import argparse
import os
from pathlib import Path

from surestep.cli import ask, options, runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="*", help="as for ask, or the name of a file")
    parser.add_argument(
        "-f", "--file", type=Path, help="a question on each line, or JSONL or CSV with question, id"
    )
    parser.add_argument("--id", help="the same id twice is one run; for a file, a prefix")
    parser.add_argument("--agent", metavar="NAME", help="(default: the worker's first)")
    parser.add_argument("--wait", action="store_true", help="wait, and print the answers instead")
    parser.add_argument("--json", action="store_true", help="print each run as a line of JSON")
    options.add_schema_flag(parser)
    options.add_database_flag(parser)
    parser.add_argument(
        *("-m", "--model", "-t", "--tools", "--protocol"), dest="misplaced", help=argparse.SUPPRESS
    )


def _questions(args: argparse.Namespace) -> list[tuple[str, str | None]]:
    from surestep.durable.question_files import TABLES, read_questions
    from surestep.errors import UsageError

    if args.misplaced:
        raise UsageError("the model and tools are the worker's. Give them to `surestep worker`.")
    if args.file and args.question:
        raise UsageError("there is both a question and a file. Give one of them.")
    path, word = args.file, args.question[0] if len(args.question) == 1 else ""
    looks_like_file = word.lower().endswith((".txt", *TABLES)) and " " not in word
    if looks_like_file or ("." in word and os.path.isfile(word)):  # noqa: PTH113
        path = Path(word)
    if path is None:
        return [(ask.read_question(args.question), args.id)]
    found = enumerate(read_questions(path), 1)
    return [(text, f"{args.id}-{own or n}" if args.id else own) for n, (text, own) in found]


def run(args: argparse.Namespace) -> int:
    from surestep.cli import output
    from surestep.durable.runs import Runs

    questions, submitted = _questions(args), []
    kind = options.output_class_from(args)
    with Runs(args.database) as store:
        for question, given in questions:
            submitted.append(store.submit(question, agent=args.agent, id=given, output_cls=kind))
            if not args.wait:
                output.say(runs.as_line(submitted[-1]) if args.json else submitted[-1].id)
        runs.warn_if_unattended(store, submitted)
        return runs.wait_for(store, submitted, None, as_json=args.json) if args.wait else 0
