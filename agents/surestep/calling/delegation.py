"""An agent as another agent's tool."""

import re
from collections.abc import Callable
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated

from surestep.calling.signatures import Function
from surestep.core import events
from surestep.core.chat import Agent, Chat
from surestep.core.errors import UsageError
from surestep.core.events import Event
from surestep.core.reply import STATUS_NOTES
from surestep.core.scope import Scope
from surestep.reasoning.prompts import say


@dataclass(frozen=True)
class Site:
    """Where a tool call is being made from."""

    call_id: str
    scope: Scope
    specialists: dict[int, Chat]
    """The caller's own conversation with each specialist, so that callers share no memory."""
    emit: Callable[[Event], None]


site: ContextVar[Site | None] = ContextVar("surestep_call_site", default=None)


def as_function(agent: Agent) -> Function:
    async def ask(task: Annotated[str, say("task")]) -> str:
        here = site.get()
        if here is None:  # LlamaIndex's workflow is running the tool.
            reply = await agent.conversation().achat(task)
        elif here.scope.steps_left <= 0:
            raise UsageError(say("no_steps_left"))
        else:
            if id(agent) not in here.specialists:
                here.specialists[id(agent)] = agent.conversation()
            turn = here.specialists[id(agent)].astream(task, within=here.scope)
            async with aclosing(turn) as happening:
                async for event in happening:
                    here.emit(events.Nested(under=here.call_id, agent=agent.name, event=event))
                    if isinstance(event, events.TurnFinished):
                        reply = event.reply
        note = STATUS_NOTES.get(reply.status)
        return f"{reply.text}\n({note})" if note else reply.text

    ask.__name__ = re.sub(r"\W+", "_", agent.name).strip("_") or "specialist"
    ask.__doc__ = agent.purpose
    return ask
