"""An agent as another agent's tool."""

import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated

from surestep import events
from surestep.agent.base import Agent, Chat
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.errors import UsageError
from surestep.events import Changes
from surestep.protocols.prompts import say
from surestep.tools.wrapping import CheckedTool, from_function
from surestep.types import STATUS_NOTES, Change, Reply, Usage, usage_of


def as_result(reply: Reply) -> str:
    if reply.pending:
        return say("waits")
    note = STATUS_NOTES.get(reply.status)
    return f"{reply.text}\n({note})" if note else reply.text


def as_tool(agent: Agent) -> CheckedTool:
    async def ask(task: Annotated[str, say("task")]) -> str:
        # Only an agent that is not ours gets here. A turn of ours calls `consult`.
        return str(await agent.conversation().achat(task))

    ask.__name__ = re.sub(r"\W+", "_", agent.name).strip("_") or "specialist"
    ask.__doc__ = agent.purpose
    # It has no timeout of its own: its tools have theirs, and the caller's deadline binds it.
    tool = from_function(ask, None)
    tool.specialist, tool.schema = agent, replace(tool.schema, delegates=True)
    return tool


async def consult(
    chat: Chat,
    task: str,
    within: Scope,
    relay: Relay,
    nest: Callable[[events.Event], events.Nested],
    spend: Callable[[Usage], None],
    changes: list[Change],
) -> Reply:
    """Have a specialist take a turn, with its events among its caller's.

    `changes` is kept up with its writes, so that they are known however the turn ends.
    """
    if within.steps_left <= 0 and not within.consent:
        raise UsageError(say("no_steps_left"))
    usage, seen = Usage(), Changes()
    try:
        async with aclosing(chat.astream(task, within=within)) as happening:
            async for event in happening:
                relay.emit(nested := nest(event))
                changes[:] = seen.add(event)
                if isinstance(replied := nested.innermost, events.ModelReplied):
                    usage += usage_of([replied.completion], 0)
                elif isinstance(event, events.TurnFinished):
                    reply, usage = event.reply, event.reply.usage
                await relay.caught_up()
    finally:
        spend(usage)
    return reply
