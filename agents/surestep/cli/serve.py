"""Serve agents over OpenAI's API, A2A and MCP."""

import argparse

from surestep.cli import hosting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    hosting.add_server_flags(parser)
    hosting.add_flags(parser, "turns")
    parser.add_argument("--mcp", action="store_true", help="speak MCP over stdio, with no port")


def _over_stdio(args: argparse.Namespace) -> None:
    import asyncio

    from surestep.errors import UsageError
    from surestep.server.mcp_api import AgentTools
    from surestep.server.registry import AgentRegistry

    hosting.add_server_flags(defaults := argparse.ArgumentParser())
    for name in ("host", "port", "max_body"):
        if getattr(args, name) != defaults.get_default(name):
            flag = name.replace("_", "-")
            raise UsageError(f"--{flag} is for HTTP. Leave out --mcp, and use the route /mcp.")
    registry = AgentRegistry(hosting.agents_from(args), args.max_turns, log=True)
    asyncio.run(AgentTools(registry).serve_stdio())


def run(args: argparse.Namespace) -> None:
    if args.mcp:
        _over_stdio(args)
        return
    from surestep.cli.output import say
    from surestep.server import app
    from surestep.system.console import note

    # The address is checked first, since a model can take minutes to fetch.
    with app.listen(args.host, args.port) as held:
        agents, url = hosting.agents_from(args), app.url_of(held)
        limits = {name: getattr(args, name) for name in ("max_turns", "max_body", "grace")}
        application = app.create_app(agents, log=True, **limits)
        routes = "OpenAI's API is at /v1, MCP at /mcp, and A2A at /agents/NAME."
        note(f"Serving {', '.join(agents)}. {routes}")
        app.run(application, held, args.grace, lambda: say(url))
