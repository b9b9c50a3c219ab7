"""Whether a call failed or found nothing, since many tools say so in their result."""

import json
import re
from typing import Any

from surestep.core.reply import Call
from surestep.core.text import leaves
from surestep.reasoning.prompts import say

_LONGEST_READ = 2000


def _data(call: Call) -> Any:
    try:
        short = len(call.observation) <= _LONGEST_READ
        return json.loads(call.observation) if short else call.observation
    except (ValueError, RecursionError):
        return call.observation


def failed(call: Call) -> bool:
    if call.error:
        return True
    if isinstance(data := _data(call), dict):
        flags = (data.get(name) for name in ("ok", "success"))
        return bool(data.get("error")) or any(flag is False for flag in flags)
    return isinstance(data, str) and bool(re.match(r"(?i)error\b", data))


def found_nothing(call: Call) -> bool:
    data = _data(call)
    if isinstance(data, dict) and [] in data.values():  # As in {"total": 0, "results": []}.
        return not any(leaves(data))
    return failed(call) or data in (None, [], {}, "", say("empty_result"))
