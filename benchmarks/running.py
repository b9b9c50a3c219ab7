"""Running one case on surestep, and recording what happened."""

import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any

import llama_server
import replies
from cases import Case
from records import CallRecord, Record, TurnRecord
from surestep import Conversation, build_agent, events
from surestep.agent.endings import last_resort
from surestep.consent.replies import Consent
from surestep.errors import ModelError, ServiceError, TooLongError
from surestep.language.detection import language_of
from surestep.models.specs import resolve_llm
from surestep.system.console import step_line
from surestep.system.loops import iterate_blocking
from surestep.types import usage_of

Events = Generator[events.Event, None, None]
_MOST_QUESTIONS = 4


class Runner:
    def __init__(self, model: str, url: str, *, cache: bool, **options: Any) -> None:
        """`options` go to `build_agent`."""
        os.environ.update(llama_server.environment(url))
        self.llm = resolve_llm(f"openai:{model}")
        self.model, self.url, self.cache, self.options = model, url, cache, options

    def run(self, case: Case) -> tuple[Record, list[str]]:
        """The record, and a transcript for a person to read."""
        world, turns = case.start(), []
        transcript: list[str] = []
        agent = build_agent(
            world.tools,
            self.llm,
            instructions=case.instructions,
            max_steps=case.max_steps,
            **self.options,
            **case.options,
        )
        reused = replies.cap_and_keep(agent, self.model, reuse=self.cache)
        conversation = agent.conversation(case.history)
        for number, message in enumerate(case.messages):
            before = world.leaves()
            earlier = [call for turn in turns for call in turn.calls]
            wants = partial(case.wants, number, earlier)
            happening = _with_replies(conversation, message, wants)
            turns.append(self._turn(happening, message, case, transcript))
            turns[-1].note_changes(before, world.leaves())
        return Record(id=case.id, turns=turns, timed=not reused), transcript

    def _turn(
        self, happening: Events, message: str, case: Case, transcript: list[str]
    ) -> TurnRecord:
        turn, completions, requested = TurnRecord(), [], []
        transcript.append(f"> {message}")
        judging, started = "", time.perf_counter()
        try:
            with closing(happening):
                for event in happening:
                    if line := step_line(event):
                        transcript.append(line.plain)
                    match event:
                        case events.ModelCalled(judges=judges):
                            judging = judges
                        case events.ModelReplied(completion=completion):
                            if judging and completion.odds:
                                odds = sorted(completion.odds.items(), key=lambda o: -o[1])[:2]
                                transcript.append(f"  ({judging}: {_shown(odds)})")
                            if judging == "query":
                                transcript.append(f"  (query: {completion.text})")
                            completions.append(completion)
                        case events.ToolStarted(request=request):
                            requested.append(request)
                        case events.TurnFinished(reply=reply) if reply.pending:
                            turn.questions, turn.answer = turn.questions + 1, reply.text
                            transcript.append(f"? {reply.text}")
                        case events.ToolFinished(call=call) if not call.refused:
                            turn.calls.append(CallRecord(**call.model_dump(mode="json")))
                            if case.first_calls_only and len(turn.calls) >= len(requested):
                                break
                        case events.TurnFinished(reply=reply):
                            turn.answer, turn.unsupported = reply.text, reply.unsupported
                            turn.output = reply.output and reply.output.model_dump()
                            # Where a peer would raise, surestep has a stock answer.
                            if reply.text.startswith(last_resort(language_of(message), [])):
                                turn.error = "the model gave no answer"
        except (ModelError, TooLongError, ServiceError) as error:
            # A live server also fails on output that it cannot parse, which is the model's fault.
            if isinstance(error, ServiceError) and not _is_the_models_fault(error, self.url):
                raise
            turn.error = str(error).partition("\n")[0].replace(self.url, "the server")
        turn.seconds = round(time.perf_counter() - started, 2)
        turn.usage = usage_of(completions, 0).model_dump(exclude={"seconds"})
        turn.usage["read_tokens"] = sum(
            c.prompt_tokens - (c.cached_tokens or 0) for c in completions
        )
        transcript.append(f"< {turn.answer or turn.error or ''}")
        return turn


def _with_replies(chat: Conversation, message: str, wants: Callable[..., bool]) -> Events:
    """A turn's events, with a yes or a no to each write that it holds."""
    happening = chat.stream(message)
    for _ in range(_MOST_QUESTIONS + 1):
        with closing(happening):
            for event in happening:
                yield event
        if not (reply := event.reply).pending:
            return
        agreed = wants([call for call in reply.calls if not call.refused], reply.pending)
        happening = iterate_blocking(chat.settle(Consent(agreed=agreed)))


def _shown(odds: list[tuple[str, float]]) -> str:
    return ", ".join(f"{token.strip()} {chance:.2f}" for token, chance in odds)


def _is_the_models_fault(error: ServiceError, url: str) -> bool:
    return "in time" not in str(error) and llama_server.is_up(url)
