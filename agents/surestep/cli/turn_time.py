"""Where a turn's time went."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from surestep import events
from surestep.events import Event
from surestep.types import Completion, Prompt

# Reading fewer tokens again than this, or for less time, is not worth a line.
_LOST_TOKENS = 200
_LOST_SECONDS = 2


@dataclass(frozen=True)
class _ModelCall:
    asked: events.ModelCalled
    completion: Completion
    seconds: float


def _model_calls(log: Sequence[Event]) -> Iterator[_ModelCall]:
    asked = None
    for event in log:
        if isinstance(event, events.ModelCalled):
            asked = event
        elif asked and isinstance(event, events.ModelReplied):
            yield _ModelCall(asked, event.completion, event.at - asked.at)


def _tool_seconds(log: Sequence[Event]) -> float:
    """Calls side by side count once."""
    total, running, since, person = 0.0, 0, 0.0, events.PersonsTime()
    for event in log:
        total -= person.add(event) * (running > 0)
        if isinstance(event, events.ToolStarted | events.ToolFinished):
            total += (event.at - since) * (running > 0)
            running, since = running + (1 if event.type == "tool_started" else -1), event.at
    return total


def spent(log: Sequence[Event]) -> str:
    """The seconds by what they went on, the most first."""
    seconds: dict[str, float] = defaultdict(float)
    for call in _model_calls(log):
        if call.asked.judges:
            seconds["checks"] += call.seconds
        else:
            reading = min(call.completion.reading_seconds, call.seconds)
            seconds["reading prompts"] += reading
            seconds["writing"] += call.seconds - reading
    seconds["tools"] = _tool_seconds(log)
    waited = sum(map(events.PersonsTime().add, log))
    seconds["the rest"] = log[-1].at - log[0].at - waited - sum(seconds.values())
    ranked = sorted(seconds.items(), key=lambda item: -item[1])
    ranked.append(("besides waiting for you", waited))
    return ", ".join(f"{name} {time:.1f} s" for name, time in ranked if time >= 0.05)


def _text(prompt: Prompt) -> str:
    return "".join([str(prompt.tools), *(message.content for message in prompt.messages)])


def lost_caches(log: Sequence[Event], before: Sequence[Event] = ()) -> Iterator[str]:
    """A line for each prompt whose start the server had been sent, and yet read again."""
    sent = [_text(call.asked.prompt) for call in _model_calls(before)]
    for number, call in enumerate(_model_calls(log), 1):
        text, done = _text(call.asked.prompt), call.completion
        shared = max((len(os.path.commonprefix([text, past])) for past in sent), default=0)  # noqa: RUF071
        known = done.prompt_tokens * shared // len(text)
        sent.append(text)
        if known < _LOST_TOKENS:
            continue
        if done.cached_tokens is not None and done.cached_tokens < known / 2:
            lost = f"read about {known - done.cached_tokens:,} tokens again"
        elif done.cached_tokens is None and _is_slow(call, done.prompt_tokens - known):
            lost = f"seems to have read about {known:,} tokens again"
        else:
            continue
        yield f"model call {number} {lost}, in {done.reading_seconds:.1f} s"


def _is_slow(call: _ModelCall, new_tokens: int) -> bool:
    """Ollama does not say what it had cached, but no server reads more slowly than it writes."""
    done = call.completion
    if done.completion_tokens < 2 or not call.asked.queue:
        return False
    a_token = (call.seconds - done.reading_seconds) / (done.completion_tokens - 1)
    return done.reading_seconds > _LOST_SECONDS + 2 * new_tokens * a_token
