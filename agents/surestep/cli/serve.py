"""Serve agents over OpenAI's API and A2A."""

import argparse

from surestep.cli import hosting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    hosting.add_server_flags(parser)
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
