"""Serve agents over OpenAI's API and A2A."""

import argparse

from surestep.cli import hosting, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs SURESTEP_API_KEY"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 for any (default: 8000)")
    parser.add_argument(
        "--max-turns", type=options.positive, default=64, metavar="N", help="at once (default: 64)"
    )
    parser.add_argument(
        "--max-body", type=options.positive, default=2**20, metavar="BYTES", help="(default: 1 MB)"
    )
    hosting.add_flags(parser, "turns")


def run(args: argparse.Namespace) -> None:
    from surestep.cli.output import say
    from surestep.server import app
    from surestep.system.console import note

    # The address is checked first, since a model can take minutes to fetch.
    with app.listen(args.host, args.port) as held:
        agents, url = hosting.agents_from(args), app.url_of(held)
        limits = {name: getattr(args, name) for name in ("max_turns", "max_body", "grace")}
        application = app.create_app(agents, log=True, **limits)
        note(f"Serving {', '.join(agents)}. OpenAI's API is at /v1, and A2A at /agents/NAME.")
        app.run(application, held, args.grace, lambda: say(url))
