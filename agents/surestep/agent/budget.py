"""Keeping a prompt inside the context window.

A server that is sent too much drops the oldest messages without a word, and in a ReAct loop
that can be the question. So what goes is chosen here.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from surestep.errors import TooLongError
from surestep.protocols.steps import Acted, Exchange, Retry, Step, StepInput
from surestep.text.formatting import to_json
from surestep.text.tokens import cut_to, estimate_tokens
from surestep.types import ModelFacts, Prompt

_PER_MESSAGE = 6
_LONGEST_RESULT = 16_000
_SHORTEST_RESULT = 16
_LONGEST_COUNTED = 200_000


def prompt_tokens(prompt: Prompt) -> int:
    texts = [message.content + "".join(map(str, message.calls)) for message in prompt.messages]
    texts += map(to_json, prompt.tools)
    return sum(estimate_tokens(text) + _PER_MESSAGE for text in texts)


def result_allowance(model: ModelFacts) -> int:
    """The most tokens that one tool result may take."""
    return min(model.context_window // 4, _LONGEST_RESULT)


def fit(view: StepInput, render: Callable[[StepInput], Prompt]) -> StepInput:
    """The fullest form of `view` whose prompt leaves room for the reply."""
    room = view.model.context_window - view.model.max_output
    if len(view.question) <= room * 8:
        for candidate in _shrinking(view, room):
            if prompt_tokens(render(candidate)) <= room:
                return candidate
    parts = max(1, len(view.question) // _LONGEST_COUNTED)
    # Of a huge one, pieces from all over are counted, since its start may be unlike the rest.
    pieces = (view.question[at : at + 1000] for at in range(0, len(view.question), 1000 * parts))
    question = estimate_tokens("".join(pieces)) * parts
    bare = prompt_tokens(render(replace(view, question="", framed="", history=(), steps=())))
    fix = "Shorten it" if question > bare else "Offer fewer tools or shorter instructions"
    raise TooLongError(
        f"the question (about {question:,} tokens) with the tools and instructions ({bare:,}) "
        f"does not fit the context of {view.model.name}, which has room for {room:,}.\n"
        f"{fix}, or use a larger context window (--context-window, or context_window= in Python)."
    )


def _shrinking(view: StepInput, room: int) -> Iterator[StepInput]:
    """Ever smaller views: earlier turns lose their steps, then go, and then results are cut."""
    history = _newest(view.history, room)
    yield replace(view, history=history)
    bare = tuple(past.model_copy(update={"steps": ()}) for past in history)
    yield replace(view, history=bare[:-1] + history[-1:])
    while bare:
        yield replace(view, history=bare)
        bare = bare[max(1, len(bare) // 4) :]
    allowance = result_allowance(view.model)
    while allowance >= _SHORTEST_RESULT:
        yield replace(view, history=(), steps=tuple(_cut(s, allowance) for s in view.steps))
        allowance //= 2
    for first in range(1, len(view.steps) + 1):
        steps = tuple(_cut(step, _SHORTEST_RESULT) for step in view.steps[first:])
        yield replace(view, history=(), steps=steps)


def _newest(history: tuple[Exchange, ...], room: int) -> tuple[Exchange, ...]:
    """Leave out what cannot fit in any form, so that a long past costs no time."""
    for kept, past in enumerate(reversed(history)):
        room -= estimate_tokens(past.question + past.answer) + 2 * _PER_MESSAGE
        if room < 0:
            return history[len(history) - kept :]
    return history


def _cut(step: Step, tokens: int) -> Step:
    if isinstance(step, Retry):
        return step.model_copy(update={"said": cut_to(step.said, tokens)})
    calls = [
        c.model_copy(update={"observation": cut_to(c.observation, tokens)}) for c in step.calls
    ]
    return Acted(
        calls=tuple(calls),
        thought=cut_to(step.thought, tokens),
        skipped=step.skipped,
        original=step.original,
    )


def forgetting(turns: int) -> str:
    which = "turn no longer fits" if turns == 1 else f"{turns} turns no longer fit"
    return f"The first {which} in the model's context."
