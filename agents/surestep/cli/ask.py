"""Answer one question. Only the answer goes to stdout."""

import argparse
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

from surestep.cli import options

if TYPE_CHECKING:
    from surestep.events import Event
    from surestep.types import Reply

WAITING = 3
_LONGEST_INPUT = 8 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "question", nargs="*", help="read from stdin if left out, or for a - at either end"
    )
    options.add_agent_flags(parser)
    options.add_saving_flags(parser)
    options.add_schema_flag(parser)
    parser.add_argument("--json", action="store_true", help="print the whole reply as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not show the steps")


def read_question(words: list[str]) -> str:
    from surestep.agent.base import checked_question
    from surestep.errors import UsageError
    from surestep.system.files import decode

    if not words and sys.stdin.isatty():
        raise UsageError("there is no question. Give it as an argument, or pipe it in.")
    rest, typed_first = (words[1:], False) if words[:1] == ["-"] else (words[:-1], True)
    if words and "-" not in (words[0], words[-1]):
        return checked_question(" ".join(words))
    data = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    if len(data) > _LONGEST_INPUT:
        raise UsageError("the question is over 8 MB, more than any model's context. Shorten it.")
    typed, piped = " ".join(rest), decode(data, "the input").strip()
    return checked_question("\n\n".join([typed, piped] if typed_first else [piped, typed]).strip())


def run(args: argparse.Namespace) -> int:
    from surestep.cli import confirming, drawing, output
    from surestep.cli.session import open_chat
    from surestep.system.console import note

    def show(turn: "Generator[Event, None, None]") -> "Reply":
        reply = drawing.follow(turn, quiet=args.quiet or args.json)
        if args.json:
            output.show_json(reply.model_dump(mode="json"))
        elif reply.pending and sys.stdin.isatty():
            note(reply.text, "")  # It is for the person, and the answer is still to come.
        else:
            drawing.show_reply(reply, quiet=args.quiet)
        return reply

    question, output_cls = read_question(args.question), options.output_class_from(args)
    chat = open_chat(args)[1]
    reply = show(chat.stream(question, output_cls=output_cls))
    if not (reply if args.json else confirming.settle(chat, reply, show)).pending:
        return 0
    note("That write has not run. `surestep ask -c yes` confirms it, if it was saved.", "yellow")
    return WAITING
