"""Telling a repeated call from one that may give something new."""

import json
from collections.abc import Mapping, Sequence

from surestep.protocols.steps import Acted
from surestep.protocols.tool_schema import ToolSchema
from surestep.types import Request


def repeats(
    requests: Sequence[Request], steps: Sequence[Acted], tools: Mapping[str, ToolSchema]
) -> list[bool]:
    """For each request, whether running it would only repeat earlier work.

    Any call may have changed what another reads, unless its tool is marked read-only. So a cycle
    counts as one only after two laps that gave the same results.
    """
    past = [step for step in steps if step.ran]
    keys = [_key(request, tools) for request in requests]
    laps = [{(_key(call, tools), call.observation) for call in step.ran} for step in past]
    circling = any(
        {key for key, _ in laps[-length]} == set(keys)
        and (length == 1 or laps[-length:] == laps[-2 * length : -length])
        for length in range(1, len(laps) + 1)
    )
    return [
        not tools[request.tool].repeatable
        and (circling or key in keys[:index] or _still_current(key, past, tools))
        for index, (request, key) in enumerate(zip(requests, keys, strict=True))
    ]


def _still_current(key: str, steps: Sequence[Acted], tools: Mapping[str, ToolSchema]) -> bool:
    """Whether the call ran, and nothing that could change its result ran with it or since."""
    for step in reversed(steps):
        own = next((call for call in step.ran if _key(call, tools) == key), None)
        # Calls to one tool in one step were asked for as independent of each other.
        others = [call for call in step.ran if not (own and call.tool == own.tool)]
        if not all(call.tool in tools and tools[call.tool].read_only for call in others):
            return False
        if own:
            return True
    return False


def _key(request: Request, tools: Mapping[str, ToolSchema]) -> str:
    fields = tools[request.tool].properties if request.tool in tools else {}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    args = {k: v for k, v in request.args.items() if k not in defaults or defaults[k] != v}
    return json.dumps([request.tool, args], sort_keys=True, default=str)
