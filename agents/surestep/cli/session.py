"""The conversation that a command's flags describe: new or carried on, saved or not."""

import argparse
import sys
from pathlib import Path
from typing import Any

from surestep.agent.react_agent import UNNAMED, ReActAgent
from surestep.agent.toolbox import check_tools
from surestep.checks.options import merged
from surestep.cli import approving, options
from surestep.errors import ServiceError
from surestep.history.records import SavedConversation
from surestep.history.saving import SavedChat
from surestep.history.store import Store
from surestep.system.console import note
from surestep.text.formatting import one_line
from surestep.tools.loading import rebased

_OF_THE_MODEL = ("protocol", "context_window", "max_tokens")
_KEPT_FLAGS = (*_OF_THE_MODEL, "fallback", "deadline", "tool_timeout", "examples")


def open_store(args: argparse.Namespace) -> Store | None:
    """A damaged file is an error, raised before any question. A full disk only stops the saving."""
    try:
        return Store() if args.save else None
    except ServiceError as error:
        note(f"warning: nothing will be saved: {error}", "yellow")
        return None


def approver() -> dict[str, Any]:
    return {"approve": approving.approve} if sys.stdin.isatty() else {}


def _carry_over(store: Store, conversation: str, args: argparse.Namespace) -> None:
    """Where no flag says otherwise, the model, tools and options stay as they were."""
    turns = store.turns(conversation)
    args.trace_content &= not store.details(turns[-1]).hide_content
    setups = (store.details(turn).setup for turn in reversed(turns))
    if setup := next(filter(None, setups), None):
        is_same_model = args.model in (None, setup.spec)
        for name, value in setup.flags.items():
            if getattr(args, name) is None and (is_same_model or name not in _OF_THE_MODEL):
                setattr(args, name, value)
        args.model = args.model or setup.spec
        if not (args.tools or args.agent or args.config):
            args.tools = setup.sources
            args.config, args.agent = setup.declared or (None, None)
            vars(args).update({} if setup.declared else {"team": None})
        args.instructions = args.instructions or setup.options["instructions"]
        for name in ("strict", "max_steps", "max_tools", "profile", "confirm_writes"):
            setattr(args, name, getattr(args, name) or setup.options.get(name))
        args.checks = merged(setup.options.get("checks"), args.checks)


def _to_carry_on(store: Store, args: argparse.Namespace) -> SavedConversation:
    """Where the flags say which agent is meant, another's conversation is not taken."""
    if args.resume is not None or not (args.agent or args.config or args.tools):
        return store.find(args.resume)
    if remote := options.remote_from(args):
        return store.latest_of(remote.name)
    if name := options.declared(args).get("name"):
        return store.latest_of(name)
    return store.latest_of(UNNAMED, check_tools(options.tools_from(args), None))


def open_chat(args: argparse.Namespace) -> tuple[ReActAgent | None, SavedChat]:
    """The agent, unless it is a remote one, and the conversation with it."""
    resuming = args.latest or args.resume is not None
    store = Store() if resuming or args.conversation is not None else open_store(args)
    found = _to_carry_on(store, args) if store and resuming else None
    if store and found:
        _carry_over(store, found.id, args)
        note(f"Carrying on {found.id[:8]} after turn {found.turns}: {one_line(found.title, 60)}")
    local = None
    if (agent := options.remote_from(args)) is None:
        agent = local = options.agent_from(args, **approver())
    sources = [rebased(spec, Path.resolve) for spec in args.tools]
    chat = SavedChat(
        agent, store, resume=found.id if found else None, sources=sources, name=args.conversation
    )
    if team := options.team_from(args):
        chat.declared = (str(team.path), agent.name)
        note(f"Using {agent.name} from {team.path.name}.")
    chat.flags = {name: value for name in _KEPT_FLAGS if (value := getattr(args, name)) is not None}
    chat.hide_content = not args.trace_content
    chat.store = store if args.save else None
    return local, chat
