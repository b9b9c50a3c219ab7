"""Telling a running tool of the user's own words, and lending it the model."""

import asyncio
from dataclasses import dataclass, field

from surestep.agent.dialogue import Speaker, call_model
from surestep.agent.relay import Relay
from surestep.agent.scope import Scope
from surestep.agent.turn_state import TurnState
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.language import Language
from surestep.sources.outcomes import found_nothing
from surestep.sources.said import numbers_in
from surestep.types import Prompt, Request
from surestep_tools.common.asking import Asking, Exchanges

_TURNS_BACK = 2
_LONGEST_QUERY = 300  # In tokens.


@dataclass
class Teller:
    state: TurnState
    speaker: Speaker
    scope: Scope
    relay: Relay
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    def asking(self, request: Request) -> Asking:
        state = self.state
        calls = [*state.calls, *(r for r in state.to_run if r.id != request.id)]
        is_first = all(call.tool != request.tool for call in calls)
        words = (each.say("working").split("|") for each in (Language("en"), state.language))
        return Asking(
            message=state.question if is_first else "",
            is_small=self.speaker.facts.small,
            is_part=not all(map(found_nothing, state.calls)),
            language=state.language.code,
            words=dict(zip(*words, strict=True)),
            today=state.day,
            numbers=self._numbers,
            queries=[
                (past.question, queries[-1])
                for past in state.history[-_TURNS_BACK:]
                if (queries := [w.sql for call in past.calls for w in call.working if w.sql])
            ],
            terms=state.terms,
            write=self._write,
        )

    def _numbers(self) -> list[float]:
        state = self.state
        texts = [state.question, state.briefing, *(call.observation for call in state.calls)]
        texts += [f"{past.question} {past.answer}" for past in state.history[-_TURNS_BACK:]]
        return [float(number) for text in texts for number in numbers_in(text)]

    async def _write(self, task: str, examples: Exchanges, request: str, start: str) -> str:
        facts = self.speaker.facts
        shown = (m for asked, reply in examples for m in (user(asked), assistant(reply)))
        messages = (system(task), *shown, user(request))
        if is_started := facts.continues and facts.small:
            prompt = Prompt(
                messages=(*messages, assistant(start)), stop=(";",), max_tokens=_LONGEST_QUERY
            )
        else:
            prompt = Prompt(messages=messages)
        # A reply is known by the call before it, in events and in traces.
        async with self._one_at_a_time:
            ask = Ask(prompt, judges="query")
            reply = await call_model(ask, self.speaker, self.state, self.scope, self.relay)
        return start + reply.text if is_started else unwrap(reply.text)[1]
