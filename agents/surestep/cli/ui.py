"""Open a chat page for the agents."""

import argparse
import tomllib

from surestep.cli import hosting, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs --logins")
    parser.add_argument("--port", type=int, default=7860, help="0 for any (default: 7860)")
    parser.add_argument(
        "--logins", metavar="FILE", help='a line for each person: name = "password"'
    )
    options.add_agent_flags(parser)
    parser.set_defaults(name=None, preapprove=[])


def _logins(name: str | None) -> dict[str, str] | None:
    from surestep.errors import UsageError
    from surestep.system.files import expanded, read_text

    if name is None:
        return None
    form = 'Write a line for each person: name = "password"'
    try:
        found = tomllib.loads(read_text(expanded(name), 2**20))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{name} is not valid TOML: {error}.\n{form}") from None
    if not found:
        raise UsageError(f"{name} has no login.\n{form}")
    return found


def run(args: argparse.Namespace) -> None:
    from surestep.cli.output import say
    from surestep.page import app

    # These are checked first, since a model can take minutes to fetch.
    app.check_host(args.host, logins := _logins(args.logins))
    agents = hosting.agents_from(args, unattended=False)
    app.ui(agents, args.host, args.port, logins=logins, ready=say)
