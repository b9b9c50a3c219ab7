"""Making the model calls that a protocol or a check asks for."""

import asyncio
from collections.abc import Generator
from contextlib import aclosing
from functools import partial
from itertools import chain, pairwise
from typing import Any, TypeVar, cast

from surestep import events
from surestep.agent.call_context import current_call
from surestep.agent.turn import ModelInUse, Turn
from surestep.agent.turn_state import TurnState
from surestep.checks.judge import text_of
from surestep.errors import ModelError, SurestepError
from surestep.prompts import say
from surestep.protocols.base import Ask
from surestep.protocols.labels import unwrap
from surestep.protocols.quoting import without_turn_marks
from surestep.system.loops import drain
from surestep.text.formatting import one_line
from surestep.tracing.inner import unobserved
from surestep.types import Completion, Message, Prompt

T = TypeVar("T")
# A draft is read from its start, so a long one is read again only when it has grown by this much.
_GROWTH = 1.02


async def converse(
    turn: Turn, dialogue: Generator[Any, Any, T], model: ModelInUse | None = None
) -> T:
    """Drive a protocol or a check, which yields each `Ask` or event, and give its result."""
    model, completion = model or turn.model, None
    while True:
        try:
            wish = dialogue.send(completion)
        except StopIteration as stop:
            return cast("T", stop.value)
        if isinstance(wish, Ask):
            completion = await (_judge if wish.judges else call_model)(turn, wish, model)
        else:
            completion = None
            turn.emit(wish)


async def _judge(turn: Turn, ask: Ask, model: ModelInUse) -> Completion:
    """A judgement that fails has no opinion. A server that is down fails the next step too."""
    if model.facts.name not in turn.state.failed_judges:
        try:
            asking = partial(call_model, turn, ask, model)
            if not ask.once:
                return await asking()
            kept = await model.client.judgements()
            return await kept.shared(text_of(ask.prompt), asking, turn.scope.seconds_left)
        except SurestepError as error:
            turn.state.failed_judges.add(model.facts.name)
            turn.emit(events.ModelReplied(completion=Completion()))
            turn.emit(events.Notice(text=say("no_judgement", error=one_line(str(error)))))
    return Completion()


async def call_model(turn: Turn, ask: Ask, model: ModelInUse) -> Completion:
    """The one place where a model is called. It raises `TimeoutError` at the deadline."""
    state, scope = turn.state, turn.scope
    prompt = without_turn_marks(ask.prompt)
    if scope.expired:
        raise TimeoutError
    if cap := scope.parent and scope.parent.longest_reply:
        prompt = prompt.model_copy(update={"max_tokens": min(cap, prompt.max_tokens or cap)})
    if state.pictures and model.facts.pictures and not ask.judges:
        prompt = _with_pictures(prompt, state)
    turn.emit(
        events.ModelCalled(
            model=model.facts.name,
            provider=model.facts.provider,
            protocol=model.protocol.name,
            prompt=prompt,
            queue=model.facts.queue,
            judges=ask.judges,
            once=ask.once,
        )
    )
    if not ask.once:  # Other turns may be waiting for it, whatever this one's reader does.
        await turn.stream.caught_up()
    loop = asyncio.get_running_loop()
    arrivals: asyncio.Queue[None] = asyncio.Queue()
    pieces: list[str] = []

    def on_text(piece: str) -> None:
        pieces.append(piece)
        if ask.preview and not loop.is_closed():
            loop.call_soon_threadsafe(arrivals.put_nowait, None)

    async def complete() -> Completion:
        current_call.set(None)  # The tool that asked this agent counts the whole reply's tokens.
        # Another worker may have kept a judgement, so each is known by its own prompt.
        path = scope.path.child(*(("judgement", prompt) if ask.judges else ("model", None)))
        work = partial(model.client.complete, prompt, on_text)
        with unobserved():
            async with asyncio.timeout(scope.seconds_left):
                return await path.run(Completion, work, model.facts.name)

    task = asyncio.ensure_future(complete())
    seen, settled = 0, False
    async with aclosing(drain(arrivals, task)) as arriving:
        async for _ in arriving:
            if ask.preview and seen * _GROWTH < len(pieces):
                seen = len(pieces)
                draft = ask.preview("".join(pieces[:seen]))
                settled = settled or bool(draft and ask.is_settled and ask.is_settled(draft))
                for event in state.show(draft, settled=settled):
                    turn.emit(event)
    state.completions.append(task.result())
    turn.emit(events.ModelReplied(completion=task.result()))
    if not ask.judges and _only_thought(task.result()):
        raise ModelError(
            f"{model.facts.name} was still thinking at its cap of "
            f"{prompt.max_tokens or model.facts.max_output:,} tokens, and wrote no reply.\n"
            "Raise the cap (--max-tokens, or max_tokens= in Python), or turn its thinking off."
        )
    return task.result()


def _only_thought(completion: Completion) -> bool:
    thinking, text = unwrap(completion.text) if completion.truncated else ("", "whole")
    return bool(thinking or completion.thinking) and not (text or completion.calls)


def _with_pictures(prompt: Prompt, state: TurnState) -> Prompt:
    """Each stays where it came, since what precedes a model's signed thinking may not change.

    Few providers take one in a result, so a message of the user's follows that step's results.
    """
    messages, left = list[Message](), dict(state.pictures)
    asked = [
        at for at, m in enumerate(prompt.messages) if m.content == (state.framed or state.question)
    ]
    of_step: list[Any] = []
    for at, (message, after) in enumerate(pairwise([*prompt.messages, None])):
        assert message is not None  # noqa: S101
        own = left.pop("", ()) if [at] == asked[-1:] and message.role == "user" else ()
        messages.append(message.model_copy(update={"pictures": tuple(own)}))
        of_step += left.pop(message.calls[0].id, ()) if message.role == "tool" else ()
        if of_step and (after is None or after.role != "tool"):
            messages.append(Message(role="user", content="", pictures=tuple(of_step)))
            of_step = []
    # Where results are plain text, nothing is signed.
    last = max(at for at, message in enumerate(messages) if message.role == "user")
    rest = (*messages[last].pictures, *chain.from_iterable(left.values()))
    messages[last] = messages[last].model_copy(update={"pictures": rest})
    return prompt.model_copy(update={"messages": tuple(messages)})
