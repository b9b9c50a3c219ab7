"""Telling a running tool of the user's own words, and lending it the model and the user."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from surestep import events
from surestep.agent.model_calls import call_model
from surestep.agent.turn import Turn
from surestep.language.sentences import Language
from surestep.protocols.arguments import WrongCallError, check_call
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.literals import Arguments, WrittenCall
from surestep.schemas.tool_schema import Schema, ToolSchema
from surestep.sources.outcomes import found_nothing
from surestep.sources.said import numbers_in
from surestep.tools import approval
from surestep.tools.wrapping import time_limit
from surestep.types import Prompt, Question, Request
from surestep_tools.common.asking import Asking, Exchanges
from surestep_tools.common.schemas import model_from_schema

_TURNS_BACK = 2
_LONGEST_QUERY = 300  # In tokens.


def asking_for(turn: Turn, request: Request) -> Asking:
    state = turn.state
    calls = [*state.calls, *(r for r in state.to_run if r.id != request.id)]
    is_first = all(call.tool != request.tool for call in calls)
    words = (each.say("working").split("|") for each in (Language("en"), state.language))
    return Asking(
        message=state.question if is_first else "",
        is_small=turn.model.facts.small,
        is_part=not all(map(found_nothing, state.calls)),
        language=state.language.code,
        words=dict(zip(*words, strict=True)),
        today=state.day,
        numbers=partial(_numbers, turn),
        queries=[
            (past.question, queries[-1])
            for past in state.history[-_TURNS_BACK:]
            if (queries := [w.sql for call in past.calls for w in call.working if w.sql])
        ],
        terms=state.terms,
        write=partial(_write, turn),
        ask_user=partial(_ask_user, turn, request) if turn.scope.approve else None,
    )


async def _ask_user(turn: Turn, request: Request, message: str, form: Schema) -> Schema | None:
    """Anything but a yes, or values that fit the form, is a no."""
    question, limit = Question(**dict(request), message=message, form=form), time_limit.get()
    left = (limit.when() or math.inf) - (loop := asyncio.get_running_loop()).time()
    limit.reschedule(None)
    try:
        async with turn.one_asker:
            turn.emit(events.ApprovalNeeded(request=question, preview=str(question)))
            await turn.stream.caught_up()
            given = await approval.reply_of(turn.scope.approve, question)
            turn.emit(events.Checked(check="asked", passed=True, reason="the user has replied"))
    finally:
        with suppress(RuntimeError):  # The call has been cancelled meanwhile.
            limit.reschedule(None if left == math.inf else loop.time() + left)
    if given is True or isinstance(given, approval.Approval):
        fields = form.get("properties", {}).items()
        given = {
            name: True
            for name, field in fields
            if field.get("type") == "boolean" and len(fields) == 1
        }
    if not isinstance(given, dict):
        return None
    with suppress(WrongCallError):
        tool = ToolSchema(request.tool, "", form, partial(_fitting, form))
        return check_call(WrittenCall(tool.name, Arguments(named=given)), {tool.name: tool}).args
    return None


def _numbers(turn: Turn) -> list[float]:
    state = turn.state
    texts = [state.question, state.briefing, *(call.observation for call in state.calls)]
    texts += [f"{past.question} {past.answer}" for past in state.history[-_TURNS_BACK:]]
    return [float(number) for text in texts for number in numbers_in(text)]


async def _write(turn: Turn, task: str, examples: Exchanges, request: str, start: str) -> str:
    facts = turn.model.facts
    shown = (m for asked, reply in examples for m in (user(asked), assistant(reply)))
    messages = (system(task), *shown, user(request))
    if is_started := facts.continues and facts.small:
        prompt = Prompt(
            messages=(*messages, assistant(start)), stop=(";",), max_tokens=_LONGEST_QUERY
        )
    else:
        prompt = Prompt(messages=messages)
    # A reply is known by the call before it, in events and in traces.
    async with turn.one_asker:
        ask = Ask(prompt, judges="query")
        reply = await call_model(turn, ask, turn.model)
    return start + reply.text if is_started else unwrap(reply.text)[1]


def _fitting(form: Schema, values: Mapping[str, Any]) -> dict[str, Any]:
    model_from_schema(form).model_validate(values)
    return dict(values)
