"""Having a local model read its long prompt, and answer the probes, while the person types."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from surestep.agent.conversation_state import ConversationState
from surestep.agent.event_stream import EventStream
from surestep.agent.loop import choose_tools
from surestep.agent.model_calls import converse
from surestep.agent.react_agent import ReActAgent
from surestep.agent.turn_state import TurnState
from surestep.checks.review import Checking
from surestep.checks.step import calibration, checked_step
from surestep.events import Event
from surestep.protocols.base import Ask
from surestep.system.loops import background_loop, run_blocking

# Whatever is asked, the prompt is the same up to here.
_ANY_QUESTION = "Hello"


class WarmUp:
    """Starts at once. It runs no tool, and leaves nothing in a conversation or a trace."""

    def __init__(self, agent: ReActAgent) -> None:
        self._stopping = False
        self._work = asyncio.run_coroutine_threadsafe(self._read(agent), background_loop("warming"))

    def finish(self) -> None:
        """Wait for the model call that is under way, since the turn would only repeat it."""
        self._stopping = True
        if not self._work.done():
            run_blocking(self._ended())

    def cancel(self) -> None:
        self._work.cancel()

    async def _ended(self) -> None:
        await asyncio.wrap_future(self._work)

    async def _read(self, agent: ReActAgent) -> None:
        with suppress(Exception):  # The first question meets it, and reports it.
            facts = await agent.model.facts()
            if not (agent.tools and facts.self_hosted and agent.protocol_for(facts).starts_replies):
                return
            state = TurnState(question=_ANY_QUESTION, instructions=agent.system_prompt or "")
            tools, unheard = await agent.get_tools(), _Unheard(None, verbose=False)
            turn = await agent.open_turn(state, tools, ConversationState(), unheard)
            await choose_tools(turn)
            step = await turn.facts_for_checks(turn.model)
            await converse(turn, self._until_stopped(checked_step(step)))
            await converse(turn, self._until_stopped(calibration(step)))

    def _until_stopped(self, dialogue: Checking[object]) -> Checking[None]:
        """Up to its first step, of which one token is written. The probes' scores are kept."""
        completion = None
        with suppress(StopIteration):
            while not self._stopping:
                wish = dialogue.send(completion)
                if isinstance(wish, Ask) and not wish.judges:
                    yield replace(wish, prompt=wish.prompt.model_copy(update={"max_tokens": 1}))
                    return
                completion = yield wish


class _Unheard(EventStream):
    def emit(self, event: Event) -> None:
        pass
