"""A user who confirms a held write that they want, and declines any other."""

from collections.abc import Sequence
from contextlib import suppress

from conversations import Conversation, ToolSet
from records import TurnRecord
from scoring import unwanted_changes
from surestep.agent.toolbox import check_tools
from surestep.types import Request


def wants(
    conversation: Conversation,
    number: int,
    earlier: Sequence[Request],
    made: Sequence[Request],
    held: Sequence[Request],
) -> bool:
    """By trying the writes out on a copy of the tools, after the calls that have run so far."""
    copy = ToolSet(conversation.source)
    tools, states = check_tools(copy.tools, None), []
    for calls in (earlier, made, held):
        for call in calls:
            with suppress(Exception):
                tools[call.tool].call(**call.args)
        states.append(copy.leaves())
    start, before, after = states
    if after == before:  # An order that is bound to fail is still wanted.
        return conversation.kind == "failing"
    outcome = TurnRecord()
    outcome.note_changes(start, after)
    return not any(unwanted_changes(conversation.turns[number], outcome))
