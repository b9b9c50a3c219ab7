"""Take checked steps for any program that uses OpenAI's API."""

import argparse

from surestep.cli import hosting, options

# The client has a loop, and a limit, of its own.
_MAX_STEPS = 50
_DECLARATIONS = {
    "--reads": "changes nothing",
    "--writes": "changes something",
    "--repeats": "can be called again at once, as for polling",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--model", metavar="SPEC", help=options.MODEL_HELP)
    options.add_protocol_flag(parser)
    hosting.add_server_flags(parser)
    hosting.add_grace_flag(parser, "steps")
    options.add_step_flags(parser, _MAX_STEPS)
    for flag, effect in _DECLARATIONS.items():
        parser.add_argument(
            flag,
            action="append",
            default=[],
            metavar="TOOL",
            help=f"declare that a client's tool {effect}; may be repeated",
        )


def run(args: argparse.Namespace) -> None:
    from surestep.agent.react_agent import build_agent
    from surestep.cli.output import say
    from surestep.errors import UsageError
    from surestep.proxy.app import create_proxy
    from surestep.server import app
    from surestep.system.console import note
    from surestep.tools.options import ToolOptions

    if both := set(args.reads) & set(args.writes):
        raise UsageError(f"--reads and --writes both name {both.pop()}. Keep one of them.")
    read_only = dict.fromkeys(args.reads, True) | dict.fromkeys(args.writes, False)
    declared = {
        name: ToolOptions(read_only=read_only.get(name), repeatable=name in args.repeats)
        for name in (*read_only, *args.repeats)
    }
    # The address is checked first, since a model can take minutes to fetch.
    with app.listen(args.host, args.port) as held:
        options.start_tracing(args)
        flags = {"max_steps": _MAX_STEPS} | options.agent_options(vars(args))
        agent = build_agent([], args.model, name="proxy", examples=False, **flags)
        limits = {"max_turns": args.max_turns, "max_body": args.max_body}
        application = create_proxy(agent, declared=declared, log=True, **limits)
        note(f"Taking steps with {agent.model.name}. Give your program this base URL:")
        app.run(application, held, args.grace, lambda: say(f"{app.url_of(held)}/v1"))
