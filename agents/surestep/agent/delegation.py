"""An agent as another agent's tool."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated

from surestep import events
from surestep.agent.base import Agent
from surestep.agent.journal import StepPath
from surestep.agent.scope import Scope
from surestep.agent.turn import Turn
from surestep.checks.facts import Brief
from surestep.consent.replies import Consent
from surestep.errors import UsageError
from surestep.prompts import say
from surestep.tools import approval
from surestep.tools.wrapping import CheckedTool, from_function
from surestep.types import STATUS_NOTES, Reply, Request, Usage, usage_of


def _as_result(reply: Reply) -> str:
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


async def consult(turn: Turn, request: Request, path: StepPath) -> str:
    """A specialist that holds a write holds this turn too, and is given the user's reply."""
    tool, state, chats = turn.tools[request.tool], turn.state, turn.conversation.specialists
    agent, held_turn = tool.specialist, state.inner.pop(request.id, None)
    chat, consent = chats.get(id(agent)), state.consents.get(request.id) if held_turn else None
    if chat is None or (held_turn and held_turn != chat.last):
        chat = chats[id(agent)] = agent.conversation([held_turn] if held_turn else ())
    while True:
        within = Scope(
            parent=turn.scope,
            path=path,
            trace=turn.stream.trace.nested(request.id, agent.name),
            share=state.share,
            consent=consent,
            brief=state.briefs.get(request.id, Brief()),
        )
        if within.steps_left <= 0 and not consent:
            raise UsageError(say("no_steps_left"))
        task = consent.word if consent else tool.schema.convert(request.args)["task"]
        reply = await _follow(turn, request, agent.name, chat.astream(task, within=within))
        if not (reply.pending and (waiter := path.journal.approver(path))):
            break
        verdicts = await asyncio.gather(*(approval.ask(waiter, h, None) for h in reply.pending))
        consent = Consent(agreed=not any(isinstance(verdict, str) for verdict in verdicts))
    if reply.pending and chat.last:
        state.inner[request.id] = chat.last
    state.working[request.id] = tuple(reply.working)
    return _as_result(reply)


async def _follow(
    turn: Turn, request: Request, name: str, happening: AsyncGenerator[events.Event, None]
) -> Reply:
    """Its events go among the caller's, and its writes and cost are known however it ends."""
    usage, seen = Usage(), events.Changes()
    try:
        async with aclosing(happening):
            async for event in happening:
                turn.emit(nested := events.Nested(under=request.id, agent=name, event=event))
                turn.state.underway[request.id] = seen.add(event)
                if isinstance(replied := nested.innermost, events.ModelReplied):
                    usage += usage_of([replied.completion], 0)
                elif isinstance(event, events.TurnFinished):
                    reply, usage = event.reply, event.reply.usage
                await turn.stream.caught_up()
    finally:
        turn.state.spent_by_tools += usage
    return reply
