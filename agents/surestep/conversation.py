"""A conversation with an agent. History lives here, and not in the agent."""

import copy
import uuid
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from llama_index.core.llms import ChatMessage
from llama_index.core.workflow import Context

from surestep.core import events
from surestep.core.chat import Chat, Thread, checked_question
from surestep.core.console import print_step
from surestep.core.errors import SurestepError, UsageError
from surestep.core.events import Event
from surestep.core.scope import Scope
from surestep.reasoning.steps import Acted, Exchange
from surestep.tracing.spans import TurnTrace, reading
from surestep.turn_state import TurnState

if TYPE_CHECKING:
    from surestep.agent import ReActAgent


class Conversation(Thread):
    def __init__(self, agent: "ReActAgent", history: Iterable[Any] = ()) -> None:
        self.agent = agent
        self.id = uuid.uuid4().hex
        self.history = read_history(history)
        self._context: Context | None = None
        self._specialists: dict[int, Chat] = {}
        self._allowed: set[str] = set()

    def reset(self) -> None:
        self.id, self.history, self._context = uuid.uuid4().hex, [], None
        self._specialists, self._allowed = {}, set()

    def astream(self, message: str, *, within: Scope | None = None) -> AsyncGenerator[Event, None]:
        happening = self._events(message, within)
        return happening if within else observed(happening, verbose=self.agent.verbose)

    async def _events(self, message: str, within: Scope | None) -> AsyncGenerator[Event, None]:
        state = TurnState(question=checked_question(message), history=tuple(self.history))
        history = self.history  # A turn that outlives `reset` must not write to the new history.
        agent, state.allowed = self.agent, self._allowed
        yield events.TurnStarted(question=state.question, agent=agent.name, conversation=self.id)
        try:
            turn = await agent.open_turn(state, await agent.get_tools(state.question), within)
            turn.specialists = self._specialists
            if any(tool.requires_context for tool in turn.tools.values()):
                turn.context = await self._tool_context()
            async with aclosing(turn.run()) as happening:
                async for event in happening:
                    yield event
        except SurestepError as error:
            error.calls = tuple(state.calls)
            raise
        if state.reply:
            history.append(remembered(state, state.reply.text))
            yield events.TurnFinished(reply=state.reply)

    async def _tool_context(self) -> Context:
        if self._context is None:
            self._context = Context(self.agent)
            await self._context.store.set("state", copy.deepcopy(self.agent.initial_state))
        return self._context


async def observed(
    turn: AsyncGenerator[Event, None], *, verbose: bool, trace: TurnTrace | None = None
) -> AsyncGenerator[Event, None]:
    """Trace, and perhaps print, a turn that no other agent asked for."""
    trace = trace or TurnTrace()

    async def advance() -> Event | None:
        token = reading.set(trace)  # Only meanwhile: a generator shares its reader's context.
        try:
            return await anext(turn, None)
        finally:
            with suppress(ValueError):  # An abandoned turn is closed from another context.
                reading.reset(token)

    with trace:
        async with aclosing(turn):
            while event := await advance():
                trace.add(event)
                if verbose:
                    print_step(event)
                if isinstance(event, events.TurnFinished):
                    reply = event.reply.model_copy(update={"trace_url": trace.url})
                    yield event.model_copy(update={"reply": reply})
                else:
                    yield event


def remembered(state: TurnState, answer: str) -> Exchange:
    """A turn as later turns see it. Raw results are left behind, as they can be huge."""
    steps = [
        Acted(
            calls=tuple(call.model_copy(update={"result": None}) for call in step.ran),
            thought=step.thought,
        )
        for step in state.acted
        if step.ran
    ]
    return Exchange(
        question=state.question,
        answer=answer,
        steps=tuple(steps),
        ordered=state.ordered,
        goal=state.goal,
    )


def read_history(items: Iterable[Any]) -> list[Exchange]:
    """Pair questions with their answers. A question that got no answer is left out."""
    history: list[Exchange] = []
    question: str | None = None
    for item in items:
        if isinstance(item, Exchange):
            history.append(item)
            continue
        role, content = _role_and_content(item)
        if role == "user":
            question = content
        elif role == "assistant" and content and question is not None:
            history.append(Exchange(question=question, answer=content))
            question = None
        elif role == "assistant" and content and history:
            last = history.pop()
            history.append(last.model_copy(update={"answer": f"{last.answer}\n{content}"}))
    return history


def _role_and_content(item: Any) -> tuple[str, str]:
    match item:
        case ChatMessage():
            return item.role.value, item.content or ""
        case {"role": str(role), "content": str(content)}:
            return role, content
        case ("user" | "assistant" | "system" as role, str(content)):
            return role, content
    raise UsageError(
        f"{item!r:.60} is not a message.\n"
        'Give ChatMessages, {"role": ..., "content": ...} dicts or (role, content) pairs.'
    )
