"""A conversation with an agent: each question is one turn of the loop."""

import copy
from collections.abc import AsyncGenerator, Iterable
from functools import partial
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.workflow import Context

from surestep.agent import loop
from surestep.agent.base import Thread, checked_question
from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.llama_index_adapter import WorkflowAgent
from surestep.agent.memory import memory_of, messages_for, opening_state, read_history
from surestep.agent.scope import Scope
from surestep.consent.replies import nothing_held
from surestep.errors import UsageError
from surestep.events import Event
from surestep.protocols.steps import Exchange, folded
from surestep.tracing.inner import unobserved
from surestep.types import Reply


class _ToolContext(Context):
    """What a tool is given under `chat`, where no workflow runs."""

    is_running = True


class Conversation(Thread):
    """One conversation. `agent.conversation()` makes it, and `agent.chat` uses the agent's own."""

    def __init__(
        self, agent: WorkflowAgent, history: Iterable[Any] = (), memory: BaseMemory | None = None
    ) -> None:
        self.agent, self.memory = agent, memory
        self._start(read_history(history))
        if memory and self.history:
            raise UsageError("there is both a history and a memory. Put the history in the memory.")

    def _start(self, history: list[Exchange]) -> None:
        # Made anew, so that a turn which outlives `reset` writes to the old ones.
        self._state = ConversationState(history=history)
        self._stored: dict[str, Any] = {}  # What tools have put in their `Context`.
        self.id = self._state.id

    @property
    def history(self) -> list[Exchange]:
        """The finished turns, oldest first."""
        return self._state.history

    @history.setter
    def history(self, history: list[Exchange]) -> None:
        self._state.history = history

    @property
    def last(self) -> Exchange | None:
        return next(reversed(folded(self.history)), None)

    def reset(self) -> None:
        self._start([])
        if self.memory:
            self.memory.reset()

    def astream(
        self, message: str | ChatMessage, *, within: Scope | None = None
    ) -> AsyncGenerator[Event, None]:
        self._state.id, stream = self.id, EventStream(within, verbose=self.agent.verbose)
        return stream.read(partial(self._ask, message, within, stream))

    async def _ask(
        self, message: str | ChatMessage, within: Scope | None, stream: EventStream
    ) -> Reply:
        agent, conversation, stored = self.agent, self._state, self._stored
        question = checked_question(
            message.content or "" if isinstance(message, ChatMessage) else message
        )
        if within and within.consent and not (self.history or self.memory):
            raise nothing_held()
        memory = self.memory or memory_of(conversation.history)
        stored["state"] = stored.get("state") or copy.deepcopy(agent.initial_state)
        ctx: Any = _ToolContext(
            agent
        )  # A new one, since its store's lock belongs to one event loop.
        for key, value in (stored | {"memory": memory, "user_msg_str": question}).items():
            await ctx.store.set(key, value)
        with unobserved():
            asked = message if isinstance(message, ChatMessage) else question
            messages = await messages_for(agent, asked, memory, stored["state"])
            state = opening_state(messages, question, conversation.history)
            tools = await agent.get_tools(question)
            opening = partial(agent.open_turn, state, tools, conversation, stream, within)
            turn = await loop.begin(state, agent.name, within, opening)
            try:
                return await loop.take_turn(turn, memory, ctx)
            except BaseException:
                if broken := state.broken():
                    conversation.history.append(broken)
                raise
            finally:
                stored |= dict((await ctx.store.get_state()).items())
