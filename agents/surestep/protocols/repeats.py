"""Telling a repeated call from one that may give something new."""

import json
import re
from collections.abc import Mapping, Sequence

from surestep.protocols.steps import Acted
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import plain
from surestep.types import Call, Request


def among(
    requests: Sequence[Request], steps: Sequence[Acted], tools: Mapping[str, ToolSchema]
) -> list[bool]:
    """For each request, whether running it would only repeat earlier work.

    Any call may have changed what another reads, unless its tool is marked read-only. So a cycle
    counts as one only after two laps that gave the same results.
    """
    past = [step for step in steps if step.ran]
    keys = [key_of(request, tools) for request in requests]
    laps = [{(key_of(call, tools), call.observation) for call in step.ran} for step in past]
    circling = any(
        {key for key, _ in laps[-length]} == set(keys)
        and (length == 1 or laps[-length:] == laps[-2 * length : -length])
        for length in range(1, len(laps) + 1)
    )
    first = {key: index for index, key in reversed(list(enumerate(keys)))}
    return [
        not tools[request.tool].repeatable
        and (circling or first[key] < index or _still_current(key, past, tools))
        for index, (request, key) in enumerate(zip(requests, keys, strict=True))
    ]


def is_the_same(one: Request, other: Request, tools: Mapping[str, ToolSchema]) -> bool:
    """Whether they differ at most in letter case, order, or a default that is stated."""
    return one.tool == other.tool and key_of(one, tools).lower() == key_of(other, tools).lower()


def feeds_itself(request: Request, calls: Sequence[Call]) -> bool:
    """Whether a tool is given its own result, though that is another kind of code than it took."""

    def form(value: object) -> str:
        return re.sub(r"\d+", "9", re.sub("[A-Za-z]", "A", str(value)))

    if not calls or calls[-1].tool != request.tool or len(calls[-1].args) != 1:
        return False
    [taken], result = calls[-1].args.values(), calls[-1].observation
    is_code = "9" in form(taken) and "A" in form(taken)
    return (
        is_code and [*map(str, request.args.values())] == [result] and form(result) != form(taken)
    )


def _still_current(key: str, steps: Sequence[Acted], tools: Mapping[str, ToolSchema]) -> bool:
    """Whether the call ran, and nothing that could change its result ran with it or since."""
    for step in reversed(steps):
        own = next((call for call in step.ran if key_of(call, tools) == key), None)
        # Calls to one tool in one step were asked for as independent of each other.
        others = [call for call in step.ran if not (own and call.tool == own.tool)]
        if not all(call.tool in tools and tools[call.tool].read_only for call in others):
            return False
        if own:
            return True
    return False


def key_of(request: Request, tools: Mapping[str, ToolSchema]) -> str:
    fields = tools[request.tool].properties if request.tool in tools else {}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    args = {k: v for k, v in request.args.items() if k not in defaults or defaults[k] != v}
    return json.dumps([request.tool, plain(args)], sort_keys=True, default=str)
