"""Run submitted questions, and carry on those that a crash cut off."""

import argparse
import os
import threading

from surestep.cli import hosting, options


def _limit(text: str) -> tuple[str, int]:
    model, _, number = text.rpartition("=")
    return model or "*", options.positive(number)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_database_flag(parser)
    parser.add_argument(
        "--concurrency", type=options.positive, default=4, metavar="N", help="runs (default: 4)"
    )
    parser.add_argument(
        "--model-limit",
        type=_limit,
        action="append",
        default=[],
        metavar="[MODEL=]N",
        help="calls in flight to each model, or to that one, among all workers; may be repeated",
    )
    parser.add_argument(
        "--patience",
        type=options.seconds,
        default=45,
        metavar="SECONDS",
        help="for a model or database that is down to come back (default: 45)",
    )
    hosting.add_flags(parser, "steps")


def run(args: argparse.Namespace) -> None:
    from surestep.durable.database import Database
    from surestep.durable.worker import Worker
    from surestep.system.console import note
    from surestep.tracing.setup import flush

    Database(args.database).close()  # Checked first, since a model can take minutes to fetch.
    worker = Worker(
        hosting.agents_from(args),
        args.database,
        concurrency=args.concurrency,
        model_limit=dict(args.model_limit),
        grace=args.grace,
        patience=args.patience,
        log=True,
    )
    worker.run(lambda: note(f"Working as {', '.join(worker.agents)} on {worker.database.name}."))
    flush()
    # Python waits for DBOS's threads as it exits, and they wait for a database that is down.
    last = threading.Timer(5, os._exit, [0])
    last.daemon = True
    last.start()
