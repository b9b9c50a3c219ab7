"""A conversation with an agent: each question is one run of its LlamaIndex workflow."""

import uuid
from collections.abc import AsyncGenerator, Iterable
from functools import partial
from typing import Any

from llama_index.core.agent.workflow import BaseWorkflowAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory

from surestep.agent.base import Thread, checked_question, to_the_end
from surestep.agent.memory import memory_of, read_history
from surestep.agent.relay import Relay
from surestep.agent.run_context import Lasting, RunContext
from surestep.agent.scope import Scope
from surestep.agent.workflow_steps import kept_by_tools
from surestep.consent.replies import nothing_held
from surestep.errors import UsageError
from surestep.events import Event
from surestep.protocols.steps import Exchange, folded
from surestep.types import Reply


class Conversation(Thread):
    """One conversation. `agent.conversation()` makes it, and `agent.chat` uses the agent's own."""

    def __init__(
        self,
        agent: BaseWorkflowAgent,
        history: Iterable[Any] = (),
        memory: BaseMemory | None = None,
    ) -> None:
        self.agent, self.memory = agent, memory
        self._start(read_history(history))
        if memory and self.history:
            raise UsageError("there is both a history and a memory. Put the history in the memory.")

    def _start(self, history: list[Exchange]) -> None:
        self.id = uuid.uuid4().hex
        # Made anew, so that a turn which outlives `reset` writes to the old ones.
        self._lasting, self._store = Lasting(history), dict[str, Any]()

    @property
    def history(self) -> list[Exchange]:
        """The finished turns, oldest first."""
        return self._lasting.history

    @history.setter
    def history(self, history: list[Exchange]) -> None:
        self._lasting.history = history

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
        relay = Relay(within, verbose=getattr(self.agent, "verbose", False))
        return relay.read(
            partial(self._run, message, RunContext(self.id, self._lasting, relay, within))
        )

    async def _run(self, message: str | ChatMessage, context: RunContext) -> Reply:
        if isinstance(message, ChatMessage):
            checked_question(message.content or "")
            message = message.model_copy(update={"role": "user"}, deep=True)
        else:
            message = checked_question(message)
        if context.within and context.within.consent and not (self.history or self.memory):
            raise nothing_held()
        store, memory = self._store, self.memory or memory_of(context.lasting.history)
        handler = self.agent.run(message, memory=memory, run_context=context, kept=store)
        try:
            await to_the_end(handler)
        except BaseException:
            if broken := context.state and not context.reply and context.state.broken():
                context.lasting.history.append(broken)
            raise
        finally:
            store |= await kept_by_tools(handler.ctx)
        assert context.reply is not None  # noqa: S101
        return context.reply
